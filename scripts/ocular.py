"""Measures the starter eye models on a data set with `eyes.json`, for docs/results.md.

    python scripts/ocular.py LONDON_FOLDER [--split test]

Both eyes of every photo are cut as the commands cut them, by dlib's landmarks.
"""

import argparse
from pathlib import Path

import numpy as np

from jaxmorph import backend
from jaxmorph.data.index.eye_labels import read_eye_labels
from jaxmorph.data.index.opening import open_dataset
from jaxmorph.evaluation.measures.quality import ssim
from jaxmorph.faces import eyes
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.imaging.warp import pixel_grid, transform_points, warp, warp_similarity
from jaxmorph.io.photos import read_photo
from jaxmorph.methods.iris import IrisSegmenter
from jaxmorph.methods.morph.ocular import DoomGanMorpher
from jaxmorph.metrics import ocular
from jaxmorph.weights.catalogue import open_model

LOBE_DEPTHS = (0.0, 0.15, 0.35)


def lobed(square: np.ndarray, landmarks: np.ndarray, depth: float) -> np.ndarray:
    """The iris with five lobes: not the kind of dent that the segmenter was trained on."""
    centre, rim = eyes.iris(landmarks)
    offsets = (pixel_grid(len(square)) - centre) @ [1, 1j]
    reach = np.exp(-np.square(np.abs(offsets) / np.linalg.norm(rim - centre, axis=1).mean() / 2))
    moved = offsets * (1 + depth * reach * np.cos(5 * np.angle(offsets)))
    return warp(square, centre + np.dstack([moved.real, moved.imag]))


def main(folder: Path, split: str) -> None:
    cohort, rows = open_dataset(folder), []
    names = [
        str(Path(row["path"]).relative_to(cohort.root))
        for person in cohort.people_in(split)
        for row in cohort.photos[person]
    ]
    morpher = DoomGanMorpher(open_model("starter", ("doomgan",)))
    segment = IrisSegmenter(open_model("starter", ("iris_segmenter",)))
    for name, labels in read_eye_labels(folder / "eyes.json", names).items():
        face = find_face(read_photo(folder / name), name)
        for side, points in zip(eyes.SIDES, labels, strict=True):
            small, large = (
                eyes.square_in_face(face.landmarks[eyes.FACE_CORNERS], side, size)
                for size in (128, ocular.SIDE)
            )
            eye = morpher.finder.located(warp_similarity(face.photo, small, 128), name)
            error = np.linalg.norm(
                eye.landmarks[: eyes.LABELLED] - transform_points(small, points), axis=1
            ).mean()
            square, marks = (
                warp_similarity(face.photo, large, ocular.SIDE),
                transform_points(large, points),
            )
            regularities = [
                ocular.iris_regularity(segment(lobed(square, marks, depth)))
                for depth in LOBE_DEPTHS
            ]
            rows.append([error, float(ssim(morpher(eye, eye, 0.5), eye.photo)), *regularities])
    error, likeness, *regularities = np.mean(rows, 0)
    print(
        f"{len(rows)} eyes at 128 px: landmark error {error:.2f} px, reconstruction SSIM {likeness:.3f}"
    )
    print(
        "IR with lobes of depth",
        *(f"{depth}: {value:.3f}" for depth, value in zip(LOBE_DEPTHS, regularities, strict=True)),
    )
    print(
        f"IR falls at the deepest on {np.mean([row[-1] < row[2] for row in rows]):.0%} of the eyes"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", default="test")
    options = parser.parse_args()
    backend.tune_process()
    main(options.folder, options.split)
