"""Searches a photo for faces with dlib's HOG detector: at every size, and whichever way up the photo is."""

import contextlib
import itertools
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from jaxmorph.imaging.warp import rescale_points, resize, transform_points
from jaxmorph.io import files

SMALLEST_BOX = 73  # what the detector sees, in the pixels that it is shown
# Which faces count, by their least width over the largest one's. Those under a half are in the background.
EVERYONE, FOREGROUND, OWN_SIZE = 0.0, 0.5, 0.9
# Detection scores. Most upright faces are above SURE, and the detector's answers to upside-down ones below LIKELY.
SURE, LIKELY, FAINT = 0.9, 0.5, 0.3
EVERY_WAY = (0, 1, 3, 2)
ROLLED_FILTERS = (3, 4)  # of the detector's five, those for a head that leans to either side
TILTS, LEAST_TILT = (0, -15, 15, -30, 30, -45, 45), 30  # the landmark predictor copes with less
CLOSE_UP = 200  # the side of the square in which a tilt is tried; the face takes half of it
TILE, TILE_OVERLAP = 2304, 320

_detectors = threading.local()


class Sweep(NamedTuple):
    """One look at the photo, with its longer side resized to `side`."""

    side: int
    turns: tuple[int, ...] = EVERY_WAY  # quarter turns, anticlockwise
    least_score: float = 0.0  # more pixels give more false alarms
    margin: float = 0.0  # added all round, as a share of the side, for a face that fills the frame


class Detection(NamedTuple):
    box: np.ndarray  # two corners, [2, 2], of the face as it would be without its tilt
    score: float
    is_rolled: bool = False
    tilt: float = 0.0  # degrees, clockwise

    @property
    def width(self) -> float:
        return float(self.box[1, 0] - self.box[0, 0])

    @property
    def centre(self) -> np.ndarray:
        return self.box.mean(0)

    def covers(self, other: "Detection") -> bool:
        return bool(np.abs(self.centre - other.centre).max() < max(self.width, other.width) / 2)


class Lead(NamedTuple):
    """What one sweep shows with the photo one way up."""

    sweep: Sweep
    turns: int
    found: list[Detection]  # best first
    centre: np.ndarray  # of the best, in the photo as it was given

    @property
    def face(self) -> Detection:
        return self.found[0]


class Sighting(NamedTuple):
    photo: np.ndarray  # the right way up
    turns: int
    faces: list[Detection]  # from left to right


def sweeps_for(photo: np.ndarray) -> list[Sweep]:
    """From the quickest to the slowest. The last sees faces of 37 px, or of a 126th of a photo past 4608 px."""
    finest = 2 * max(photo.shape[:2])
    sweeps = [Sweep(512), Sweep(192, margin=0.25, least_score=LIKELY)]
    for coarser, sweep in itertools.pairwise(
        [Sweep(512), Sweep(1536), Sweep(4608, least_score=LIKELY), Sweep(9216, (0,), LIKELY)]
    ):
        if finest > coarser.side:
            sweeps.append(sweep._replace(side=min(sweep.side, finest)))
    return sweeps


def search(
    photo: np.ndarray, sweeps: Sequence[Sweep], counted: float = FOREGROUND
) -> Sighting | None:
    """Stops at the first sweep that shows a likely face, so an ordinary portrait costs one pass of the detector."""
    leads: list[Lead] = []
    best = None
    for sweep in sweeps:
        leads += _each_way(photo, sweep)
        best = max(_whole(leads), key=lambda lead: lead.face.score, default=None)
        if best and best.face.score >= LIKELY:
            break
    if best is None or (best.turns and best.face.score < LIKELY):
        return None
    first = next(lead for lead in leads if lead.turns == best.turns and lead.face.covers(best.face))
    upright = turned(photo, best.turns)
    return Sighting(
        upright, best.turns, _with_the_others(upright, first.found, first.sweep, counted)
    )


def turned(photo: np.ndarray, turns: int) -> np.ndarray:
    return np.ascontiguousarray(np.rot90(photo, turns)) if turns else photo


def turning(turned_shape: tuple[int, ...], turns: int) -> np.ndarray:
    """The 2x3 transform by which `turned` came to a photo of that shape."""
    bottom, right = np.subtract(turned_shape[:2], 1)
    by_turns = [
        [1, 0, 0, 0, 1, 0],
        [0, 1, 0, -1, 0, bottom],
        [-1, 0, right, 0, -1, bottom],
        [0, -1, right, 1, 0, 0],
    ]
    return np.array(by_turns[turns], float).reshape(2, 3)


def levelling(centre: np.ndarray, tilt: float, scale: float, side: int) -> np.ndarray:
    """The transform to a `side` px square around `centre`, in which a face with that tilt is level."""
    transform = cv2.getRotationMatrix2D(tuple(map(float, centre)), tilt, scale)
    transform[:, 2] += (side - 1) / 2 - centre
    return transform


def cut_square(photo: np.ndarray, transform: np.ndarray, side: int) -> np.ndarray:
    """The border is repeated, since a mirrored one would hold a second face."""
    return cv2.warpAffine(
        photo, transform, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )


