"""Checkpoints of networks for eyes."""
