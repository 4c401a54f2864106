import numpy as np
import pytest
from scipy.interpolate import LinearNDInterpolator

import jaxmorph
from jaxmorph import InputError
from jaxmorph.faces import regions
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.imaging.masks import hull_mask
from jaxmorph.imaging.warp import frame_points, interpolate_shifts, pixel_grid, triangulate
from jaxmorph.io.photos import read_photo, to_bytes


@pytest.fixture(scope="module")
def two(people):
    return read_photo(people / "000/face0.png"), read_photo(people / "001/face1.png")


def morph(*arguments, **options):
    return to_bytes(jaxmorph.morph(*arguments, **options))


def test_shifts_are_interpolated_as_scipy_does():
    random = np.random.default_rng(0)
    points = np.vstack([random.uniform(10, 118, (20, 2)), frame_points(128)])
    shifts = random.normal(0, 2, points.shape)
    expected = LinearNDInterpolator(points, shifts)(pixel_grid(128))
    assert (
        np.abs(interpolate_shifts(points, shifts, triangulate(points), 128) - expected).mean()
        < 0.02
    )


def test_alpha_zero_and_one_give_the_two_people(two):
    for alpha, photo in enumerate(two):
        assert np.array_equal(
            morph(*two, alpha=alpha, size=128), align(find_face(photo, ""), 128).photo
        )
    assert np.abs(morph(*two, "splice", alpha=1) - two[1].astype(int)).mean() < 0.5


def test_shape_and_texture_mix_separately(two):
    a, b = (align(find_face(photo, ""), 256).landmarks for photo in two)
    shape = find_face(morph(*two, alpha=0, shape_alpha=1, size=256), "").landmarks
    assert np.abs(shape - b).mean() < 0.6 * np.abs(shape - a).mean()


def test_the_stylegan_morph_at_an_end_is_that_persons_reconstruction(two):
    np.testing.assert_allclose(
        jaxmorph.morph(*two, "stylegan", alpha=1), jaxmorph.invert(two[1]).images[0], atol=0.01
    )


@pytest.mark.parametrize("method", ["landmark", "splice"])
def test_a_morph_passes_for_both_people(method, sitters, sface):
    photo = morph(sitters["a"], sitters["b"], method)
    assert not jaxmorph.compare(sitters["a_live"], sitters["b"], sface).match
    assert all(
        result.match for result in jaxmorph.compare(photo, [sitters["a_live"], sitters["b"]], sface)
    )


def test_a_splice_keeps_the_accomplices_frame_and_can_swap_parts(sitters):
    a, b = sitters["a"], sitters["b"][40:, :-100]
    plain, swapped = (
        morph(a, b, "splice", shape_alpha=1, swap_parts=swap) - b.astype(int)
        for swap in (False, True)
    )
    assert plain.shape == b.shape and not plain[:100].any() and not plain[-100:].any()
    marks = find_face(b, "").landmarks
    eyes, mouth = (
        hull_mask(marks[part], 900)[: b.shape[0], : b.shape[1], 0] > 0
        for part in (regions.EYES, regions.MOUTH)
    )
    assert (
        swapped[eyes].std() > 1.4 * plain[eyes].std()
        and swapped[mouth].std() < 0.7 * plain[mouth].std()
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"alpha": 1.5}, "from 0 to 1"),
        ({"alpha": float("nan")}, "from 0 to 1"),
        ({"method": "magic"}, "choose from landmark"),
        ({"swap_parts": True}, "takes no swap-parts"),
        ({"model": "starter"}, "takes no model"),
        ({"out": "morph.txt"}, r"\.png or \.jpg"),
    ],
)
def test_settings_that_make_no_sense_are_refused(options, cause, two):
    with pytest.raises(InputError, match=cause):
        jaxmorph.morph(*two, **options)
