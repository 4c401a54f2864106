import numpy as np

from jaxmorph.faces import regions
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.faces.mirror import mirrored


def test_every_landmark_is_the_counterpart_of_its_counterpart():
    np.testing.assert_array_equal(regions.MIRRORED[regions.MIRRORED], np.arange(regions.LANDMARKS))


def test_a_mirrored_faces_landmarks_keep_their_meaning(synthetic_sitters):
    mirror = mirrored(find_face(synthetic_sitters["a"], ""))
    found = find_face(mirror.photo, "")

    errors = np.linalg.norm(mirror.landmarks - found.landmarks, axis=1)
    face_width = np.ptp(found.landmarks[:, 0])
    assert errors.max() < 0.1 * face_width
