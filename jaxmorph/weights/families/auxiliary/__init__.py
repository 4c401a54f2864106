"""Checkpoints of the networks that losses look through."""
