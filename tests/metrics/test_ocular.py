import numpy as np
import pytest

from jaxmorph.metrics.ocular import gaze_consistency, iris_regularity

OFFSETS = (np.indices((256, 256)) - 127.3).transpose(1, 2, 0) @ [1j, 1]


def test_ellipses_are_regular_whatever_their_holes_and_specks():
    turned = OFFSETS * np.exp(0.6j)
    ellipse = np.hypot(turned.real / 60, turned.imag / 35) < 1
    littered = ellipse & (np.abs(OFFSETS) > 10) | (np.abs(OFFSETS - 100) < 5)
    assert iris_regularity(littered) == iris_regularity(ellipse) > 0.93


def test_lobes_lower_the_regularity_by_their_depth():
    first, second, third = (
        iris_regularity(np.abs(OFFSETS) < 50 + depth * np.cos(5 * np.angle(OFFSETS)))
        for depth in (1, 2, 8)
    )
    # Bands of width 4 that are a mean of 2 x 2 / pi apart overlap by (4 - 1.27) / (4 + 1.27).
    assert first > second > third and second == pytest.approx(0.52, abs=0.05)


def test_no_iris_is_a_failure():
    assert np.isnan([iris_regularity(np.abs(OFFSETS) < radius) for radius in (0, 1)]).all()


@pytest.mark.parametrize(
    ("morph", "radius", "alpha", "expected"),
    [
        (10, 5, 0.5, (1, 0)),
        (0, 5, 0.5, (0.5, 10)),
        (5, 5, 0.25, (1, 0)),
        (0, 40, 0.5, (0.75, 10)),
        (90, 5, 0.5, (0, 80)),
    ],
)
def test_gaze_on_a_line(morph, radius, alpha, expected):
    assert (
        gaze_consistency(np.array([morph, 0]), np.zeros(2), np.array([20, 0]), radius, alpha)
        == expected
    )
