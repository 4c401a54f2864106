"""What the launchers share. Like them, it needs nothing but the standard library."""
