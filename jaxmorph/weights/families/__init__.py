"""One module for each family of published checkpoints.

Each has a function that recognises the family by its tensors' names, and one that converts it: it
reads the sizes off the tensors, and fills the network by a table of names (see `weights.names`).
"""
