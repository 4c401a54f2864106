"""Checkpoints of encoders, with their generators."""
