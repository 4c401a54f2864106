"""The generator's written-out gradient, against the one that JAX derives from the CPU's forms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxmorph import backend
from jaxmorph.models.stylegan2.generator import Generator, GeneratorSizes
from jaxmorph.nn.variables import initialize
from tests.support.parity import relative_error


def image_loss(generator, w):
    return jnp.sin(generator(w)).sum()


def path_length(generator, w):
    """Its gradient is a second derivative, as StyleGAN2's regulariser needs."""
    return jnp.square(jax.grad(image_loss, argnums=1)(generator, w)).sum()


@pytest.mark.parametrize("loss", [image_loss, pytest.param(path_length, marks=pytest.mark.slow)])
def test_every_weight_gets_the_same_gradient_in_both_forms(loss):
    # One upsampling layer is too wide to fold and one is not.
    sizes = GeneratorSizes(channels=(72, 8, 4), latent=8, mapping_layers=1, clamp=1.5)
    generator = initialize(Generator(sizes), seed=0)
    for conv in generator.convs:
        conv.noise_strength.set_value(np.array([0.3], np.float32))
    w = np.random.default_rng(0).standard_normal((2, sizes.rows, sizes.latent), np.float32)

    def gradients():
        return jax.tree.leaves(jax.jit(jax.grad(loss, argnums=(0, 1)))(generator, w))

    derived = gradients()
    with backend.accelerator_forms():
        written = gradients()
    for got, expected in zip(written, derived, strict=True):
        if np.any(expected):  # the mapping network is unused
            assert relative_error(got, np.asarray(expected)) < 1e-3
