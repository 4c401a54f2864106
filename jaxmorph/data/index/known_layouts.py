"""Reads who is in a picture from the folder and file names of the published data sets.

Similar names mean different things (`001_03` is a photo and `001_030` a morph), so each data set
has its own rule. A rule is a pattern for the end of a path without its suffix, and a function from
the pattern's groups to columns of the picture's row.

A morph's row has a `morph_method`, and its contributors in `subject_a` and `subject_b`. Where the
name gives the stems of their photos, those are `source_a` and `source_b`. The row of a picture
that is nobody's photo has the cause in `left_out`.
"""

import collections
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxmorph.data.index import rules
from jaxmorph.data.index.splits import SPLITS
from jaxmorph.errors import InputError
from jaxmorph.io.tables.named import Row

LEFT_OUT = "left_out"
SIDE_VIEW = {"view": "side"}
EYE_SIDES = {"l": "left", "r": "right"}

LONDON_FRONTAL_SHOTS = {"03": "neutral", "08": "smiling"}
LONDON_LAST_NEUTRAL_SHOT = 5
SMDD_SPLITS = {"t": "train", "e": "test"}
FEI_FRONTAL_SHOTS = {"11": "neutral", "12": "smiling", "a": "neutral", "b": "smiling"}
FEI_SWEEP = range(1, 11)  # the shots from profile to profile
FERET_FRONTAL_POSES = ("fa", "fb", "ba", "bj", "bk")
FFHQ_NAME = r"(\d\d)000/(\1\d{3})"
FFHQ_FIRST_TEST_PHOTO = 60_000
CELEBA_LAST_TRAINING_PHOTO = 162_770
CELEBA_LAST_VALIDATION_PHOTO = 182_637
CELEBA_MAPPING = "CelebA-HQ-to-CelebA-mapping.txt"
CELEBA_PEOPLE = "identity_CelebA.txt"
UFPR_LISTS = "experimentalProtocol/open_world_valopen"

MORPH_FOLDER = re.compile(r"(?i)(?:.*/)?(?:morph(?:s|ed)?(?:[_-][^/]+)?|morphs/[^/]+)/[^/]+")
MASK_FOLDER = re.compile(r"(?i)(?:.*/)?(?:[^/]*-mask-anno/.+|masks/[^/]+)")
# The top folder, or one whose name says that it pools many people's photos.
POOL_FOLDER = re.compile(
    r"(?i)|(?:.*/)?(?:raw|bona.?fide\w*|genuine|real|(?:original|frontal)?images\w*)"
)
# A photo's name within a morph's name. The groups are the photo's stem and its person.
SOURCE_NAME = (
    r"((\d{3}(?=_)|\d{5})(?:"
    r"_\d{2}"  # FRLL
    r"|_\d{6}_[a-z]{2}(?:_[a-z])?"  # colour FERET
    r"|[a-z]{2}\d{3}[a-z]?_\d{6}"  # grey FERET
    r"|d\d+"  # FRGC
    r"))(?:\.[a-z]{3})?"
)


class LayoutRule(NamedTuple):
    pattern: re.Pattern[str]
    columns: Callable[..., Row]


def _rule(ending: str, columns: Callable[..., Row]) -> LayoutRule:
    # The leading folders are matched lazily, so that a rule's optional folder gets the last one.
    return LayoutRule(re.compile(f"(?:.*?/)??{ending}", re.IGNORECASE), columns)


# Morphs.


def _morph(method: str, a: str, b: str, source_a: str = "", source_b: str = "") -> Row:
    return {
        "morph_method": method.lower(),
        "subject_a": a,
        "subject_b": b,
        "source_a": source_a,
        "source_b": source_b,
    }


def _morph_of_two_photos(folder: str | None, source_a: str, a: str, source_b: str, b: str) -> Row:
    if a == b:
        return {}
    method = re.sub(r"(?i)^morphs?_", "", folder or "given")
    return _morph(method, a, b, source_a, source_b)


