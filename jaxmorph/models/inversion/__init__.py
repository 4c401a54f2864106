"""Encoders from images to StyleGAN2's latents."""
