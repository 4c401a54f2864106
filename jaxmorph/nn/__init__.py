"""Layers and convolutions, from which the networks are built.

Images and feature maps are `[B, H, W, C]`, and convolution kernels are `[kh, kw, in, out]`. A layer
computes in the type of its input, while its parameters and statistics stay in float32.
"""
