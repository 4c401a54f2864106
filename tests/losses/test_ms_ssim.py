import jax
import numpy as np
import pytest

from jaxmorph.losses.ms_ssim import ms_ssim
from tests.support.parity import Case, enlarged


def test_ms_ssim_matches_the_package(both_forms):
    case = Case("ms_ssim")

    def with_detail_at_three_scales(name):
        return sum(enlarged(case.images(f"{name}{side}"), 256) for side in (256, 64, 16))

    @jax.jit
    def outputs(x, y):
        return {
            "ms_ssim": ms_ssim(x, y),
            "ms_ssim_signed": ms_ssim(2 * x - 1, 2 * y - 1, data_range=2),
            "ms_ssim_odd": ms_ssim(x[:, :203, :181], y[:, :203, :181]),
            "ssim": ms_ssim(x, y, scales=1),
            "grad_x": jax.grad(lambda x: 1 - ms_ssim(x, y).mean())(x),
        }

    x = with_detail_at_three_scales("a")
    noise = with_detail_at_three_scales("n")
    case.check(outputs(x, x + noise))


def test_ms_ssim_of_opposite_images_is_zero_with_a_finite_gradient():
    x = np.random.default_rng(0).random((1, 24, 24, 3), np.float32)
    similarity_to_x = jax.jit(jax.value_and_grad(lambda y: ms_ssim(x, y, scales=2)[0]))

    value, gradient = similarity_to_x(1 - x)
    assert value == 0
    assert np.isfinite(gradient).all()


def test_ms_ssim_refuses_small_images():
    small = np.zeros((1, 160, 160, 3))
    with pytest.raises(ValueError, match="161 px"):
        ms_ssim(small, small)
