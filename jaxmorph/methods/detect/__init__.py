"""Morph detectors, and the search for contributors."""
