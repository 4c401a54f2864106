"""Checkpoints of face recognition networks."""
