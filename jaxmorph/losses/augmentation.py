"""Differentiable augmentation of a discriminator's input, as in StyleGAN2-ADA.

These are the pixel blitting, geometric and colour transformations of Karras et al. 2020b, appendix
B. Each is applied with probability p. So that it compiles, each is always drawn, and its strength
is then multiplied by whether it applies.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.ndimage import map_coordinates

LUMA_AXIS = np.ones(3, np.float32) / np.sqrt(np.float32(3))

# The paper's strengths. Scales and contrast are log-normal, in powers of two.
SCALE_STD = 0.2
SHIFT_SHARE = 0.125  # of the side
BRIGHTNESS_STD = 0.2
CONTRAST_STD = 0.5


def augment(images: Array, keys: Array, p: Array) -> Array:
    """Square images `[B, H, H, 3]` to the same shape. Each has its own of the `[B]` keys."""

    def augment_one(image: Array, key: Array) -> Array:
        geometry_key, colour_key = jax.random.split(key)
        image = _change_geometry(image, geometry_key, p)
        return _change_colour(image, colour_key, p)

    return jax.vmap(augment_one)(images, keys)


def _change_geometry(image: Array, key: Array, p: Array) -> Array:
    """Flips, turns, scales, stretches and shifts one `[H, H, 3]` image."""
    chance_key, uniform_key, normal_key = jax.random.split(key, 3)
    chances = jax.random.uniform(chance_key, (8,))
    uniform = jax.random.uniform(uniform_key, (6,))
    normal = jax.random.normal(normal_key, (4,))

    applies = chances < p
    # There is a free rotation before the stretch and one after it. With this chance for each, at
    # least one of them happens with probability p.
    rotates = chances[4:6] < 1 - jnp.sqrt(1 - p)

    flipped = applies[0] & (uniform[0] < 0.5)
    quarter_turns = jnp.pi / 2 * jnp.floor(4 * uniform[1]) * applies[1]
    first_angle = 2 * jnp.pi * uniform[2] * rotates[0]
    scale = jnp.exp2(SCALE_STD * normal[0] * applies[3])
    stretch = jnp.exp2(SCALE_STD * normal[1] * applies[6])
    second_angle = 2 * jnp.pi * uniform[3] * rotates[1]
    matrix = (
        jnp.diag(jnp.array([1, 1 - 2 * flipped]))
        @ _rotation(quarter_turns + first_angle)
        @ jnp.diag(jnp.array([stretch, 1 / stretch]) * scale)
        @ _rotation(second_angle)
    )

    reach = len(image) * SHIFT_SHARE
    whole_pixel_shift = jnp.round(reach * (2 * uniform[4:] - 1)) * applies[2]
    fractional_shift = reach * normal[2:] * applies[7]
    return _resampled(image, matrix, whole_pixel_shift + fractional_shift)


def _rotation(angle: Array) -> Array:
    return jnp.array([[jnp.cos(angle), -jnp.sin(angle)], [jnp.sin(angle), jnp.cos(angle)]])


def _resampled(image: Array, matrix: Array, shift: Array) -> Array:
    """Each pixel is read from `matrix @ position + shift`, measured from the image's centre.

    It interpolates bilinearly, without the paper's wavelet supersampling, and mirrors at the edges.
    """
    size = len(image)
    centre = (size - 1) / 2
    positions = jnp.indices((size, size)) - centre
    turned = jnp.einsum("ab,bhw->ahw", matrix, positions, precision="highest")
    rows, columns = turned + (shift + centre)[:, None, None]

    def resample_plane(plane: Array) -> Array:
        return map_coordinates(plane, [rows, columns], order=1, mode="mirror")

    return jax.vmap(resample_plane, in_axes=2, out_axes=2)(image)


def _change_colour(image: Array, key: Array, p: Array) -> Array:
    """Changes the brightness, contrast, luma's sign, hue and saturation of `[H, H, 3]`."""
    uniform_key, normal_key = jax.random.split(key)
    uniform = jax.random.uniform(uniform_key, (7,))
    normal = jax.random.normal(normal_key, (3,))

    applies = uniform[:5] < p
    brightness = BRIGHTNESS_STD * normal[0] * applies[0]
    contrast = jnp.exp2(CONTRAST_STD * normal[1] * applies[1])
    flips_luma = applies[2] & (uniform[6] < 0.5)
    hue = 2 * jnp.pi * uniform[5] * applies[3]
    saturation = jnp.exp2(normal[2] * applies[4])

    image = (image + brightness) * contrast
    luma = (image * LUMA_AXIS).sum(-1, keepdims=True) * LUMA_AXIS
    chroma = image - luma
    chroma = chroma * jnp.cos(hue) + jnp.cross(LUMA_AXIS, chroma) * jnp.sin(hue)
    return jnp.where(flips_luma, -luma, luma) + chroma * saturation
