"""Small score files."""

import itertools

import pytest


@pytest.fixture
def file(tmp_path):
    """Writes text to a new file, and returns its path."""
    numbers = itertools.count()

    def file(text, name=None):
        path = tmp_path / (name or f"{next(numbers)}.csv")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    return file


@pytest.fixture
def attack_distances():
    """The text of a `map` file. At a threshold of 0.5, one of its three morphs passes."""
    return "m1\tann\t0.3\nm1\tbo\t0.4\nm2\tann\t0.3\nm2\tcy\t0.7\nm3\tbo\t0.8\nm3\tcy\t0.2\n"
