"""Frozen networks that losses look through."""
