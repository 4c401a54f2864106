"""Pairs of the London set on which the verdicts were once wrong."""

import cv2
import numpy as np
import pytest

import jaxmorph
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.io.photos import read_photo


def neutral(london, person):
    return london / f"neutral_front/{person}_03.jpg"


def smiling(london, person):
    return london / f"smiling_front/{person}_08.jpg"


def with_glasses(photo):
    """A dark ring around each eye."""
    landmarks = find_face(photo, "").landmarks
    eyes = [landmarks[36:42].mean(0), landmarks[42:48].mean(0)]
    distance = np.linalg.norm(eyes[1] - eyes[0])
    radii = (round(0.4 * distance), round(0.27 * distance))

    drawn = photo.copy()
    for x, y in eyes:
        cv2.ellipse(drawn, (round(x), round(y)), radii, 0, 0, 360, (25, 20, 20), thickness=6)
    return drawn


def test_two_people_whom_dlib_confuses_do_not_match(london, sface):
    result = jaxmorph.compare(neutral(london, "082"), smiling(london, "043"), matcher=sface)
    assert not result.match


@pytest.mark.parametrize("change", [with_glasses, np.fliplr])
def test_glasses_or_a_mirror_make_no_morph(change, london, sface):
    live = change(read_photo(smiling(london, "025")))
    assert jaxmorph.detect(neutral(london, "025"), live, matcher=sface).verdict == "genuine"
