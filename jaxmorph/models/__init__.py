"""The networks, in Flax NNX. They know nothing of files or flags.

Each is built from a frozen dataclass of sizes, and gets its values from `nn.variables`. Images are
`[B, H, W, 3]` RGB in [-1, 1], and a network computes in the type of its input.

An attribute's name is part of the names under which tensors are stored, so renaming one would break
existing model folders.
"""
