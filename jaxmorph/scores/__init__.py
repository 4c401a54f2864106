"""The field's score files and threshold files: reading, writing and measuring them."""