def _amsl_morph(source_a: str, a: str, source_b: str, b: str) -> Row:
    return _morph("amsl", a, b, source_a, source_b) | {"factor": "0.5"}


def _smdd_morph(split: str, source_a: str, source_b: str) -> Row:
    row = _morph("smdd", f"{split}-{source_a}", f"{split}-{source_b}", source_a, source_b)
    return row | {"split": SMDD_SPLITS[split.lower()]}


def _fei_morph(source_a: str, a: str, source_b: str, b: str, method: str, blend: str) -> Row:
    return _morph(method, a, b, source_a, source_b) | {"blend": blend}


# Faces.


def _london_in_folder(expression: str, view: str | None, person: str) -> Row:
    row = {"subject": person, "expression": expression.lower()}
    if view and re.search("(?i)left|right", view):
        return row | SIDE_VIEW
    return row


def _london(person: str, shot: str) -> Row:
    expression = "neutral" if int(shot) <= LONDON_LAST_NEUTRAL_SHOT else "smiling"
    row = {"subject": person, "expression": expression}
    return row if shot in LONDON_FRONTAL_SHOTS else row | SIDE_VIEW


def _smdd(split: str, name: str) -> Row:
    return {"subject": f"{split}-{name}", "split": SMDD_SPLITS[split.lower()]}


def _fei(person: str, shot: str) -> Row:
    row = {"subject": person}
    if shot.lower() in FEI_FRONTAL_SHOTS:
        return row | {"expression": FEI_FRONTAL_SHOTS[shot.lower()]}
    return row | SIDE_VIEW if int(shot) in FEI_SWEEP else row


def _feret(person: str, pose: str) -> Row:
    row = {"subject": person}
    if pose.lower() == "fa":
        return row | {"expression": "neutral"}
    return row if pose.lower() in FERET_FRONTAL_POSES else row | SIDE_VIEW


def _frgc(person: str) -> Row:
    return {"subject": person}


def _ffhq(_thousands: str, number: str) -> Row:
    return {"subject": number, "split": "train" if int(number) < FFHQ_FIRST_TEST_PHOTO else "test"}


# Eyes.


def _visob(side: str, person: str) -> Row:
    return {"subject": person, "side": side.lower()}


def _eye_by_letter(person: str, side: str) -> Row:
    return {"subject": person, "side": EYE_SIDES[side.lower()]}


