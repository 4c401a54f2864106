"""Times networks on the devices that are present, or estimates them for H100s that are not.

Start at `catalogue.py`, which lists the benchmarks. The command and its JSON call each a "work".
"""
