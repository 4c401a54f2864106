"""Layers and convolutions, from which the networks are built."""
