"""Morphers: two photos in, one out."""
