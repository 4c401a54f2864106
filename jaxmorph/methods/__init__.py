"""Morphers, demorphers, detectors and matchers. `table.py` says how to add one."""
