"""Score files and threshold files."""
