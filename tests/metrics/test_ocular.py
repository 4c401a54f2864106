"""Iris regularity and gaze, on shapes whose values can be worked out by hand."""

import numpy as np
import pytest

from jaxmorph.metrics.ocular import gaze_consistency, iris_regularity

# Each pixel as a complex number, from a centre that lies between pixels.
ROWS, COLUMNS = np.indices((256, 256)) - 127.3
OFFSETS = COLUMNS + 1j * ROWS


def disc(radius, centre=0):
    return np.abs(OFFSETS - centre) < radius


def lobed(depth):
    return disc(50 + depth * np.cos(5 * np.angle(OFFSETS)))


def test_ellipses_are_regular_whatever_their_holes_and_specks():
    turned = OFFSETS * np.exp(0.6j)
    ellipse = np.hypot(turned.real / 60, turned.imag / 35) < 1
    littered = (ellipse & ~disc(10)) | disc(5, centre=100)

    assert iris_regularity(ellipse) > 0.93
    assert iris_regularity(littered) == iris_regularity(ellipse)


def test_lobes_lower_the_regularity_by_their_depth():
    assert iris_regularity(lobed(1)) > iris_regularity(lobed(2)) > iris_regularity(lobed(8))
    # Bands of width 4 that are a mean of 2 x 2 / pi apart overlap by (4 - 1.27) / (4 + 1.27).
    assert iris_regularity(lobed(2)) == pytest.approx(0.52, abs=0.05)


@pytest.mark.parametrize("radius", [0, 1])
def test_no_iris_is_a_failure(radius):
    assert np.isnan(iris_regularity(disc(radius)))


@pytest.mark.parametrize(
    ("morph_x", "radius", "alpha", "consistency", "distance"),
    [
        (10, 5, 0.5, 1, 0),
        (0, 5, 0.5, 0.5, 10),
        (5, 5, 0.25, 1, 0),
        (0, 40, 0.5, 0.75, 10),
        (90, 5, 0.5, 0, 80),
    ],
)
def test_gaze_on_a_line(morph_x, radius, alpha, consistency, distance):
    a = np.array([0, 0])
    b = np.array([20, 0])
    gaze = gaze_consistency(np.array([morph_x, 0]), a, b, radius, alpha)
    assert gaze == (consistency, distance)
