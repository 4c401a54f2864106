"""One run on many devices and hosts."""
