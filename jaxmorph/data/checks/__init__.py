"""Checks of who is who in a data set."""
