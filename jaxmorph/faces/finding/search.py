"""Searches a photo for faces: at every size, and whichever way up the photo is.

1. Sweeps of rising resolution each try the photo's quarter turns, until one shows a likely face.
2. The best face says which way is up.
3. If a face that counts could have been too small for that sweep, one closer look counts them all.

An ordinary portrait ends at the first turn of the first sweep: one pass of the detector.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from jaxmorph.faces.finding import hog
from jaxmorph.faces.finding.hog import Detection
from jaxmorph.faces.finding.turning import level_square, turned, turning_transform
from jaxmorph.imaging.warp import rescale_points, resize, sides_of, transform_points

# Which faces count, as their least width over the largest one's.
EVERYONE = 0.0
FOREGROUND = 0.5
OWN_SIZE = 0.9

# The detector's scores.
SURE = 0.9  # most upright faces are above this
LIKELY = 0.5  # its answers to upside-down faces are below this
FAINT = 0.3  # enough for a further face in a photo whose way up is known

EVERY_WAY = (0, 1, 3, 2)  # quarter turns anticlockwise, the most usual first
TILTS = (0, -15, 15, -30, 30, -45, 45)  # degrees
LEAST_TILT = 30  # the landmark predictor copes with less
CLOSE_UP = 200  # the side of the square in which a tilt is tried; the face takes half of it
MOST_ENLARGEMENT = 2
WHOLE_OVER_PART = 1.5  # a box so many times as wide as another around it holds the whole face


class Sweep(NamedTuple):
    """One look at the photo, with its longer side resized to `side`."""

    side: int
    turns: tuple[int, ...] = EVERY_WAY
    least_score: float = 0.0  # more pixels give more false alarms
    margin: float = 0.0  # added all round, as a share of the side


PORTRAIT_SWEEP = Sweep(512)
FULL_FRAME_SWEEP = Sweep(192, least_score=LIKELY, margin=0.25)
CLOSER_SWEEPS = (
    Sweep(1536),
    Sweep(4608, least_score=LIKELY),
    Sweep(9216, turns=(0,), least_score=LIKELY),
)


class SweepCandidate(NamedTuple):
    """What one sweep shows with the photo one way up."""

    sweep: Sweep
    turns: int
    faces: list[Detection]  # best first, in the turned photo's pixels
    centre: np.ndarray  # of the best, in the photo as it was given

    @property
    def best(self) -> Detection:
        return self.faces[0]


class Sighting(NamedTuple):
    """The faces in a photo."""

    photo: np.ndarray  # the right way up
    turns: int  # the quarter turns anticlockwise that made it so
    faces: list[Detection]  # from left to right


def sweeps_for(photo: np.ndarray) -> list[Sweep]:
    """Returns the sweeps worth making, from the quickest to the slowest.

    The last sees faces of 37 px or, in a photo past 4608 px, of a 126th of its longer side.
    """
    finest_side = MOST_ENLARGEMENT * max(photo.shape[:2])
    sweeps = [PORTRAIT_SWEEP, FULL_FRAME_SWEEP]
    side_reached = PORTRAIT_SWEEP.side
    for sweep in CLOSER_SWEEPS:
        if side_reached < finest_side:
            side_reached = min(sweep.side, finest_side)
            sweeps.append(sweep._replace(side=side_reached))
    return sweeps


def search(
    photo: np.ndarray, sweeps: Sequence[Sweep], counted: float = FOREGROUND
) -> Sighting | None:
    """Finds the faces in an `[H, W, 3]` uint8 photo, or returns None if it has none.

    `counted` says which faces count: `EVERYONE`, the `FOREGROUND` or those of `OWN_SIZE`.
    """
    candidates: list[SweepCandidate] = []
    winner = None
    for sweep in sweeps:
        candidates += _look_each_way(photo, sweep)
        whole_faces = [each for each in candidates if not _is_part_of_a_face(each, candidates)]
        winner = max(whole_faces, key=lambda each: each.best.score, default=None)
        if winner is not None and winner.best.score >= LIKELY:
            break

    if winner is None:
        return None
    if winner.turns != 0 and winner.best.score < LIKELY:  # too little to turn a photo for
        return None

    # The first sweep that saw this face gives its box, whichever later one confirmed it.
    earliest = next(
        each
        for each in candidates
        if each.turns == winner.turns and each.best.is_same_face(winner.best)
    )
    upright = turned(photo, winner.turns)
    return Sighting(upright, winner.turns, _all_that_count(upright, earliest, counted))


def with_tilt(photo: np.ndarray, face: Detection) -> Detection:
    """Looks closely at a doubtful or leaning face, at several tilts, and keeps the best.

    A face that proves nearly level keeps its box.
    """
    if face.score >= SURE and not face.is_rolled:
        return face

    best = max(_detect_at_tilts(photo, face), key=lambda each: each.score, default=face)
    is_tilted = abs(best.tilt) >= LEAST_TILT and best.score > face.score
    return best if is_tilted else face


def _detect_at_tilts(photo: np.ndarray, face: Detection) -> Iterator[Detection]:
    reach = 1.5 * face.width
    origin = np.maximum(face.centre - reach, 0).astype(int)
    left, top = origin
    right, bottom = (face.centre + reach).astype(int)
    region = np.ascontiguousarray(photo[top:bottom, left:right])

    longer_side = round(max(region.shape[:2]) * CLOSE_UP / 2 / face.width)
    close_up = _resize_longer_side(region, longer_side)
    scale = sides_of(close_up) / sides_of(region)
    centre = rescale_points(face.centre - origin, scale)

    for tilt in TILTS:
        square, to_close_up = level_square(close_up, centre, tilt, CLOSE_UP)
        for seen in hog.detect(square):
            box = transform_points(to_close_up, seen.centre) + seen.box - seen.centre
            level = Detection(rescale_points(box, 1 / scale) + origin, seen.score, tilt=tilt)
            if not seen.is_rolled and face.is_same_face(level):
                yield level


def _look_each_way(photo: np.ndarray, sweep: Sweep) -> Iterator[SweepCandidate]:
    """Turns the photo until it shows a sure face."""
    resized = _resize_longer_side(photo, sweep.side)
    for turns in sweep.turns:
        view = np.rot90(photo, turns)  # not a copy
        faces = hog.detect_resized(turned(resized, turns), sides_of(view), sweep.margin)
        if not faces:
            continue

        best = with_tilt(view, faces[0])
        if best.score > sweep.least_score:
            to_given = cv2.invertAffineTransform(turning_transform(view.shape, turns))
            centre = transform_points(to_given, best.centre)
            yield SweepCandidate(sweep, turns, [best, *faces[1:]], centre)
        if best.score >= SURE:
            return


def _is_part_of_a_face(candidate: SweepCandidate, candidates: Sequence[SweepCandidate]) -> bool:
    """Seen the wrong way up, a face's mouth and nose can pass for a smaller face."""
    if candidate.best.score >= SURE:
        return False

    for other in candidates:
        is_larger = other.best.width > WHOLE_OVER_PART * candidate.best.width
        is_around = np.abs(other.centre - candidate.centre).max() < other.best.width / 2
        if other.turns != candidate.turns and is_larger and is_around:
            return True
    return False


