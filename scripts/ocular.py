"""Measures the starter eye models on a data set with `eyes.json`, for docs/results.md.

    python scripts/ocular.py LONDON_FOLDER [--split test]

Both eyes of every photo are cut as the commands cut them, by dlib's landmarks.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxmorph import backend
from jaxmorph.data.index.eye_labels import read_eye_labels
from jaxmorph.data.index.opening import open_dataset
from jaxmorph.evaluation.measures.quality import ssim
from jaxmorph.faces import eyes
from jaxmorph.faces.finding.landmarks import Face, find_face
from jaxmorph.imaging.warp import pixel_grid, transform_points, warp, warp_similarity
from jaxmorph.io.photos import read_photo
from jaxmorph.methods.iris import IrisSegmenter
from jaxmorph.methods.morph.ocular import DoomGanMorpher
from jaxmorph.metrics import ocular
from jaxmorph.weights.catalogue import open_model

SIDE = 128  # of the starter DOOMGAN's eyes
LOBES = 5
LOBE_DEPTHS = (0.0, 0.15, 0.35)


class Measurement(NamedTuple):
    """The figures of one eye."""

    landmark_error: float  # in pixels
    reconstruction_ssim: float
    regularities: list[float]  # IR at each of `LOBE_DEPTHS`


def cut_eye(face: Face, side: str, labels: np.ndarray, size: int) -> eyes.Eye:
    """The eye's square, with its `labels`, `[19, 2]`, moved from the photo into the square."""
    transform = eyes.square_in_face(face.landmarks[eyes.FACE_CORNERS], side, size)
    square = warp_similarity(face.photo, transform, size)
    return eyes.Eye(square, transform_points(transform, labels))


def with_lobes(eye: eyes.Eye, depth: float) -> np.ndarray:
    """The eye with a five-lobed iris, which is not a kind of dent that the segmenter has seen."""
    centre, rim = eyes.iris(eye.landmarks)
    radius = np.linalg.norm(rim - centre, axis=1).mean()

    offsets = pixel_grid(len(eye.photo)) - centre  # `[S, S, 2]`
    angles = np.arctan2(offsets[..., 1], offsets[..., 0])
    fading = np.exp(-np.square(np.linalg.norm(offsets, axis=-1) / (2 * radius)))
    stretch = 1 + depth * fading * np.cos(LOBES * angles)
    return warp(eye.photo, centre + offsets * stretch[..., None])


def measure_eye(
    face: Face, side: str, labels: np.ndarray, morpher: DoomGanMorpher, segmenter: IrisSegmenter
) -> Measurement:
    labelled = cut_eye(face, side, labels, SIDE)
    located = morpher.finder.located(labelled.photo, f"a {side} eye")
    errors = np.linalg.norm(located.landmarks[: eyes.LABELLED] - labelled.landmarks, axis=1)
    reconstruction = morpher(located, located, 0.5)

    large = cut_eye(face, side, labels, ocular.SIDE)
    masks = [segmenter(with_lobes(large, depth)) for depth in LOBE_DEPTHS]
    return Measurement(
        landmark_error=errors.mean(),
        reconstruction_ssim=float(ssim(reconstruction, located.photo)),
        regularities=[ocular.iris_regularity(mask) for mask in masks],
    )


def measure_split(folder: Path, split: str) -> list[Measurement]:
    dataset = open_dataset(folder)
    names = []
    for person in dataset.people_in(split):
        names += [str(Path(path).relative_to(dataset.root)) for path in dataset.paths_of(person)]

    morpher = DoomGanMorpher(open_model("starter", ("doomgan",)))
    segmenter = IrisSegmenter(open_model("starter", ("iris_segmenter",)))
    measurements = []
    for name, both_eyes in read_eye_labels(folder / "eyes.json", names).items():
        face = find_face(read_photo(folder / name), name)
        for side, labels in zip(eyes.SIDES, both_eyes, strict=True):
            measurements.append(measure_eye(face, side, labels, morpher, segmenter))
    return measurements


def show(measurements: list[Measurement]) -> None:
    error = np.mean([each.landmark_error for each in measurements])
    likeness = np.mean([each.reconstruction_ssim for each in measurements])
    print(f"{len(measurements)} eyes at {SIDE} px")
    print(f"Landmark error {error:.2f} px, reconstruction SSIM {likeness:.3f}")

    regularities = np.array([each.regularities for each in measurements])  # `[eyes, depths]`
    for depth, mean in zip(LOBE_DEPTHS, regularities.mean(axis=0), strict=True):
        print(f"IR with lobes of depth {depth}: {mean:.3f}")
    falls = regularities[:, -1] < regularities[:, 0]
    print(f"IR falls at the deepest on {falls.mean():.0%} of the eyes")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", default="test")
    options = parser.parse_args()

    backend.tune_process()
    show(measure_split(options.folder, options.split))


if __name__ == "__main__":
    main()
