import numpy as np
import pytest

import jaxmorph
from jaxmorph import InputError
from jaxmorph.data.index.dataset import document_first
from jaxmorph.data.index.layouts import open_photos
from jaxmorph.faces import regions, smile
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.faces.overlay import Overlay
from jaxmorph.imaging.warp import signed_areas, triangulate
from jaxmorph.io.photos import read_photo, to_bytes
from jaxmorph.methods.demorph.landmark import LandmarkDemorpher, subtract
from jaxmorph.methods.protocols import Recovered
from jaxmorph.models.dmfp import Dmfp, DmfpSizes
from jaxmorph.nn.variables import arrays


@pytest.mark.parametrize("morpher", ["landmark", "splice"])
def test_the_accomplice_is_recovered_without_being_told_the_factor(morpher, sitters, sface):
    result = jaxmorph.demorph(
        jaxmorph.morph(sitters["a"], sitters["b"], morpher), sitters["a_live"], matcher=sface
    )
    assert result.is_morph and result.demorphed and 0.3 < result.factor < 0.7
    for matcher in ("dlib", sface):
        assert [
            c.match
            for c in jaxmorph.compare(result.image, [sitters["b"], sitters["a_live"]], matcher)
        ] == [
            True,
            False,
        ]


def test_a_genuine_document_comes_back_unchanged_unless_forced(sitters):
    result = jaxmorph.demorph(sitters["a"], sitters["a_live"])
    assert (
        not result.is_morph
        and not result.demorphed
        and np.array_equal(to_bytes(result.image), sitters["a"])
    )
    assert (
        result.morph_score
        == jaxmorph.detect(sitters["a"], sitters["a_live"]).morph_score
        < result.threshold
    )
    for insistence in ({"force": True}, {"factor": 0.3}):
        forced = jaxmorph.demorph(sitters["a"], sitters["a_live"], **insistence)
        assert (
            forced.demorphed
            and not forced.is_morph
            and not np.array_equal(forced.image, result.image)
        )


def test_a_darker_live_capture_gives_the_same_face(sitters):
    document = jaxmorph.morph(sitters["a"], sitters["b"])
    plain, dark = jaxmorph.demorph(
        document,
        [sitters["a_live"], (sitters["a_live"] * [0.7, 0.6, 0.5]).astype(np.uint8)],
        factor=0.5,
    )
    assert jaxmorph.compare(plain.image, dark.image).score < 0.2


def test_light_from_one_side_leaves_no_mark_and_nothing_burns(sitters):
    document, live = to_bytes(jaxmorph.morph(sitters["a"], sitters["b"])), sitters["a_live"]
    across = np.linspace(-1, 1, live.shape[1])[:, None]
    lit = (live * (0.65 + 0.35 * np.tanh(5 * across))).astype(np.uint8)
    dark = (0.35 * document).astype(np.uint8)
    for photo in (document, dark):
        plain, side_lit = (
            to_bytes(each.image).astype(float)
            for each in jaxmorph.demorph(photo, [live, lit], factor=0.6)
        )
        for cheek in (np.s_[280:330, 165:215], np.s_[280:330, 295:345]):
            assert side_lit[cheek].mean() == pytest.approx(plain[cheek].mean(), rel=0.08)
        assert (side_lit.max(-1) < 3).mean() < (photo.max(-1) < 3).mean() + 1e-3


@pytest.fixture(scope="module")
def sittings(london):
    """The neutral and smiling faces of every fourth training person."""
    people = document_first(row for row in open_photos(london).rows() if row["split"] == "train")
    return [
        Overlay.of(*(find_face(read_photo(london / row["path"]), "") for row in rows), 224)
        for rows in list(people.values())[::4]
    ]


def test_no_smile_folds_the_mouth(sittings):
    assert (
        max(np.linalg.norm(pair.guest_shape[62] - pair.guest_shape[66]) for pair in sittings) > 5
    )  # some are open
    for pair in sittings:
        triangles, (_, shape) = triangulate(pair.host_shape), subtract(pair, 0.7)
        assert (
            signed_areas(shape, triangles) * signed_areas(pair.host_shape, triangles) >= 0
        ).all()
        widths = [np.linalg.norm(each[54] - each[48]) for each in (shape, pair.host_shape)]
        assert widths[0] > 0.8 * widths[1]


def test_the_stored_smile_is_the_training_peoples(sittings):
    moves = [
        ((p.guest_shape - p.host_shape)[:68] @ [1, 1j]) / (regions.eye_line(p.host_shape) @ [1, 1j])
        for p in sittings
    ]
    stored = (np.array(smile.ACROSS) + 1j * np.array(smile.DOWN)) / 1000
    assert np.linalg.norm(np.mean(moves, 0) - stored) < 0.4 * np.linalg.norm(stored)


@pytest.mark.parametrize("method", ["styledemorpher", "dmfp"])
def test_a_learned_demorpher_moves_away_from_the_live_person(method, people):
    a, b = people / "000/face0.png", people / "001/face1.png"
    document = jaxmorph.morph(a, b)
    result = jaxmorph.demorph(document, a, method, force=True)
    before, after = jaxmorph.compare([document, result.image], a)
    assert after.score > before.score + 0.05
    if method == "styledemorpher":
        assert result.factor == 0.5 and np.array_equal(
            jaxmorph.demorph(document, a, method, 0.5).image, result.image
        )
    if method == "dmfp":
        assert (
            sum(result.probabilities.values()) == pytest.approx(1, abs=1e-4)
            and len(result.probabilities) == 9
        )
        assert str(result.factor) == max(result.probabilities, key=result.probabilities.get)


@pytest.mark.parametrize("keeps_the_frame", [False, True])
def test_an_output_without_a_face_is_a_failure(keeps_the_frame, people, tmp_path, monkeypatch):
    def red_square(_, document, *__):
        return Recovered(
            np.full_like(document.photo, (255, 0, 0)), 0.9, keeps_the_frame=keeps_the_frame
        )

    monkeypatch.setattr(LandmarkDemorpher, "__call__", red_square)
    (tmp_path / "pairs.csv").write_text(
        f"document,live\n{people}/000/face0.png,{people}/001/face1.png\n"
    )
    result = jaxmorph.demorph_pairs(tmp_path / "pairs.csv", tmp_path / "out", force=True)
    assert (
        not result.done
        and "gave no face" in result.status.read_text()
        and not list(tmp_path.glob("out/*.png"))
    )


def test_dmfp_has_the_papers_size():
    assert sum(value.size for value in arrays(Dmfp(DmfpSizes())).values()) == 9_119_810


def test_a_factor_of_one_is_refused():
    with pytest.raises(InputError, match="nothing of a second person is left"):
        jaxmorph.demorph("document.jpg", "live.jpg", factor=1)


def test_the_plain_formula_undoes_a_landmark_morph(people):
    a, b = people / "000/face0.png", people / "001/face1.png"
    morph, accomplice = (jaxmorph.morph(a, b, alpha=alpha) for alpha in (0.6, 1))
    recovered = jaxmorph.demorph(morph, a, "ferrara", factor=0.4).image
    assert np.abs(recovered - accomplice).mean() < 0.6 * np.abs(morph - accomplice).mean()
