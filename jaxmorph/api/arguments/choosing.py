"""Works out which photo of a command each `--face` and `--landmarks` is about."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jaxmorph.errors import InputError
from jaxmorph.faces.finding.choice import RULES, Choice, check_choice
from jaxmorph.faces.finding.landmarks import count_faces
from jaxmorph.imaging.arrays import Photo
from jaxmorph.io.photos import read_photo


class _Values(NamedTuple):
    """What one repeatable option was given."""

    by_photo: dict[Path, str]  # as `PHOTO=VALUE`
    bare: str  # without a photo's name; empty if there was none


def chosen_photos(
    paths: Sequence[Path], faces: Sequence[str], landmarks: Sequence[str]
) -> dict[Path, Photo]:
    """Each path as a `Photo` with its own face or landmarks.

    A bare `--landmarks` is for a command's only photo. A bare `--face` is for the photos that
    nothing else is said about.
    """
    paths = list(dict.fromkeys(paths))
    given_faces = _sort_values(paths, faces, "--face")
    given_landmarks = _sort_values(paths, landmarks, "--landmarks")

    landmark_files = dict(given_landmarks.by_photo)
    if given_landmarks.bare:
        if len(paths) > 1:
            raise InputError(
                f"--landmarks {given_landmarks.bare}: say which photo they are of, "
                f"as in {paths[0]}={given_landmarks.bare}"
            )
        landmark_files[paths[0]] = given_landmarks.bare

    choices = {path: _parse_face(text) for path, text in given_faces.by_photo.items()}
    if given_faces.bare:
        choice = _parse_face(given_faces.bare)
        others = [path for path in paths if path not in choices and path not in landmark_files]
        for path in _meant_by(choice, others):
            choices[path] = choice

    return {
        path: Photo(path, face=choices.get(path), landmarks=landmark_files.get(path))
        for path in paths
    }


def _sort_values(paths: Sequence[Path], texts: Sequence[str], option: str) -> _Values:
    by_photo: dict[Path, str] = {}
    bare = ""
    for text in texts:
        path, value = _split(text, paths)
        if path is None and "=" in text and not Path(text).exists():
            raise InputError(f"{option} {text}: names none of the photos")
        if path in by_photo or (path is None and bare):
            raise InputError(
                f"{option} {text}: is a second one for the same photo; give each as PHOTO=VALUE"
            )

        if path is None:
            bare = value
        else:
            by_photo[path] = value
    return _Values(by_photo, bare)


def _split(text: str, paths: Sequence[Path]) -> tuple[Path | None, str]:
    """The photo and the value of `PHOTO=VALUE`. File names may hold `=`, so each one is tried."""
    known = {os.path.abspath(path): path for path in paths}
    for position, character in enumerate(text):
        if character != "=":
            continue
        name = os.path.abspath(text[:position])
        if name in known:
            return known[name], text[position + 1 :]
    return None, text


def _parse_face(text: str) -> Choice:
    if text.isdecimal():
        return check_choice(int(text))
    return check_choice(text.lower())


def _meant_by(choice: Choice, paths: list[Path]) -> list[Path]:
    """A rule suits any photo, but `--face 2` is meant for those that show several faces."""
    if choice in RULES or len(paths) < 2:
        return paths
    group_photos = [path for path in paths if _shows_several_faces(path)]
    if group_photos:
        return group_photos
    return paths


def _shows_several_faces(path: Path) -> bool:
    try:
        return count_faces(read_photo(path)) > 1
    except InputError:  # it is reported when the photo is used
        return False
