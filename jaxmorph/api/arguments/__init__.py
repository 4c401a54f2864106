"""Turns the public functions' arguments into what the methods take."""
