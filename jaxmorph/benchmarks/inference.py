"""What the devices do for each method, with networks of the published sizes."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmorph import backend
from jaxmorph.benchmarks import stand_ins
from jaxmorph.benchmarks.calls import PHOTO_SIDE, Call, Setting
from jaxmorph.methods.morph.diffusion import paths
from jaxmorph.methods.morph.ocular import morph_batch
from jaxmorph.models.diffae import diffusion
from jaxmorph.models.diffae.autoencoder import DiffAe, UNet
from jaxmorph.models.inversion import restyle
from jaxmorph.models.ocular.doomgan.autoencoder import DoomGan
from jaxmorph.models.stylegan2.generator import Generator
from jaxmorph.weights.folder import Model

LATENT = 512
MIDDLE_TIMESTEP = 500
W_PLUS = (18, LATENT)
EYE_LANDMARKS = 19
HEATMAP_SIGMA = 2.0


def synthesis(setting: Setting) -> list[Call]:
    """StyleGAN2, from W+ to 1024 px."""

    def synthesise(generator: Generator, w: Array) -> Array:
        return generator(w, dtype=backend.compute_dtype())

    return [setting.call(synthesise, setting.network("generator"), setting.noise(*W_PLUS))]


def inversion(setting: Setting, kind: str) -> list[Call]:
    """From a 256 px photo to its latent and its 1024 px image. ReStyle takes five iterations."""
    dtype = backend.compute_dtype()

    def invert(networks: tuple, images: Array) -> tuple[Array, Array]:
        encoder, generator, start = networks
        w = restyle.find_latents(encoder, generator, start, images, encoder.sizes.iterations, dtype)
        return w, generator(w, dtype=dtype)

    parts = setting.parts(kind)
    start = restyle.Reconstruction(
        w=jnp.zeros((1, *W_PLUS)), image=jnp.zeros((1, PHOTO_SIDE, PHOTO_SIDE, 3))
    )
    return [setting.call(invert, (parts["encoder"], parts["generator"], start), setting.images())]


def demorphing(setting: Setting, demorpher_class: type, kind: str) -> list[Call]:
    """From two aligned photos to the accomplice at 1024 px."""

    def demorph(parts: dict[str, Any], documents: Array, lives: Array, factors: Array) -> Any:
        return demorpher_class(Model(kind, parts)).demorph_batch(documents, lives, factors)

    photos = setting.photos()
    return [setting.call(demorph, setting.parts(kind), photos, photos, setting.halves())]


def diffae_call(setting: Setting) -> list[Call]:
    """The diffusion autoencoder's UNet, once."""

    def predict_noise(unet: UNet, x_t: Array, z_sem: Array) -> Array:
        return unet(x_t.astype(backend.compute_dtype()), jnp.array([MIDDLE_TIMESTEP]), z_sem)

    unet = setting.network("diffae").unet
    return [setting.call(predict_noise, unet, setting.images(), setting.noise(LATENT))]


def wafusion(setting: Setting) -> list[Call]:
    """For one morph: two semantic codes, two ways to the noise, and one way back."""
    dtype = backend.compute_dtype()

    def follow(network: DiffAe, path: diffusion.SolverPath, x: Array, z_sem: Array) -> Array:
        def predict_noise(x_t: Array, t: Array) -> Array:
            return network.unet(x_t.astype(dtype), t, z_sem)

        return diffusion.follow(predict_noise, diffusion.Position(x, x, x), path, len(path.t)).x

    def morph(network: DiffAe, pairs: Array) -> Array:
        to_noise, to_image = paths(
            "second-order", counts=(None, None), depth=None, usual_depth=network.sizes.depth
        )
        codes = jax.lax.map(network.encoder, pairs.swapaxes(0, 1).astype(dtype))
        noises = jax.lax.map(lambda z_sem: follow(network, to_noise, pairs.mean(1), z_sem), codes)
        return follow(network, to_image, noises.mean(0), codes.mean(0))

    return [setting.call(morph, setting.network("diffae"), setting.images(2))]


def doomgan_morph(setting: Setting) -> list[Call]:
    """Two encodings and a decoding."""

    def morph(network: DoomGan, photos: Array, landmarks: Array, alphas: Array) -> Array:
        return morph_batch(network, HEATMAP_SIGMA, photos, landmarks, alphas)

    landmarks = PHOTO_SIDE * np.abs(setting.noise(2, EYE_LANDMARKS, 2))
    network = setting.network("doomgan")
    return [setting.call(morph, network, setting.photos(2), landmarks, setting.halves())]


def at_full_precision(setting: Setting, name: str) -> list[Call]:
    """A network whose output decides or is reported, and so runs in float32 on every device."""

    def apply(network: Any, crops: Array) -> Array:
        with backend.full_precision():
            return network(crops)

    network = stand_ins.network(name, setting.fill)
    side = getattr(network, "crop_size", None) or network.sizes.resolution
    return [setting.call(apply, network, setting.noise(side, side, 3))]
