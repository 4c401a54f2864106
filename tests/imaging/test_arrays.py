"""Photos that are given as arrays, and lists of photos."""

import numpy as np
import pytest

import jaxmorph
from jaxmorph import Failure, InputError, Photo
from jaxmorph.imaging.ranges import to_signed

PIXELS = np.random.default_rng(0).integers(0, 256, (20, 24, 3), np.uint8)
BLANK = np.zeros((64, 64, 3), np.uint8)


def test_signed_floats_and_bytes_are_the_same_photo():
    assert np.array_equal(Photo(to_signed(PIXELS)).read(), PIXELS)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (PIXELS / 255, "runs from 0 to 1"),
        (PIXELS * 1.0, "runs from 0 to 255"),
        (PIXELS * np.nan, "runs from nan"),
        (PIXELS.astype(np.int64), "has type int64"),
        (PIXELS.T, "has shape"),
        (PIXELS[..., 0], "has shape"),
    ],
)
def test_arrays_that_could_be_misread_are_refused(array, cause):
    with pytest.raises(InputError, match=cause):
        Photo(array).read()


def test_an_array_in_another_memory_order_is_the_same_photo(synthetic_sitters):
    photo = synthetic_sitters["a"]
    other = synthetic_sitters["b"]
    channels_first = np.ascontiguousarray(photo.transpose(2, 0, 1))

    result = jaxmorph.compare(channels_first.transpose(1, 2, 0), other, "dlib")
    assert result == jaxmorph.compare(photo, other, "dlib")


def test_a_list_gives_a_result_or_a_failure_for_each_photo(synthetic_sitters):
    photo = synthetic_sitters["a"]
    stranger = synthetic_sitters["b"]

    morphs = jaxmorph.morph([photo, BLANK, "absent.png", stranger], photo, size=128)
    assert [isinstance(each, Failure) for each in morphs] == [False, True, True, False]
    assert morphs[1] == Failure("first photo 1: no face found")
    assert "absent.png" in morphs[2].reason

    same, failed, different = jaxmorph.compare([morphs[0], morphs[1], stranger], photo, "dlib")
    assert same.match is True
    assert failed == morphs[1]
    assert different.match is False


def test_a_bad_photo_that_every_pair_needs_is_an_error(synthetic_sitters):
    with pytest.raises(InputError, match="no face found"):
        jaxmorph.morph([synthetic_sitters["a"], synthetic_sitters["b"]], BLANK)
