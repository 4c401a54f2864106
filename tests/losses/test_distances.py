import jax
import numpy as np
import pytest

from jaxmorph.losses.ms_ssim import ms_ssim
from jaxmorph.losses.perceptual import layer_distances
from tests.support.parity import Case, enlarged


@pytest.mark.parametrize("backbone", ["alex", "vgg"])
def test_lpips_matches_the_package(backbone):
    case = Case(f"lpips_{backbone}")

    @jax.jit
    def outputs(network, x, y):
        def layers(x):
            return layer_distances(network(x), network(y), network.channel_weights())

        mean, gradient = jax.value_and_grad(lambda x: layers(x).sum(0).mean())(x)
        features = {"relu1": network(x)[0], "relu5": network(x)[4]}
        return features | {
            "lpips": layers(x).sum(0),
            "per_layer": layers(x),
            "restyle": mean,
            "grad_x": gradient,
        }

    x = case.images("x")
    case.check(outputs(case.convert().part("lpips"), x, 0.6 * x + 0.4 * case.images("n")))


def test_lpips_gradient_is_finite_at_dead_features():
    dead = np.zeros((1, 2, 2, 3), np.float32)
    assert np.isfinite(
        jax.grad(lambda x: layer_distances([x], [dead + 1], [1.0]).sum())(dead)
    ).all()


def test_ms_ssim_matches_the_package():
    case = Case("ms_ssim")
    x, noise = (
        sum(enlarged(case.images(f"{kind}{side}"), 256) for side in (256, 64, 16)) for kind in "an"
    )

    @jax.jit
    def outputs(x, y):
        return {
            "ms_ssim": ms_ssim(x, y),
            "ms_ssim_signed": ms_ssim(2 * x - 1, 2 * y - 1, data_range=2),
            "ms_ssim_odd": ms_ssim(x[:, :203, :181], y[:, :203, :181]),
            "ssim": ms_ssim(x, y, scales=1),
            "grad_x": jax.grad(lambda x: 1 - ms_ssim(x, y).mean())(x),
        }

    case.check(outputs(x, x + noise))


def test_ms_ssim_of_opposite_images_is_zero_with_a_finite_gradient():
    x = np.random.default_rng(0).random((1, 24, 24, 3), np.float32)
    value, gradient = jax.jit(jax.value_and_grad(lambda y: ms_ssim(x, y, scales=2)[0]))(1 - x)
    assert value == 0 and np.isfinite(gradient).all()


def test_ms_ssim_refuses_small_images():
    with pytest.raises(ValueError, match="161 px"):
        ms_ssim(*np.zeros((2, 1, 160, 160, 3)))
