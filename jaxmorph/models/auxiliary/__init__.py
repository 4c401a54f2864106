"""Frozen networks that the losses use: perceptual features, a face parser and a face detector."""
