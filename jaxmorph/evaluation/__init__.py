"""Protocols, score files and the report."""
