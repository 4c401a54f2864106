import jax
import numpy as np

from jaxmorph.losses.augmentation import augment


def test_augmentation_changes_nothing_at_zero_and_every_image_at_one():
    images = np.random.default_rng(0).uniform(-1, 1, (6, 16, 16, 3))
    keys = jax.random.split(jax.random.key(0), len(images))
    compiled = jax.jit(augment)

    np.testing.assert_allclose(compiled(images, keys, 0.0), images, atol=1e-5)
    change = np.abs(compiled(images, keys, 1.0) - images).mean((1, 2, 3))
    assert (change > 0.2).all()
