"""Which way a head points, roughly, from its landmarks."""

from typing import NamedTuple

import numpy as np

from jaxmorph.imaging.warp import as_complex

SIDE_VIEW = 25.0  # degrees of yaw
# Some landmarks of an average head, in distances between the eyes. x points to the right, y down,
# and z to the camera.
HEAD = {
    # The eyes' corners
    36: (-0.71, 0.0, -0.12),
    39: (-0.28, 0.02, 0.0),
    42: (0.28, 0.02, 0.0),
    45: (0.71, 0.0, -0.12),
    # The nose's root, tip and base
    27: (0.0, -0.03, 0.2),
    30: (0.0, 0.57, 0.52),
    33: (0.0, 0.75, 0.28),
    # The mouth's corners
    48: (-0.43, 1.08, 0.03),
    54: (0.43, 1.08, 0.03),
    # The jaw's ends, by the ears
    0: (-1.15, 0.05, -0.9),
    16: (1.15, 0.05, -0.9),
}


class Pose(NamedTuple):
    """A head's angles, in degrees."""

    yaw: float  # positive if the nose points to the photo's right
    pitch: float  # positive if it points down
    roll: float  # positive if the head leans clockwise

    @property
    def is_side_view(self) -> bool:
        return abs(self.yaw) > SIDE_VIEW


def pose_of(landmarks: np.ndarray) -> Pose:
    """Fits a distant camera's view of `HEAD` to the `[68, 2]` landmarks."""
    head = np.array(list(HEAD.values()))
    seen = landmarks[list(HEAD)]
    camera = np.linalg.lstsq(head - head.mean(axis=0), seen - seen.mean(axis=0))[0].T  # [2, 3]

    # The nearest matrix with orthonormal rows is the first two rows of the head's rotation.
    u, _, v_transposed = np.linalg.svd(camera, full_matrices=False)
    rotation = u @ v_transposed
    # Its columns say where the head's own axes point in the photo.
    across, _, forward = as_complex(rotation.T)

    roll = np.angle(across)
    nose = forward * np.exp(-1j * roll)  # as it would point if the head did not lean
    yaw = np.arcsin(np.clip(nose.real, -1, 1))
    pitch = np.arcsin(np.clip(nose.imag, -1, 1))
    return Pose(float(np.degrees(yaw)), float(np.degrees(pitch)), float(np.degrees(roll)))
