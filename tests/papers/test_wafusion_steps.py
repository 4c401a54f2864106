"""The steps of WaFusion's Fig. 1 and 2, around an autoencoder of one pixel."""

from types import SimpleNamespace

import numpy as np
import pytest

from jaxmorph.methods.morph import diffusion
from jaxmorph.weights.folder import Model
from tests.papers.stand_ins import flat_face

RED = np.float32([[[1, 0, 0]]])
GREEN = np.float32([[[0, 1, 0]]])


class OnePixelAutoencoder:
    """A pixel's semantic code is its colour, and its noise is twice that code."""

    def __init__(self):
        self.noised = []
        self.decoded = []

    def semantic(self, images):
        return images[:, 0, 0]

    def to_noise(self, images, z_sem):
        self.noised.append(images.ravel())
        return 2 * z_sem[:, None, None]

    def to_images(self, noise, z_sem):
        self.decoded += [noise.ravel(), z_sem.ravel()]
        return np.full_like(noise, 0.2)


@pytest.fixture
def autoencoder(monkeypatch):
    autoencoder = OnePixelAutoencoder()
    monkeypatch.setattr(diffusion, "Autoencoder", lambda network, up, down: autoencoder)
    return autoencoder


def wafusion(**options):
    network = SimpleNamespace(sizes=SimpleNamespace(resolution=1, depth=990))
    return diffusion.WaFusionMorpher(Model("diffae", {"autoencoder": network}), **options)


@pytest.mark.parametrize(
    ("averaging", "noised"),
    [(True, [(2 / 3, 1 / 3, 0), (2 / 3, 1 / 3, 0)]), (False, [(1, 0, 0), (0, 1, 0)])],
)
def test_the_codes_are_mixed_linearly_and_the_noises_by_equation_7(averaging, noised, autoencoder):
    wafusion(averaging=averaging).blend(RED, GREEN, alpha=1 / 3)
    np.testing.assert_allclose(autoencoder.noised, noised, atol=1e-6)

    noise, z_sem = autoencoder.decoded
    np.testing.assert_allclose(z_sem, (2 / 3, 1 / 3, 0), atol=1e-6)
    # The noises are at right angles, so their weights are sin(60 degrees) and sin(30 degrees).
    np.testing.assert_allclose(noise, (2 * 0.8660, 2 * 0.5, 0), atol=1e-3)


def test_the_ll_band_is_morphed_and_the_other_bands_are_mixed(autoencoder):
    def face(greys):
        face = flat_face(0)
        face.photo = np.uint8(greys)[..., None].repeat(3, axis=-1)
        return face

    a = face([[244, 164], [244, 164]])  # a mean of 204, or 0.6, and 40 more on the left
    b = face([[71, 71], [31, 31]])  # a mean of 51, or -0.6, and 20 more at the top
    morph = wafusion(averaging=False)(a, b, alpha=0.25)

    np.testing.assert_allclose(autoencoder.noised, [[0.6] * 3, [-0.6] * 3], atol=1e-6)
    # The autoencoder's 0.2 is a mean of 153. The details are 3/4 of a's and 1/4 of b's.
    expected = [[153 + 30 + 5, 153 - 30 + 5], [153 + 30 - 5, 153 - 30 - 5]]
    np.testing.assert_array_equal(morph[..., 0], expected)
