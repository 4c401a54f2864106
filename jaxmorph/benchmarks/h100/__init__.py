"""Estimates time and memory on H100s, without one.

`compiler.py` has XLA compile for the card, `hlo.py` reads the result, and `kernels.py` prices it.
`estimating.py` does that for `bench --target`, and `planning.py` for the trainer's `--plan`.
"""
