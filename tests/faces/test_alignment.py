"""FFHQ alignment, and the check of photos that are said to have it."""

import cv2
import numpy as np
import pytest
import skimage.data

from jaxmorph.faces.alignment import align, misalignment
from jaxmorph.faces.finding.landmarks import find_face, five_points
from jaxmorph.imaging.warp import resize, warp_similarity
from jaxmorph.io.photos import read_photo


def rotated(photo, centre, degrees):
    return cv2.warpAffine(photo, cv2.getRotationMatrix2D(centre, degrees, 1), photo.shape[:2])


def test_alignment_undoes_rotation_and_scale():
    photo = skimage.data.astronaut()
    moved = resize(rotated(photo, (225, 120), 12), 1100, 1100)
    expected = align(find_face(photo, ""), 128)
    aligned = align(find_face(moved, ""), 128)

    assert np.abs(aligned.landmarks - expected.landmarks).mean() < 1.5
    difference = aligned.photo.astype(int) - expected.photo
    assert np.abs(difference[32:96, 32:96]).mean() < 10

    by_its_transform = warp_similarity(photo, expected.transform, 128)
    assert np.array_equal(by_its_transform[32:96], expected.photo[32:96])


def test_alignment_puts_eyes_and_mouth_where_ffhq_does(london):
    paths = sorted(london.glob("*/*.jpg"))[::21]
    landmarks = [align(find_face(read_photo(path), ""), 256).landmarks for path in paths]
    left_eye, right_eye, _, mouth_left, mouth_right = five_points(np.mean(landmarks, 0) / 256)

    assert left_eye == pytest.approx((0.376, 0.474), abs=0.01)
    assert right_eye == pytest.approx((0.624, 0.475), abs=0.01)
    assert (mouth_left + mouth_right) / 2 == pytest.approx((0.501, 0.733), abs=0.01)


def test_misaligned_photos_are_told_from_aligned_ones(heads, scene):
    assert [misalignment(head) for head in heads] == ["", "", ""]

    head = heads[0]
    assert misalignment(np.zeros_like(head)) == "has no face"
    assert "upside down" in misalignment(head[::-1])
    assert "of the right size" in misalignment(scene(400, 400, (head, 256, 72, 72)))
    assert "off its place" in misalignment(np.roll(head, 30, axis=1))
    assert "leans" in misalignment(rotated(head, (128, 128), 18))
