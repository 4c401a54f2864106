"""Gives each photo of a command its share of `--face` and `--landmarks`."""

import os
from collections.abc import Sequence
from pathlib import Path

from jaxmorph.errors import InputError
from jaxmorph.faces.finding.landmarks import RULES, Choice, check_choice, count_faces
from jaxmorph.imaging.arrays import Photo
from jaxmorph.io.photos import read_photo


def chosen_photos(
    paths: Sequence[Path], faces: Sequence[str], landmarks: Sequence[str]
) -> dict[Path, Photo]:
    """Each option is `PHOTO=VALUE`, or a bare value. A bare `--face` is for the photos that show several faces."""
    paths = list(dict.fromkeys(paths))
    own_faces, any_face = _by_photo(paths, faces, "--face")
    own_points, any_points = _by_photo(paths, landmarks, "--landmarks")
    if any_points and len(paths) > 1:
        raise InputError(
            f"--landmarks {any_points}: say which photo they are of, as in {paths[0]}={any_points}"
        )
    if any_points:
        own_points[paths[0]] = any_points
    choices = {path: _parse(text) for path, text in own_faces.items()}
    if any_face:
        free = [path for path in paths if path not in own_faces and path not in own_points]
        choice = _parse(any_face)
        choices |= dict.fromkeys(free if choice in RULES else _groups(free) or free, choice)
    return {
        path: Photo(path, face=choices.get(path), landmarks=own_points.get(path)) for path in paths
    }


def _by_photo(
    paths: Sequence[Path], texts: Sequence[str], option: str
) -> tuple[dict[Path, str], str]:
    """The values that name their photo, and the one that does not."""
    known, named, bare = {os.path.abspath(path): path for path in paths}, dict[Path, str](), ""
    for text in texts:
        splits = ((text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == "=")
        path, value = next(
            (
                (known[os.path.abspath(name)], rest)
                for name, rest in splits
                if os.path.abspath(name) in known
            ),
            (None, text),
        )
        if path is None and "=" in text and not Path(text).exists():
            raise InputError(f"{option} {text}: names none of the photos")
        if path in named or (path is None and bare):
            raise InputError(
                f"{option} {text}: is a second one for the same photo; give each as PHOTO=VALUE"
            )
        if path is None:
            bare = value
        else:
            named[path] = value
    return named, bare


def _parse(text: str) -> Choice:
    return check_choice(int(text) if text.isdecimal() else text.lower())


def _groups(paths: Sequence[Path]) -> list[Path]:
    def is_group(path: Path) -> bool:
        try:
            return count_faces(read_photo(path)) > 1
        except InputError:  # reported when the photo is used
            return False

    return list(filter(is_group, paths)) if len(paths) > 1 else []
