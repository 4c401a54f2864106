"""ReStyle's iterative inversion (Ismayilov et al. 2025, section 3.1). pSp and E2Style are special cases of it."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

from jaxmorph.imaging.resize import resize_area
from jaxmorph.models.inversion.e2style import E2Style
from jaxmorph.models.inversion.encoder import Encoder
from jaxmorph.models.stylegan2.generator import Generator


class Reconstruction(NamedTuple):
    w: Array
    image: Array


@functools.partial(jax.jit, static_argnums=(1, 2))
def average_reconstruction(generator: Generator, size: int, dtype: DTypeLike) -> Reconstruction:
    """Where every inversion starts: the average latent and its image, as a batch of one."""
    w = generator.w_average[...][None]
    return Reconstruction(w, resize_area(generator(w, dtype=dtype), size))


def repeat(current: Reconstruction, count: int) -> Reconstruction:
    return Reconstruction(*(jnp.broadcast_to(part, (count, *part.shape[1:])) for part in current))


def encoder_input(encoder: Encoder | E2Style, images: Sequence[Array], dtype: DTypeLike) -> Array:
    return jnp.concatenate(
        [resize_area(image, encoder.sizes.resolution) for image in images], -1
    ).astype(dtype)


def refine(encoder: Encoder, images: Array, current: Reconstruction, dtype: DTypeLike) -> Array:
    """The next latent (Eq. 2 and 3)."""
    return current.w + encoder(encoder_input(encoder, (images, current.image), dtype))


def first_input(
    encoder: Encoder | E2Style, start: Reconstruction, images: Array, dtype: DTypeLike
) -> Array:
    if isinstance(encoder, E2Style) or encoder.sizes.inputs == 3:
        return encoder_input(encoder, [images], dtype)
    return encoder_input(encoder, (images, repeat(start, len(images)).image), dtype)


def find_latents(
    encoder: Encoder | E2Style,
    generator: Generator,
    start: Reconstruction,
    images: Array,
    iterations: int,
    dtype: DTypeLike,
) -> Array:
    """W+ after `iterations` refinements, each of which sees the image of the one before (Eq. 4)."""
    networks = encoder.stages if isinstance(encoder, E2Style) else [encoder]
    w = start.w + networks[0](first_input(encoder, start, images, dtype))

    def refined(network: Callable[[Array], Array], w: Array) -> Array:
        return w + network(encoder_input(encoder, (images, generator(w, dtype=dtype)), dtype))

    if isinstance(encoder, E2Style):
        return functools.reduce(
            lambda w, stage: refined(stage, w), list(encoder.stages)[1:iterations], w
        )
    return (
        jax.lax.fori_loop(1, iterations, lambda _, w: refined(encoder, w), w)
        if encoder.sizes.inputs == 6
        else w
    )


def deepest_features(
    encoder: Encoder | E2Style, start: Reconstruction, images: Array, dtype: DTypeLike
) -> Array:
    """The trunk's last map in the first iteration."""
    trunk = encoder.stages[0].trunk if isinstance(encoder, E2Style) else encoder.trunk
    return trunk(first_input(encoder, start, images, dtype))[-1]
