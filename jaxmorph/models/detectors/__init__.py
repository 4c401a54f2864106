"""Classifiers that detect a morph from the document alone."""
