"""Warps put points, and the pixels under them, where they are meant to go."""

import cv2
import numpy as np
import pytest

from jaxmorph.imaging.warp import (
    fit_similarity,
    rotation_of,
    scale_of,
    thin_plate_sources,
    transform_points,
    warp_between,
)

SIZE = 64
POINTS = np.array([[20.0, 20], [44, 20], [32, 32], [22, 46], [42, 46]])


def dot_at(point):
    photo = np.zeros((SIZE, SIZE, 3), np.uint8)
    return cv2.circle(photo, point.astype(int).tolist(), 2, (255, 255, 255), cv2.FILLED)


def centre_of_dot(photo):
    return np.argwhere(photo[..., 0] > 127).mean(axis=0)[::-1]


def test_a_similarity_is_recovered_from_its_points():
    anticlockwise = cv2.getRotationMatrix2D((5, 9), 30, 1.5)
    fitted = fit_similarity(POINTS, transform_points(anticlockwise, POINTS))

    np.testing.assert_allclose(fitted, anticlockwise, atol=1e-9)
    assert scale_of(fitted) == pytest.approx(1.5)
    assert rotation_of(fitted) == pytest.approx(-30)


def test_two_photos_meet_at_the_given_share_of_the_way():
    moved = POINTS + np.array([8, -4])
    a, b, points = warp_between(dot_at(POINTS[2]), POINTS, dot_at(moved[2]), moved, share=0.25)

    np.testing.assert_allclose(points[2], [34, 31])
    np.testing.assert_allclose(centre_of_dot(a), [34, 31], atol=0.3)
    np.testing.assert_allclose(centre_of_dot(b), [34, 31], atol=0.3)


def test_a_thin_plate_spline_passes_through_its_points():
    shape = POINTS + np.random.default_rng(0).uniform(-2, 2, POINTS.shape)
    [sources] = thin_plate_sources(POINTS, shape[None], SIZE)

    columns, rows = POINTS.astype(int).T
    np.testing.assert_allclose(sources[rows, columns], shape, atol=0.2)
