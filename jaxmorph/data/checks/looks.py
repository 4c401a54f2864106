"""What the audit of a data set needs to know of each photo."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.faces.finding.pose import pose_of
from jaxmorph.imaging.warp import resize
from jaxmorph.io.photos import read_notes, read_photo
from jaxmorph.io.threads import in_threads
from jaxmorph.methods.matchers import open_matcher
from jaxmorph.methods.subjects import find_subject

SIDE, MARGIN, MOST_STRETCH = 64, 6, 0.15
# On the London and Caltech sets, two photos of one person reach 0.972. Most copies that were compressed, halved,
# cropped, brightened or made grey pass 0.99.
COPY_CORRELATION = 0.985
SYNTHETIC = "Synthetic face"
PHOTO_MARKS = (
    "Aligned face photo",
    "Eye, cut from",
    SYNTHETIC,
)  # any other mark of jaxmorph's is on a made picture


class Certainty(NamedTuple):
    """Distances between a matcher's embeddings that leave no fair doubt. docs/data.md says how often they err."""

    one_person: float
    crowd: float  # for the median among four photos or more
    two_people: float
    is_cosine: bool  # if so, they are between embeddings of length 1


# Best first. SFace's are the cosines 0.7, 0.35 and 0.25.
CERTAINTIES = {
    "sface": Certainty(0.6**0.5, 1.3**0.5, 1.5**0.5, True),
    "dlib": Certainty(0.34, 0.62, 0.7, False),
}


@dataclasses.dataclass
class Look:
    mark: str  # the description that jaxmorph gave the file, if it wrote it
    is_side_view: bool
    thumbnail: np.ndarray  # grey, `[SIDE, SIDE]`
    embedding: np.ndarray | None

    @property
    def is_generated(self) -> bool:
        return bool(self.mark) and not self.mark.startswith(PHOTO_MARKS)

    def is_copy_of(self, other: "Look") -> bool:
        if np.array_equal(self.thumbnail, other.thumbnail):
            return True
        if self.mark.startswith(SYNTHETIC) and other.mark.startswith(
            SYNTHETIC
        ):  # their sittings differ as little
            return False
        return any(
            _same_detail(self.thumbnail, each)
            for each in (other.thumbnail, other.thumbnail[:, ::-1])
        )


class Auditor(NamedTuple):
    look: Callable[[Sequence[str]], list[Look | str]]  # for each path a look, or why there is none
    certainty: Certainty | None  # None for eyes, which no matcher here tells apart well enough


def _same_detail(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether two thumbnails agree in their fine detail, once they are laid over each other."""
    inner, start = (
        _detail(a)[MARGIN:-MARGIN, MARGIN:-MARGIN],
        np.array([[1, 0, MARGIN], [0, 1, MARGIN]], np.float32),
    )
    steps = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-4
    try:
        correlation, warp = cv2.findTransformECC(
            inner, _detail(b), start.copy(), cv2.MOTION_AFFINE, steps, None, 1
        )  # type: ignore[call-overload]
    except cv2.error:  # they are too unlike to be laid over each other
        return False
    # A fit that has run away compares a few pixels, which may agree by chance.
    is_near = np.all(np.abs(warp - start) < [MOST_STRETCH, MOST_STRETCH, MARGIN])
    return bool(is_near and correlation > COPY_CORRELATION)


def _detail(thumbnail: np.ndarray) -> np.ndarray:
    grey = thumbnail.astype(np.float32)
    return cv2.GaussianBlur(grey, (0, 0), 0.7) - cv2.GaussianBlur(grey, (0, 0), 1.6)


def mark_of(path: str) -> str:
    return str(read_notes(Path(path)).get("description", ""))


def view_of(found: Face | np.ndarray) -> tuple[bool, np.ndarray]:
    """Whether a face or eye is seen from the side, and its thumbnail."""
    if not isinstance(found, Face):
        return False, cv2.cvtColor(resize(found, SIDE, SIDE), cv2.COLOR_RGB2GRAY)
    middle = align(found, 96).photo[20 : 20 + SIDE, 16 : 16 + SIDE]
    return pose_of(found.landmarks).is_side_view, cv2.cvtColor(middle, cv2.COLOR_RGB2GRAY)


def plain_auditor(eye: str = "", read: Callable[[str], Face] | None = None) -> Auditor:
    """By dlib's matcher, keeping nothing. `read` finds the face in a file that knows where it is."""
    matcher = None if eye else open_matcher("dlib").method

    def look(path: str) -> Look | str:
        try:
            found = read(path) if read else find_subject(read_photo(path), path, eye)
        except InputError as error:
            return str(error)
        return Look(mark_of(path), *view_of(found), matcher.embed(found) if matcher else None)

    return Auditor(
        lambda paths: in_threads(look, paths, "Checking photos"),
        None if eye else CERTAINTIES["dlib"],
    )
