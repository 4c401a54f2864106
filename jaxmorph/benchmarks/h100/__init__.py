"""Estimates for H100s that are not there."""
