"""Synthetic heads, and scenes to find them in."""

import numpy as np
import pytest

from jaxmorph.imaging.warp import resize
from jaxmorph.io.photos import read_photo


@pytest.fixture(scope="session")
def heads(people):
    """Three aligned faces of 256 px."""
    paths = [people / f"{index:03}/face{index}.png" for index in range(3)]
    return [resize(read_photo(path), 256, 256) for path in paths]


@pytest.fixture(scope="session")
def scene():
    """Pastes heads on a grey wall. Each is given with its side, its left and its top."""

    def scene(width, height, *placed_heads):
        wall = np.full((height, width, 3), 200, np.uint8)
        for head, side, left, top in placed_heads:
            wall[top : top + side, left : left + side] = resize(head, side, side)
        return wall

    return scene
