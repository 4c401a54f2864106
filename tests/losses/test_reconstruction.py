import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from jaxmorph.losses.augmentation import augment
from jaxmorph.losses.reconstruction import LossSettings, ReconstructionLoss

PIXELS_ONLY = {"perceptual": 0.0, "identity": 0.0, "ms_ssim": 0.0}


class BrightIsSkin(nnx.Module):
    def __call__(self, images):
        return (images[..., 0] > 0).astype(int)


def l2(loss, output, target):
    return float(loss(output, loss.describe_target(target, jnp.float32), jnp.float32)["l2"][0])


def test_the_oval_ignores_corners_but_not_the_face():
    loss, target = (
        ReconstructionLoss(LossSettings(mask="oval", **PIXELS_ONLY)),
        jnp.zeros((1, 32, 32, 3)),
    )
    assert l2(loss, target.at[:, :4, :4].set(1), target) == 0
    assert l2(loss, target.at[:, 14:18, 14:18].set(1), target) == 16 / 32**2


def test_each_image_has_its_own_parsed_mask_or_else_the_targets():
    loss = ReconstructionLoss(LossSettings(mask="parser", **PIXELS_ONLY), parser=BrightIsSkin())
    target = jnp.full((1, 8, 8, 3), -1.0).at[:, :4].set(0.5)
    assert l2(loss, target.at[:, 4:].set(-0.2), target) == 0
    assert l2(loss, jnp.full_like(target, 0.5), target) == 0.25 / 2
    assert l2(loss, jnp.full_like(target, -0.5), target) == 1 / 2


def test_augmentation_changes_nothing_at_zero_and_everything_at_one():
    images, keys = (
        np.random.default_rng(0).uniform(-1, 1, (6, 16, 16, 3)),
        jax.random.split(jax.random.key(0), 6),
    )
    compiled = jax.jit(augment)
    np.testing.assert_allclose(compiled(images, keys, 0.0), images, atol=1e-5)
    assert (np.abs(compiled(images, keys, 1.0) - images).mean((1, 2, 3)) > 0.2).all()
