"""ReStyle's iterative inversion (Ismayilov et al. 2025, section 3.1).

From the average latent, each iteration shows the encoder E a photo beside its reconstruction:

    w     <- w + E(photo || image)      Eq. 2 and 3
    image <- G(w)                       Eq. 4

pSp is the special case of one iteration that sees the photo alone. E2Style starts in that way, and
has another network for each later iteration.

Images are `[B, side, side, 3]` in [-1, 1], and latents are `[B, rows, latent]`.
"""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

from jaxmorph import backend
from jaxmorph.imaging.resize import resize_area
from jaxmorph.models.inversion.e2style import E2Style
from jaxmorph.models.inversion.encoder import Encoder
from jaxmorph.models.stylegan2.generator import Generator

UNROLLED_ITERATIONS = 4


class Reconstruction(NamedTuple):
    """Latents in W+, and the generator's images of them."""

    w: Array
    image: Array


@functools.partial(jax.jit, static_argnums=(1, 2))
def average_reconstruction(generator: Generator, size: int, dtype: DTypeLike) -> Reconstruction:
    """Where every inversion starts: the average latent and its image, as a batch of one."""
    w = generator.w_average[...][None]
    return Reconstruction(w, resize_area(generator(w, dtype=dtype), size))


def repeat(single: Reconstruction, count: int) -> Reconstruction:
    """A batch of one as a batch of `count`."""
    return Reconstruction(
        w=jnp.broadcast_to(single.w, (count, *single.w.shape[1:])),
        image=jnp.broadcast_to(single.image, (count, *single.image.shape[1:])),
    )


def encoder_input(encoder: Encoder | E2Style, images: Sequence[Array], dtype: DTypeLike) -> Array:
    """Batches of images at the encoder's resolution, joined along their channels."""
    resized = [resize_area(batch, encoder.sizes.resolution) for batch in images]
    return jnp.concatenate(resized, axis=-1).astype(dtype)


def refine(encoder: Encoder, images: Array, current: Reconstruction, dtype: DTypeLike) -> Array:
    """The latents after one more iteration (Eq. 2 and 3)."""
    return current.w + encoder(encoder_input(encoder, [images, current.image], dtype))


def find_latents(
    encoder: Encoder | E2Style,
    generator: Generator,
    start: Reconstruction,
    images: Array,
    iterations: int,
    dtype: DTypeLike,
) -> Array:
    """The latents of `images` after `iterations` iterations from `start`, a batch of one."""

    def iterate(network: Callable[[Array], Array], w: Array) -> Array:
        reconstructed = generator(w, dtype=dtype)
        return w + network(encoder_input(encoder, [images, reconstructed], dtype))

    x = _first_input(encoder, start, images, dtype)
    if isinstance(encoder, E2Style):
        stages = list(encoder.stages)
        w = start.w + stages[0](x)
        for stage in stages[1:iterations]:
            w = iterate(stage, w)
        return w

    w = start.w + encoder(x)
    if _starts_from_photo_alone(encoder):  # pSp cannot look at its own result
        return w
    # Unrolled, the iterations share what an accelerator derives from the weights alone.
    unroll = 1 if backend.on_cpu() else UNROLLED_ITERATIONS
    return jax.lax.fori_loop(1, iterations, lambda _, w: iterate(encoder, w), w, unroll=unroll)


def deepest_features(
    encoder: Encoder | E2Style, start: Reconstruction, images: Array, dtype: DTypeLike
) -> Array:
    """The trunk's last `[B, H, W, C]` map in the first iteration, which DMFP reads."""
    trunk = encoder.stages[0].trunk if isinstance(encoder, E2Style) else encoder.trunk
    stages = trunk(_first_input(encoder, start, images, dtype))
    return stages[-1]


def _starts_from_photo_alone(encoder: Encoder | E2Style) -> bool:
    return isinstance(encoder, E2Style) or encoder.sizes.inputs == 3


def _first_input(
    encoder: Encoder | E2Style, start: Reconstruction, images: Array, dtype: DTypeLike
) -> Array:
    if _starts_from_photo_alone(encoder):
        return encoder_input(encoder, [images], dtype)
    return encoder_input(encoder, [images, repeat(start, len(images)).image], dtype)
