"""What a data set holds: its photos, people, splits and lists."""
