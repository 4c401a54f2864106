"""A blend is a new person, whose landmarks are known."""

import numpy as np

from jaxmorph.data.augmentation.blending import blend
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face, find_face
from jaxmorph.io.photos import read_photo


def aligned_face(path):
    aligned = align(find_face(read_photo(path), str(path)), 128)
    return Face.prepared(aligned.photo, aligned.landmarks)


def test_a_blend_is_a_new_face_with_known_landmarks(people):
    donors = [aligned_face(path) for path in sorted(people.glob("*/*.png"))[:6]]
    new = blend(donors, np.random.default_rng(1))

    for donor in donors:
        assert np.abs(new.photo - donor.photo.astype(int)).mean() > 3
    assert np.abs(find_face(new.photo, "blend").landmarks - new.landmarks).mean() < 1.5


def test_a_blend_of_one_photo_with_itself_changes_only_its_gamma(people):
    face = aligned_face(people / "000/face0.png")
    new = blend([face] * 6, np.random.default_rng(0))

    assert np.corrcoef(new.photo.ravel(), face.photo.ravel())[0, 1] > 0.999
