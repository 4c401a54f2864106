"""Readers of weight files. None runs code from a file."""
