import jax
import numpy as np
import pytest

from jaxmorph.losses.perceptual import layer_distances
from tests.support.parity import Case


@pytest.mark.parametrize("backbone", ["alex", "vgg"])
def test_lpips_matches_the_package(backbone, both_forms):
    case = Case(f"lpips_{backbone}")

    @jax.jit
    def outputs(network, x, y):
        def by_layer(x):
            return layer_distances(network(x), network(y), network.channel_weights())

        mean, gradient = jax.value_and_grad(lambda x: by_layer(x).sum(0).mean())(x)
        return {
            "relu1": network(x)[0],
            "relu5": network(x)[4],
            "per_layer": by_layer(x),
            "lpips": by_layer(x).sum(0),
            "restyle": mean,
            "grad_x": gradient,
        }

    x = case.images("x")
    y = 0.6 * x + 0.4 * case.images("n")
    case.check(outputs(case.convert().part("lpips"), x, y))


def test_lpips_gradient_is_finite_at_dead_features():
    dead = np.zeros((1, 2, 2, 3), np.float32)
    gradient = jax.grad(lambda x: layer_distances([x], [dead + 1], [1.0]).sum())(dead)
    assert np.isfinite(gradient).all()
