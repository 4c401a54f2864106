"""The diffusion autoencoder, on which WaFusion rests."""
