"""A head's angles are recovered from its landmarks."""

import numpy as np
import pytest

from jaxmorph.faces.finding.pose import HEAD, pose_of


@pytest.mark.parametrize(
    ("yaw", "roll", "is_side_view"), [(0, 0, False), (15, -20, False), (-45, 10, True)]
)
def test_the_pose_of_a_turned_head(yaw, roll, is_side_view):
    x, y, z = np.array(list(HEAD.values())).T
    turned_x = x * np.cos(np.radians(yaw)) + z * np.sin(np.radians(yaw))
    seen = (turned_x + 1j * y) * np.exp(1j * np.radians(roll))
    landmarks = np.zeros((68, 2))
    landmarks[list(HEAD)] = 100 + 60 * np.column_stack([seen.real, seen.imag])

    pose = pose_of(landmarks)
    assert pose == pytest.approx((yaw, 0, roll), abs=1e-6)
    assert pose.is_side_view == is_side_view
