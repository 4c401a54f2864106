import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxmorph.nn import winograd
from jaxmorph.nn.convolution import conv2d, transposed_conv2d
from tests.support.parity import relative_error

LAYOUT = ("NHWC", "HWIO", "NHWC")


def plain_conv(x, kernel, stride, padding):
    margins = [(padding, padding), (padding, padding)]
    return jax.lax.conv_general_dilated(
        x, kernel, (stride, stride), margins, dimension_numbers=LAYOUT
    )


def random_operands(shape, size, outputs):
    """An input of `shape`, and a square kernel for it."""
    random = np.random.default_rng(0)
    x = random.standard_normal(shape, np.float32)
    kernel = random.standard_normal((size, size, shape[3], outputs), np.float32)
    return x, kernel


def assert_same_derivatives(ours, theirs, size):
    """Compares the value, the gradients, and the gradients of a gradient penalty."""
    x, kernel = random_operands((2, 13, 12, 3), size, outputs=4)

    def derivatives(convolve):
        first = jax.grad(lambda x, k: jnp.sin(convolve(x, k) / size).sum(), argnums=(0, 1))
        second = jax.grad(lambda x, k: jnp.square(first(x, k)[0]).sum(), argnums=(0, 1))
        all_three = jax.jit(lambda x, k: (convolve(x, k), first(x, k), second(x, k)))
        return jax.tree.leaves(all_three(x, kernel))

    for got, expected in zip(derivatives(ours), derivatives(theirs), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("size", "stride", "padding"), [(3, 1, 1), (3, 2, 1), (3, 2, 0), (1, 2, 0), (5, 4, 2)]
)
def test_convolution_has_jaxs_own_derivatives(size, stride, padding):
    ours = functools.partial(conv2d, stride=stride, padding=padding)
    theirs = functools.partial(plain_conv, stride=stride, padding=padding)
    assert_same_derivatives(ours, theirs, size)


def test_transposed_convolution_has_jaxs_own_derivatives():
    def theirs(x, kernel):
        flipped = kernel[::-1, ::-1]
        return jax.lax.conv_transpose(x, flipped, (2, 2), "VALID", dimension_numbers=LAYOUT)

    assert_same_derivatives(functools.partial(transposed_conv2d, stride=2), theirs, size=3)


@pytest.mark.parametrize("shape", [(3, 20, 24, 128), (1, 4, 520, 130)])
def test_winograd_equals_the_plain_convolution_and_its_gradient(shape):
    x, kernel = random_operands(shape, size=3, outputs=136)
    assert winograd.pays(x, kernel)

    got, our_gradient = jax.vjp(lambda x: conv2d(x, kernel, 1, 1), x)
    expected, their_gradient = jax.vjp(lambda x: plain_conv(x, kernel, 1, 1), x)
    assert relative_error(got, expected) < 1e-5
    assert relative_error(our_gradient(expected)[0], their_gradient(expected)[0]) < 1e-5


@pytest.mark.parametrize(("size", "stride"), [(3, 1), (4, 2)])
def test_wide_layers_on_few_pixels_equal_the_plain_convolution(size, stride):
    x, kernel = random_operands((2, 6, 4, 1024), size, outputs=5)
    assert relative_error(conv2d(x, kernel, stride, 1), plain_conv(x, kernel, stride, 1)) < 1e-5
