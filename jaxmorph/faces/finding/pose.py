"""Which way a head points, roughly, from its landmarks."""

from typing import NamedTuple

import numpy as np

SIDE_VIEW = 25.0  # degrees of yaw
# An average head, roughly, in distances between the eyes: x to the right, y down, z towards the camera.
HEAD = {
    36: (-0.71, 0.0, -0.12),
    39: (-0.28, 0.02, 0.0),
    42: (0.28, 0.02, 0.0),
    45: (0.71, 0.0, -0.12),
    27: (0.0, -0.03, 0.2),
    30: (0.0, 0.57, 0.52),
    33: (0.0, 0.75, 0.28),
    48: (-0.43, 1.08, 0.03),
    54: (0.43, 1.08, 0.03),
    0: (-1.15, 0.05, -0.9),
    16: (1.15, 0.05, -0.9),
}


class Pose(NamedTuple):
    """In degrees. Where they are positive, the nose points to the photo's right, or down; the head leans clockwise."""

    yaw: float
    pitch: float
    roll: float

    @property
    def is_side_view(self) -> bool:
        return abs(self.yaw) > SIDE_VIEW


def pose_of(landmarks: np.ndarray) -> Pose:
    """Fits a distant camera's view of `HEAD` to the 68 landmarks."""
    head, seen = np.array(list(HEAD.values())), landmarks[list(HEAD)]
    camera = np.linalg.lstsq(head - head.mean(0), seen - seen.mean(0))[0].T
    left, _, right = np.linalg.svd(camera, full_matrices=False)
    across, _, ahead = (left @ right).T  # where the head's own axes point in the photo
    roll = np.arctan2(across[1], across[0])
    nose = (ahead @ [1, 1j]) * np.exp(-1j * roll)
    yaw, pitch = np.arcsin(np.clip([nose.real, nose.imag], -1, 1))
    return Pose(*np.degrees([yaw, pitch, roll]).tolist())
