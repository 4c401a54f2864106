import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxmorph.nn import winograd
from jaxmorph.nn.convolution import conv2d, transposed_conv2d
from tests.support.parity import relative_error

LAYOUT = ("NHWC", "HWIO", "NHWC")


def assert_same_derivatives(ours, theirs, size):
    """The value, the gradients, and the gradients of a gradient penalty."""
    random = np.random.default_rng(0)
    x, kernel = (
        random.standard_normal((2, 13, 12, 3), np.float32),
        random.standard_normal((size, size, 3, 4), np.float32),
    )

    def derivatives(convolve):
        first = jax.grad(lambda x, k: jnp.sin(convolve(x, k) / size).sum(), (0, 1))
        second = jax.grad(lambda x, k: jnp.square(first(x, k)[0]).sum(), (0, 1))
        return jax.jit(lambda x, k: (convolve(x, k), *first(x, k), *second(x, k)))(x, kernel)

    for got, expected in zip(derivatives(ours), derivatives(theirs), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("size", "stride", "padding"), [(3, 1, 1), (3, 2, 1), (3, 2, 0), (1, 2, 0), (5, 4, 2)]
)
def test_convolution_has_jaxs_own_derivatives(size, stride, padding):
    margins = [(padding, padding)] * 2
    assert_same_derivatives(
        lambda x, k: conv2d(x, k, stride, padding),
        lambda x, k: jax.lax.conv_general_dilated(
            x, k, (stride, stride), margins, dimension_numbers=LAYOUT
        ),
        size,
    )


def test_transposed_convolution_has_jaxs_own_derivatives():
    assert_same_derivatives(
        lambda x, k: transposed_conv2d(x, k, 2),
        lambda x, k: jax.lax.conv_transpose(
            x, k[::-1, ::-1], (2, 2), "VALID", dimension_numbers=LAYOUT
        ),
        3,
    )


@pytest.mark.parametrize("shape", [(3, 20, 24, 128), (1, 4, 520, 130)])
def test_winograd_equals_the_plain_convolution_and_its_gradient(shape):
    random = np.random.default_rng(0)
    x, kernel = (
        random.standard_normal(shape, np.float32),
        random.standard_normal((3, 3, shape[3], 136), np.float32),
    )
    assert winograd.pays(x, kernel)

    def plain(x, kernel, *_):
        return jax.lax.conv_general_dilated(
            x, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
        )

    (got, back), (expected, expected_back) = (
        jax.vjp(lambda x, f=f: f(x, kernel, 1, 1), x) for f in (conv2d, plain)
    )
    assert (
        max(
            relative_error(got, expected),
            relative_error(back(expected)[0], expected_back(expected)[0]),
        )
        < 1e-5
    )


@pytest.mark.parametrize(("size", "stride"), [(3, 1), (4, 2)])
def test_wide_layers_on_few_pixels_equal_the_plain_convolution(size, stride):
    random = np.random.default_rng(0)
    x = random.standard_normal((2, 6, 4, 1024), np.float32)
    kernel = random.standard_normal((size, size, 1024, 5), np.float32)
    expected = jax.lax.conv_general_dilated(
        x, kernel, (stride, stride), [(1, 1)] * 2, dimension_numbers=LAYOUT
    )
    assert relative_error(conv2d(x, kernel, stride, 1), expected) < 1e-5
