"""Data sets of people who do not exist, for tests that need only a face or an eye.

The starter generator draws the faces, and the eyes are labelled by the starter landmark model.
"""

import json
import tempfile
from pathlib import Path

import numpy as np

from jaxmorph.data.preparation.synthetic import draw_people
from jaxmorph.faces import eyes
from jaxmorph.faces.eye_finder import EyeFinder
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.imaging.warp import transform_points, warp_similarity
from jaxmorph.io.photos import read_photo, write_photo
from jaxmorph.io.tables.named import read_table, write_table
from jaxmorph.weights.catalogue import open_model

SIZE = 128
PHOTOS_EACH = 3
SPLITS = ["train"] * 6 + ["validation"] * 2 + ["test"] * 4  # one for each person


def draw_faces(folder: Path) -> None:
    """Writes `SUBJECT/SUBJECT_SHOT.png` and `images.csv`."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        generator = open_model("starter", ("stylegan2",))
        draw_people(generator, len(SPLITS), SIZE, Path(scratch), PHOTOS_EACH)

        for person, split in enumerate(SPLITS):
            subject = f"{person:03}"
            (folder / subject).mkdir()
            for shot in range(PHOTOS_EACH):
                drawn = Path(scratch) / "images" / f"{person:06}-{shot}.png"
                path = f"{subject}/{subject}_{shot}.png"
                (folder / path).write_bytes(drawn.read_bytes())
                rows.append({"path": path, "subject": subject, "split": split})
    write_table(folder / "images.csv", rows)


def label_faces(faces: Path, folder: Path) -> None:
    """Copies the faces, and adds `eyes.json` with the 19 landmarks of both eyes of each."""
    finder = EyeFinder(open_model("starter", ("ocular_landmarks",)).part("landmarks"))
    rows = list(read_table(faces / "images.csv", ["path"]))
    labels = {}
    for row in rows:
        path = row["path"]
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_bytes((faces / path).read_bytes())

        face = find_face(read_photo(faces / path), path)
        labels[path] = {}
        for side in eyes.SIDES:
            to_square = eyes.square_in_face(face.landmarks[eyes.FACE_CORNERS], side, SIZE)
            to_face = np.linalg.inv(np.vstack([to_square, [0, 0, 1]]))[:2]
            square = warp_similarity(face.photo, to_square, SIZE)
            points = finder.landmarks(square)[: eyes.LABELLED]
            labels[path][f"image_{side}"] = transform_points(to_face, points).tolist()

    write_table(folder / "images.csv", rows)
    (folder / "eyes.json").write_text(json.dumps(labels))


def cut_eyes(labelled: Path, folder: Path) -> None:
    """Writes `SUBJECT/SUBJECT_SHOT_SIDE.png`, `images.csv`, and `eyes.json` in DOOMGAN's form."""
    face_labels = json.loads((labelled / "eyes.json").read_text())
    rows = []
    labels = {}
    for row in read_table(labelled / "images.csv", ["path"]):
        photo = read_photo(labelled / row["path"])
        both = np.array([face_labels[row["path"]][f"image_{side}"] for side in eyes.SIDES])
        lid_corners = both[:, [0, 7]]

        for side, points in zip(eyes.SIDES, both, strict=True):
            path = row["path"].replace(".png", f"_{side}.png")
            to_square = eyes.square_in_face(lid_corners, side, SIZE)
            square = warp_similarity(photo, to_square, SIZE)
            write_photo(folder / path, square, {"description": "Synthetic eye"})

            in_square = transform_points(to_square, points)
            labels[path] = {
                "Eye_landmarks": in_square[eyes.GROUPS["eye"]].tolist(),
                "Iris_landmarks": in_square[eyes.GROUPS["iris"]].tolist(),
                "Iris_center": in_square[eyes.GROUPS["center"]].tolist(),
            }
            rows.append(row | {"path": path, "side": side})

    write_table(folder / "images.csv", rows)
    (folder / "eyes.json").write_text(json.dumps(labels))