def _each_way(photo: np.ndarray, sweep: Sweep) -> Iterator[Lead]:
    """Turns the photo until it shows a sure face."""
    shown = _shown(photo, sweep.side)
    for turns in sweep.turns:
        view = np.rot90(photo, turns)
        found = _detect(turned(shown, turns), view.shape, sweep.margin)
        if not found:
            continue
        found[0] = levelled(view, found[0])
        back = cv2.invertAffineTransform(turning(view.shape, turns))
        if found[0].score > sweep.least_score:
            yield Lead(sweep, turns, found, transform_points(back, found[0].centre))
        if found[0].score >= SURE:
            return


def _whole(leads: Sequence[Lead]) -> Iterator[Lead]:
    """Seen the wrong way up, a face's mouth and nose can pass for a smaller face."""
    for lead in leads:
        rivals = (
            each
            for each in leads
            if each.turns != lead.turns and each.face.width > 1.5 * lead.face.width
        )
        is_part = any(
            np.abs(each.centre - lead.centre).max() < each.face.width / 2 for each in rivals
        )
        if lead.face.score >= SURE or not is_part:
            yield lead


def levelled(photo: np.ndarray, face: Detection) -> Detection:
    """A doubtful or leaning face is looked at closely, at several tilts. A nearly level one keeps its box."""
    if face.score >= SURE and not face.is_rolled:
        return face
    corner = np.maximum(face.centre - 1.5 * face.width, 0).astype(int)
    right, bottom = (face.centre + 1.5 * face.width).astype(int)
    region = np.ascontiguousarray(photo[corner[1] : bottom, corner[0] : right])
    shown = _shown(region, round(max(region.shape[:2]) * CLOSE_UP / 2 / face.width))
    scale = np.divide(shown.shape[1::-1], region.shape[1::-1])
    centre, tries = rescale_points(face.centre - corner, scale), []
    for tilt in TILTS:
        transform = levelling(centre, tilt, 1, CLOSE_UP)
        for seen in _run(cut_square(shown, transform, CLOSE_UP)):
            middle = transform_points(cv2.invertAffineTransform(transform), seen.centre)
            box = rescale_points(middle + seen.box - seen.centre, 1 / scale) + corner
            if not seen.is_rolled and face.covers(level := Detection(box, seen.score, False, tilt)):
                tries.append(level)
    best = max(tries, key=lambda each: each.score, default=face)
    return best if abs(best.tilt) >= LEAST_TILT and best.score > face.score else face


def _with_the_others(
    photo: np.ndarray, found: list[Detection], sweep: Sweep, counted: float
) -> list[Detection]:
    """Looks again, more closely, if a face that counts could have been too small to see."""
    found = [found[0], *(face for face in found[1:] if face.score > sweep.least_score)]
    largest = max(face.width for face in found if face.score >= min(FAINT, found[0].score))
    least_width, longer = counted * largest, max(photo.shape[:2])
    finest = max(each.side for each in sweeps_for(photo))
    side = min(round(longer * SMALLEST_BOX / max(least_width, 1)), finest)
    if side > 1.05 * sweep.side:
        for face in _detect(_shown(photo, side), photo.shape, 0):
            if face.score > FAINT and not any(known.covers(face) for known in found):
                found.append(face)
    return sorted(
        (face for face in found if face.width > least_width), key=lambda face: face.centre[0]
    )


def _shown(photo: np.ndarray, longer_side: int) -> np.ndarray:
    sides = np.array(photo.shape[1::-1])
    return resize(photo, *np.maximum(np.round(sides * longer_side / sides.max()), 1).astype(int))


def _detect(shown: np.ndarray, shape: tuple[int, ...], margin: float) -> list[Detection]:
    """Best first, in the pixels of the photo of that `shape`. Tiles bound the memory that a large one takes."""
    scale = np.array(shape[1::-1]) / np.array(shown.shape[1::-1])
    if border := round(margin * max(shown.shape[:2])):
        shown = cv2.copyMakeBorder(shown, border, border, border, border, cv2.BORDER_REPLICATE)
    starts = (
        range(0, max(length - TILE_OVERLAP, 1), TILE - TILE_OVERLAP) for length in shown.shape[:2]
    )
    found: list[Detection] = []
    for top, left in itertools.product(*starts):
        seen, corner = (
            _run(shown[top : top + TILE, left : left + TILE]),
            np.array([left, top]) - border,
        )
        moved = [face._replace(box=rescale_points(face.box + corner, scale)) for face in seen]
        found += [face for face in moved if not any(known.covers(face) for known in found)]
    return sorted(found, key=lambda face: -face.score)


def _run(picture: np.ndarray) -> list[Detection]:
    if not hasattr(_detectors, "hog"):  # a detector holds the image it is working on
        _detectors.hog = _new_detector()
    boxes, scores, filters = _detectors.hog.run(np.ascontiguousarray(picture), 0, 0.0)
    return [
        Detection(
            np.array([[box.left(), box.top()], [box.right(), box.bottom()]]),
            score,
            used in ROLLED_FILTERS,
        )
        for box, score, used in zip(boxes, scores, filters, strict=True)
    ]


def _new_detector() -> Any:
    """dlib takes half a second to unpack its own, and no time to read a saved one."""
    import dlib

    saved = files.cache_folder() / f"hog-{dlib.__version__}.svm"
    with contextlib.suppress(RuntimeError, MemoryError):  # absent or damaged, it is written again
        return dlib.fhog_object_detector(str(saved))
    detector = dlib.get_frontal_face_detector()
    with (
        contextlib.suppress(OSError, RuntimeError),
        files.staged(saved) as draft,
    ):  # a home folder may be read-only
        detector.save(str(draft))
    return detector