def _all_that_count(
    photo: np.ndarray, candidate: SweepCandidate, counted: float
) -> list[Detection]:
    """Returns the faces that are wide enough to count, from left to right."""
    best, *others = candidate.faces
    faces = [best] + [face for face in others if face.score > candidate.sweep.least_score]
    credible_score = min(FAINT, best.score)
    least_width = counted * max(face.width for face in faces if face.score >= credible_score)

    # At this side, the detector just sees a face of the least width.
    needed_side = round(max(photo.shape[:2]) * hog.SMALLEST_BOX / max(least_width, 1))
    side = min(needed_side, max(sweep.side for sweep in sweeps_for(photo)))
    is_closer = side > 1.05 * candidate.sweep.side
    if is_closer:
        for face in hog.detect_resized(_resize_longer_side(photo, side), sides_of(photo)):
            if face.score > FAINT and not any(known.is_same_face(face) for known in faces):
                faces.append(face)

    wide_enough = [face for face in faces if face.width > least_width]
    return sorted(wide_enough, key=lambda face: face.centre[0])


def _resize_longer_side(photo: np.ndarray, longer_side: int) -> np.ndarray:
    sides = sides_of(photo)
    width, height = np.maximum(np.round(sides * longer_side / sides.max()), 1).astype(int)
    return resize(photo, width, height)
