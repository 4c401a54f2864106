"""Ferrara's formula, StyleDemorpher and DMFP, with the starter models."""

import jax
import numpy as np
import pytest

import jaxmorph
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.imaging.ranges import to_bytes
from jaxmorph.methods.demorph.dmfp import DmfpDemorpher, _accomplice_latents
from jaxmorph.methods.table import DEMORPHERS, open_method
from jaxmorph.models.dmfp import Dmfp, DmfpSizes
from jaxmorph.nn.variables import arrays
from jaxmorph.weights.catalogue import open_model


@pytest.fixture(scope="module")
def morph(two_photos):
    return jaxmorph.morph(*two_photos)


def test_the_plain_formula_undoes_a_landmark_morph(two_photos):
    criminal, accomplice = two_photos
    morph = jaxmorph.morph(criminal, accomplice, alpha=0.6)
    truth = jaxmorph.morph(criminal, accomplice, alpha=1)

    recovered = jaxmorph.demorph(morph, criminal, "ferrara", factor=0.4).image
    assert np.abs(recovered - truth).mean() < 0.6 * np.abs(morph - truth).mean()


@pytest.mark.parametrize("method", ["styledemorpher", "dmfp"])
def test_a_learned_demorpher_moves_from_the_criminal_to_the_accomplice(
    method, morph, two_photos, sface
):
    def lead_of_accomplice(factor):
        image = jaxmorph.demorph(morph, two_photos[0], method, factor).image
        to_criminal, to_accomplice = jaxmorph.compare(image, two_photos, sface)
        return to_accomplice.score - to_criminal.score

    # Factor 0 gives the morph's own reconstruction, so the generator's damage cancels out.
    assert lead_of_accomplice(0.5) > max(lead_of_accomplice(0.0), 0) + 0.05


def test_styledemorpher_reports_only_a_factor_that_it_was_given(morph, two_photos):
    plain = jaxmorph.demorph(morph, two_photos[0], "styledemorpher", force=True)
    given = jaxmorph.demorph(morph, two_photos[0], "styledemorpher", factor=0.5)

    assert plain.factor is None
    assert given.factor == 0.5
    np.testing.assert_array_equal(plain.image, given.image)


def test_dmfp_takes_its_likeliest_factor(morph, synthetic_sitters):
    demorpher = open_method(DEMORPHERS, "dmfp", None).method
    document = find_face(to_bytes(morph), "")
    live = find_face(synthetic_sitters["a_live"], "")
    result = demorpher(document, live, factor=None, estimate=0.55)

    assert len(result.probabilities) == 9
    assert sum(result.probabilities.values()) == pytest.approx(1, abs=1e-4)
    assert str(result.factor) == max(result.probabilities, key=result.probabilities.get)


def test_dmfps_first_equation_undoes_a_mix_of_latents():
    w_live, w_accomplice = np.random.default_rng(0).standard_normal((2, 2, 4, 8), np.float32)
    factors = np.array([0.3, 0.65], np.float32)[:, None, None]
    w_morph = factors * w_live + (1 - factors) * w_accomplice
    predicting_three_tenths = np.eye(9)[[2, 2]]
    given = np.array([np.nan, 0.65])

    found = _accomplice_latents(w_morph, w_live, given, predicting_three_tenths)
    np.testing.assert_allclose(found, w_accomplice, atol=1e-5)


def test_dmfps_factor_is_decided_at_full_precision_on_an_accelerator(as_accelerator):
    demorpher = DmfpDemorpher(open_model("starter", ("dmfp",)))
    size = demorpher.inverter.photo_size
    photos = np.zeros((1, size, size, 3), np.uint8)

    def probabilities(documents, lives):
        return demorpher.demorph_batch(documents, lives, np.zeros(1, np.float32))[1]

    program = jax.jit(probabilities).lower(photos, photos).as_text()
    products = [
        line for line in program.splitlines() if "dot_general" in line or "convolution" in line
    ]
    assert products
    assert all("HIGHEST" in line and "bf16" not in line for line in products)


def test_dmfp_has_the_papers_size():
    assert sum(value.size for value in arrays(Dmfp(DmfpSizes())).values()) == 9_119_810
