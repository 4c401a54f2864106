"""DOOMGAN, and the other networks for eyes."""