def _ubipr(number: str) -> Row:
    """Classes 2k - 1 and 2k are the left and the right eye of person k."""
    is_left = int(number) % 2 == 1
    return {"subject": str((int(number) + 1) // 2), "side": "left" if is_left else "right"}


FEI_MORPH = r"M_((\d+)-\d+)_((\d+)-\d+)_(C\d+)_B(\d+)_\w+"

# FRLL, and the copies of it in FRLL-Morphs and AMSL
LONDON_RULE = _rule(
    r"(?:londondb_genuine_)?(neutral|smiling)(_[\w-]+)?/(\d{3})_\d{2}(?:_\w+)?", _london_in_folder
)
# These have been the same in every release.
STABLE_RULES = (
    _rule(r"londondb_morph_[^/]+/((\d{3})_\d{2})_((\d{3})_\d{2})_alpha[^/]+", _amsl_morph),
    # SYN-MAD 2022's bona fide photos
    _rule(r"BonaFide/(\d{3})_(03|08)", _london),
    _rule(r"m15k_([te])/morphed_(img\d+)_(img\d+)", _smdd_morph),
    _rule(r"os25k_(?:bf|m)_([te])/(img\d+)", _smdd),
    _rule(FEI_MORPH, _fei_morph),
    _rule(FFHQ_NAME, _ffhq),
    # VISOB as it comes, and as DOOMGAN names it
    _rule(r"(?:enrollment|verification)_(left|right)_eye/(\d+)/[^/]+", _visob),
    _rule(r"(\d{4})_([lr])_\d+", _eye_by_letter),
    _rule(r"C(\d+)_S\d+_I\d+", _ubipr),
    # UFPR-Periocular
    _rule(r"periocularCropped/([^/S]+)S[^/]*([LR])", _eye_by_letter),
)
# These hold wherever they fit. The first that fits is taken.
RULES = (
    LONDON_RULE,
    _rule(r"(?:morph_|morphs/)([\w-]+)/(\d{3}|\d{5})_(\d{3}|\d{5})", _morph),
    # The morphs of SYN-MAD 2022, MorDIFF, FERET-Morphs and FRGC-Morphs
    _rule(
        rf"(?:([^/]+)/)?(?:morphed_)?{SOURCE_NAME}[_-](?:vs[_-]|and[_-])?{SOURCE_NAME}",
        _morph_of_two_photos,
    ),
    *STABLE_RULES,
)
# Release 0.2 had only these, and the runs that it began keep them.
FIRST_RULES = (
    LONDON_RULE,
    _rule(r"(?:morph_|morphs/)([\w-]+)/(\d{3})_(\d{3})", _morph),
    _rule(r"(\w+)/((\d{3})_\d{2})-vs-((\d{3})_\d{2})", _morph_of_two_photos),
    *STABLE_RULES,
)
# These give the person only in a folder of many people's photos.
POOLED_RULES = (
    _rule(r"(\d{5})_\d{6}_([a-z]{2})(?:_[a-z])?", _feret),
    _rule(r"(\d{5})([a-z]{2})\d{3}[a-z]?_\d{6}", _feret),
    _rule(r"(\d{5})d\d+", _frgc),
)
# So do these, but anyone's files may be numbered like them.
NUMBERED_RULES = (
    _rule(r"(\d{3})_(0[1-9]|10)", _london),
    _rule(r"(\d{1,3})-(0[1-9]|1[0-4])", _fei),
    _rule(r"(\d{1,3})([ab])", _fei),
)


def describe(root: Path, paths: Sequence[str]) -> Iterator[Row]:
    """A row for each picture under `root`.

    Its folder names its person, unless a rule for its name or a data set's own list says more.
    """
    by_name = _by_first_names(paths) if rules.are_first() else _by_names(paths)
    listed = _celeba_rows(root) | _ufpr_splits(root)
    for path in paths:
        yield _by_folder(path) | by_name[path] | listed.get(Path(path).stem, {})


def _by_names(paths: Sequence[str]) -> dict[str, Row]:
    """The columns that each picture's name gives."""
    by_name = {}
    for path in paths:
        by_name[path] = _by_rule(path, RULES) or _as_no_photo(path)

    has_morphs = any("morph_method" in row for row in by_name.values())
    unknown = [path for path in paths if not by_name[path]]
    by_name |= _pooled(unknown, has_morphs)
    return by_name | _ffhq_copies(paths)


def _by_first_names(paths: Sequence[str]) -> dict[str, Row]:
    """The columns that release 0.2 took from each picture's name. It knew no views."""
    has_fei_morphs = any(re.search(FEI_MORPH, path) for path in paths)
    by_name = {}
    for path in paths:
        row = _by_rule(path, FIRST_RULES)
        row.pop("view", None)
        fei_photo = re.fullmatch(r"(\d+)-\d+", Path(path).stem)
        if has_fei_morphs and fei_photo:
            row = {"subject": fei_photo[1]}
        by_name[path] = row
    return by_name


def _by_folder(path: str) -> Row:
    """The plain layout: `[SPLIT/]PERSON/PHOTO`. A loose photo counts as a person of its own."""
    folders = path.split("/")[:-1]
    split = ""
    if folders and folders[0].lower() in SPLITS:
        split = folders.pop(0).lower()

    row = {"path": path, "subject": "/".join(folders) or os.path.splitext(path)[0]}
    if split:
        row["split"] = split
    return row


def _by_rule(path: str, candidates: Sequence[LayoutRule]) -> Row:
    stem = os.path.splitext(path)[0]
    for rule in candidates:
        match = rule.pattern.fullmatch(stem)
        if match:
            return rule.columns(*match.groups())
    return {}


def _fitting(paths: Sequence[str], candidates: Sequence[LayoutRule]) -> dict[str, Row]:
    """The columns of those `paths` that one of the rules fits."""
    rows = {path: _by_rule(path, candidates) for path in paths}
    return {path: row for path, row in rows.items() if row}


def _as_no_photo(path: str) -> Row:
    if MASK_FOLDER.fullmatch(path):
        return {LEFT_OUT: "is in a folder of masks"}
    if MORPH_FOLDER.fullmatch(path):
        cause = "is in a folder of morphs, and its name does not say whose; list it in a morph CSV"
        return {LEFT_OUT: cause}
    return {}


def _pooled(paths: Sequence[str], has_morphs: bool) -> dict[str, Row]:
    """Tells people apart by their files' names, in folders that hold many people.

    `anna/1-01.jpg` is Anna's. `raw/1-01.jpg` is person 1's, if most names beside it are like it.
    """
    folders = collections.defaultdict(list)
    for path in paths:
        folders[path.rpartition("/")[0]].append(path)

    rows: dict[str, Row] = {}
    for folder, members in folders.items():
        if has_morphs or len(folders) == 1 or POOL_FOLDER.fullmatch(folder):
            named = _numbered(members) | _fitting(members, POOLED_RULES)
            if len(named) > len(members) / 2:
                rows |= named
    return rows


def _numbered(paths: Sequence[str]) -> dict[str, Row]:
    """A shot's number stands for a view only if both of the data set's frontal shots are there."""
    rows = _fitting(paths, NUMBERED_RULES)
    frontal = {row.get("expression") for row in rows.values() if "view" not in row}
    if frontal >= {"neutral", "smiling"}:
        return rows
    return {path: {"subject": row["subject"]} for path, row in rows.items()}


def _ffhq_copies(paths: Sequence[str]) -> dict[str, Row]:
    """FFHQ holds each photo three times: aligned, as it was found, and as a thumbnail."""
    pattern = re.compile(rf"(?:.*/)?{FFHQ_NAME}\.\w+")
    best_first = sorted(paths, key=lambda path: ("thumbnails" in path, "in-the-wild" in path))

    best_by_number: dict[str, str] = {}
    copies = {}
    for path in best_first:
        match = pattern.fullmatch(path)
        if match:
            best = best_by_number.setdefault(match[2], path)
            if best != path:
                copies[path] = {LEFT_OUT: f"is a copy of {best}"}
    return copies


def _celeba_rows(root: Path) -> dict[str, Row]:
    """CelebA-HQ's people and splits, by the photo's stem. They are those of CelebA's originals."""
    people = {}
    rows = {}
    try:
        for original, person in _words(root / CELEBA_PEOPLE):
            people[original] = person
        for stem, _, original in _words(root / CELEBA_MAPPING)[1:]:
            split = _celeba_split(int(original.partition(".")[0]))
            rows[stem] = {"subject": people.get(original, f"photo-{stem}"), "split": split}
    except ValueError as error:
        raise InputError(
            f"{root}: {CELEBA_MAPPING} needs three columns, and {CELEBA_PEOPLE} two"
        ) from error
    return rows


def _celeba_split(number: int) -> str:
    if number <= CELEBA_LAST_TRAINING_PHOTO:
        return "train"
    return "validation" if number <= CELEBA_LAST_VALIDATION_PHOTO else "test"


def _ufpr_splits(root: Path) -> dict[str, Row]:
    """UFPR's splits by the photo's stem, from the one protocol whose splits share no person."""
    rows = {}
    for split in ("train", "val", "test"):
        for words in _words(root / UFPR_LISTS / f"{split}_fold1.txt"):
            rows[Path(words[0]).stem] = {"split": split}
    return rows


def _words(path: Path) -> list[list[str]]:
    """The words of each line of a text file. A file that is not there has none."""
    if not path.is_file():
        return []
    lines = path.read_text("utf-8-sig", "replace").splitlines()
    return [line.split() for line in lines if line.strip()]
