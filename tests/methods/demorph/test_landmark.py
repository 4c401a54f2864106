"""The landmark demorpher, on real photos where skin, light or a smile is the point."""

import numpy as np
import pytest

import jaxmorph
from jaxmorph.data.index.dataset import document_first
from jaxmorph.data.index.layouts import open_photos
from jaxmorph.faces import regions, smile
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.faces.overlay import Overlay
from jaxmorph.imaging.ranges import to_bytes
from jaxmorph.imaging.warp import signed_areas, triangulate
from jaxmorph.io.photos import read_photo
from jaxmorph.methods.demorph.landmark import subtract

# In a landmark morph of 512 px.
CHEEKS = (np.s_[280:330, 165:215], np.s_[280:330, 295:345])


@pytest.fixture(scope="module")
def morph(sitters):
    return to_bytes(jaxmorph.morph(sitters["a"], sitters["b"]))


@pytest.fixture(scope="module")
def sittings(london):
    """Every fourth training person's neutral face, with their smiling one laid over it."""
    rows = [row for row in open_photos(london).rows() if row["split"] == "train"]
    overlays = []
    for photos in list(document_first(rows).values())[::4]:
        neutral, smiling = (find_face(read_photo(london / row["path"]), "") for row in photos)
        overlays.append(Overlay.of(neutral, smiling, 224))
    return overlays


def assert_restored(result, people, matcher):
    to_accomplice, to_live = jaxmorph.compare(
        result.image, [people["b"], people["a_live"]], matcher
    )
    assert to_accomplice.match
    assert not to_live.match


@pytest.mark.parametrize("morpher", ["landmark", "splice"])
def test_a_real_accomplice_is_recovered_without_being_told_the_factor(morpher, sitters, sface):
    document = jaxmorph.morph(sitters["a"], sitters["b"], morpher)
    result = jaxmorph.demorph(document, sitters["a_live"], matcher=sface)

    assert result.verdict == "morph"
    assert 0.3 < result.factor < 0.7
    assert_restored(result, sitters, "dlib")
    assert_restored(result, sitters, sface)


def test_a_synthetic_accomplice_is_recovered_where_doing_nothing_fails(synthetic_sitters, sface):
    people = synthetic_sitters
    document = jaxmorph.morph(people["a"], people["b"])
    assert jaxmorph.compare(document, people["a_live"], sface).match

    assert_restored(jaxmorph.demorph(document, people["a_live"], matcher="dlib"), people, sface)


def test_a_darker_live_capture_gives_the_same_face(morph, sitters):
    dark_live = (sitters["a_live"] * [0.7, 0.6, 0.5]).astype(np.uint8)
    plain, dark = jaxmorph.demorph(morph, [sitters["a_live"], dark_live], factor=0.5)
    assert jaxmorph.compare(plain.image, dark.image, "dlib").score < 0.2


@pytest.mark.parametrize("brightness", [1.0, 0.35])
def test_light_from_one_side_leaves_no_mark_and_nothing_burns(brightness, morph, sitters):
    document = (brightness * morph).astype(np.uint8)
    live = sitters["a_live"]
    across = np.linspace(-1, 1, live.shape[1])[:, None]
    side_lit_live = (live * (0.65 + 0.35 * np.tanh(5 * across))).astype(np.uint8)

    results = jaxmorph.demorph(document, [live, side_lit_live], factor=0.6)
    plain, side_lit = (to_bytes(result.image) for result in results)

    for cheek in CHEEKS:
        assert side_lit[cheek].mean() == pytest.approx(plain[cheek].mean(), rel=0.08)
    assert share_of_black(side_lit) < share_of_black(document) + 1e-3


def share_of_black(photo):
    return (photo.max(-1) < 3).mean()


def test_no_smile_folds_the_mouth(sittings):
    lip_gaps = [np.linalg.norm(pair.guest_shape[62] - pair.guest_shape[66]) for pair in sittings]
    assert max(lip_gaps) > 5, "some of the smiles must be open"

    for pair in sittings:
        shape = subtract(pair, 0.7).shape
        triangles = triangulate(pair.host_shape)
        orientations = signed_areas(shape, triangles) * signed_areas(pair.host_shape, triangles)
        assert (orientations >= 0).all()
        assert mouth_width(shape) > 0.8 * mouth_width(pair.host_shape)


def mouth_width(shape):
    return np.linalg.norm(shape[54] - shape[48])


def test_the_stored_smile_is_the_training_peoples(sittings):
    # As complex numbers, dividing by the eye line turns and scales a move into the face's frame.
    to_complex = np.array([1, 1j])
    smiles = []
    for pair in sittings:
        moves = (pair.guest_shape - pair.host_shape)[: regions.LANDMARKS] @ to_complex
        smiles.append(moves / (regions.eye_line(pair.host_shape) @ to_complex))

    stored = (np.array(smile.ACROSS) + 1j * np.array(smile.DOWN)) / 1000
    assert np.linalg.norm(np.mean(smiles, 0) - stored) < 0.4 * np.linalg.norm(stored)
