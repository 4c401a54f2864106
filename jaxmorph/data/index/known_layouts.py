"""The published data sets' folders and file names. `001_03` is a photo and `001_030` a morph, so each has its own rule.

A morph's row has a `morph_method`, and for each contributor a `subject_a` or `subject_b`, and a `source_a` or
`source_b` if its name gives the stem of that photo. A picture that is nobody's photo has the cause in `left_out`.
"""

import collections
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from jaxmorph.data.index.splits import SPLITS
from jaxmorph.errors import InputError

Row = dict[str, str]  # path, subject, and any further columns

EXPRESSIONS = {"03": "neutral", "08": "smiling"}  # the London set's frontal shots
SMDD_SPLITS = {"t": "train", "e": "test"}
SIDES = {"l": "left", "r": "right"}
FFHQ_TRAINING = 60_000
CELEBA_ENDS = {
    "train": 162_770,
    "validation": 182_637,
}  # of its file numbers; the rest are for testing
CELEBA_MAPPING, CELEBA_PEOPLE = "CelebA-HQ-to-CelebA-mapping.txt", "identity_CelebA.txt"
UFPR_LISTS = "experimentalProtocol/open_world_valopen"
FEI_EXPRESSIONS = {"11": "neutral", "12": "smiling", "a": "neutral", "b": "smiling"}
FEI_SWEEP = range(1, 11)  # the shots from profile to profile
FERET_FRONTAL = ("fa", "fb", "ba", "bj", "bk")
FFHQ = r"(\d\d)000/(\1\d{3})"
LEFT_OUT, SIDE_VIEW = "left_out", {"view": "side"}
MORPH_FOLDER = re.compile(
    r"(?:.*/)?(?:morph(?:s|ed)?(?:[_-][^/]+)?|morphs/[^/]+)/[^/]+", re.IGNORECASE
)
MASK_FOLDER = re.compile(r"(?:.*/)?(?:[^/]*-mask-anno/.+|masks/[^/]+)", re.IGNORECASE)
# Folders that hold many people's photos, told apart by the files' names.
POOL = re.compile(
    r"|(?:.*/)?(?:raw|bona.?fide\w*|genuine|real|(?:original|frontal)?images\w*)", re.IGNORECASE
)
# One photo's name, and in it the person's: FRLL, colour and grey FERET, FRGC.
SOURCE = r"((\d{3}(?=_)|\d{5})(?:_\d{2}|_\d{6}_[a-z]{2}(?:_[a-z])?|[a-z]{2}\d{3}[a-z]?_\d{6}|d\d+))(?:\.[a-z]{3})?"


def _morph(method: str, a: str, b: str, source_a: str = "", source_b: str = "", **more: str) -> Row:
    return {
        "morph_method": method.lower(),
        "subject_a": a,
        "subject_b": b,
        "source_a": source_a,
        "source_b": source_b,
    } | more


def _london_folder(expression: str, view: str | None, person: str) -> Row:
    row = {"subject": person, "expression": expression.lower()}
    return row | SIDE_VIEW if re.search("left|right", view or "", re.IGNORECASE) else row


def _london(person: str, shot: str) -> Row:
    row = {"subject": person, "expression": "neutral" if int(shot) <= 5 else "smiling"}
    return row if shot in EXPRESSIONS else row | SIDE_VIEW


def _fei(person: str, shot: str) -> Row:
    if shot.lower() in FEI_EXPRESSIONS:
        return {"subject": person, "expression": FEI_EXPRESSIONS[shot.lower()]}
    return {"subject": person} | (SIDE_VIEW if int(shot) in FEI_SWEEP else {})


def _feret(person: str, pose: str) -> Row:
    if pose.lower() == "fa":
        return {"subject": person, "expression": "neutral"}
    return {"subject": person} | ({} if pose.lower() in FERET_FRONTAL else SIDE_VIEW)


def _of_two_photos(folder: str, source_a: str, a: str, source_b: str, b: str) -> Row:
    if a == b:
        return {}
    method = re.sub(r"^morphs?_", "", folder or "given", flags=re.IGNORECASE)
    return _morph(method, a, b, source_a, source_b)


RULES: dict[
    str, Callable[..., Row]
] = {  # each on the end of a path without its suffix, and a function of its groups
    # FRLL, and FRLL-Morphs' and AMSL's copies of it
    r"(?:londondb_genuine_)?(neutral|smiling)(_[\w-]+)?/(\d{3})_\d{2}(?:_\w+)?": _london_folder,
    r"(?:morph_|morphs/)([\w-]+)/(\d{3}|\d{5})_(\d{3}|\d{5})": _morph,
    r"londondb_morph_[^/]+/((\d{3})_\d{2})_((\d{3})_\d{2})_alpha[^/]+": lambda x, a, y, b: _morph(
        "amsl", a, b, x, y, factor="0.5"
    ),
    # SYN-MAD 2022
    r"BonaFide/(\d{3})_(03|08)": lambda person, shot: {
        "subject": person,
        "expression": EXPRESSIONS[shot],
    },
    # SYN-MAD 2022's morphs, MorDIFF's, FERET-Morphs and FRGC-Morphs
    rf"(?:([^/]+)/)?(?:morphed_)?{SOURCE}[_-](?:vs[_-]|and[_-])?{SOURCE}": _of_two_photos,
    # SMDD
    r"m15k_([te])/morphed_(img\d+)_(img\d+)": lambda split, a, b: _morph(
        "smdd", f"{split}-{a}", f"{split}-{b}", a, b, split=SMDD_SPLITS[split.lower()]
    ),
    r"os25k_(?:bf|m)_([te])/(img\d+)": lambda split, name: {
        "subject": f"{split}-{name}",
        "split": SMDD_SPLITS[split.lower()],
    },
    # FEI Morph
    r"M_((\d+)-\d+)_((\d+)-\d+)_(C\d+)_B(\d+)_\w+": lambda x, a, y, b, method, blend: _morph(
        method, a, b, x, y, blend=blend
    ),
    FFHQ: lambda _, number: {
        "subject": number,
        "split": "train" if int(number) < FFHQ_TRAINING else "test",
    },
    # VISOB, as it comes and as DOOMGAN names it; UBIPr; UFPR
    r"(?:enrollment|verification)_(left|right)_eye/(\d+)/[^/]+": lambda side, person: {
        "subject": person,
        "side": side.lower(),
    },
    r"(\d{4})_([lr])_\d+": lambda person, side: {"subject": person, "side": SIDES[side.lower()]},
    r"C(\d+)_S\d+_I\d+": lambda number: {
        "subject": str((int(number) + 1) // 2),
        "side": "left" if int(number) % 2 else "right",
    },
    r"periocularCropped/([^/S]+)S[^/]*([LR])": lambda person, side: {
        "subject": person,
        "side": SIDES[side.lower()],
    },
}
# Names that give the person only in a folder of many. Anyone's files may be numbered like these first ones.
NUMBERED_RULES: dict[str, Callable[..., Row]] = {
    r"(\d{3})_(0[1-9]|10)": _london,
    r"(\d{1,3})-(0[1-9]|1[0-4])": _fei,
    r"(\d{1,3})([ab])": _fei,
}
POOLED_RULES: dict[str, Callable[..., Row]] = {
    r"(\d{5})_\d{6}_([a-z]{2})(?:_[a-z])?": _feret,
    r"(\d{5})([a-z]{2})\d{3}[a-z]?_\d{6}": _feret,
    r"(\d{5})d\d+": lambda person: {"subject": person},  # FRGC
}
Patterns = list[tuple[re.Pattern[str], Callable[..., Row]]]


def _compiled(rules: dict[str, Callable[..., Row]]) -> Patterns:
    # The leading folders are matched lazily, so that a rule's optional folder gets the last of them.
    return [
        (re.compile(f"(?:.*?/)??{pattern}", re.IGNORECASE), rule) for pattern, rule in rules.items()
    ]


PATTERNS, NUMBERED_PATTERNS, POOLED_PATTERNS = map(_compiled, (RULES, NUMBERED_RULES, POOLED_RULES))


def describe(root: Path, paths: Sequence[str]) -> Iterator[Row]:
    """A row for each of a folder's pictures."""
    listed = _celeba_rows(root) | _ufpr_splits(root)
    known = {path: _by_rule(path, PATTERNS) or _not_a_photo(path) for path in paths}
    has_morphs = any("morph_method" in row for row in known.values())
    known |= _pooled([path for path in paths if not known[path]], has_morphs) | _ffhq_copies(paths)
    for path in paths:
        yield _by_folder(path) | known[path] | listed.get(Path(path).stem, {})


def _by_rule(path: str, patterns: Patterns) -> Row:
    stem = os.path.splitext(path)[0]
    for pattern, rule in patterns:
        if match := pattern.fullmatch(stem):
            return rule(*match.groups())
    return {}


def _not_a_photo(path: str) -> Row:
    if MASK_FOLDER.fullmatch(path):
        return {LEFT_OUT: "is in a folder of masks"}
    if MORPH_FOLDER.fullmatch(path):
        return {
            LEFT_OUT: "is in a folder of morphs, and its name does not say whose; list it in a morph CSV"
        }
    return {}


def _pooled(paths: Sequence[str], has_morphs: bool) -> dict[str, Row]:
    """`anna/1-01.jpg` is Anna's, but `raw/1-01.jpg` is person 1's, if most names beside it are of that kind."""
    folders = collections.defaultdict(list)
    for path in paths:
        folders[path.rpartition("/")[0]].append(path)
    rows: dict[str, Row] = {}
    for folder, members in folders.items():
        if has_morphs or len(folders) == 1 or POOL.fullmatch(folder):
            named = _numbered(members) | _named(members, POOLED_PATTERNS)
            if len(named) > len(members) / 2:
                rows |= named
    return rows


def _named(paths: Sequence[str], patterns: Patterns) -> dict[str, Row]:
    rows = {path: _by_rule(path, patterns) for path in paths}
    return {path: row for path, row in rows.items() if row}


def _numbered(paths: Sequence[str]) -> dict[str, Row]:
    """Shots' numbers stand for views only where both of a data set's frontal shots are there."""
    rows = _named(paths, NUMBERED_PATTERNS)
    frontal = {row.get("expression") for row in rows.values() if "view" not in row}
    if frontal.issuperset(EXPRESSIONS.values()):
        return rows
    return {path: {"subject": row["subject"]} for path, row in rows.items()}


def _ffhq_copies(paths: Sequence[str]) -> dict[str, Row]:
    """The download holds each photo three times: aligned, as a thumbnail, and as it was found."""
    pattern, firsts, copies = re.compile(rf"(?:.*/)?{FFHQ}\.\w+"), dict[str, str](), {}
    for path in sorted(paths, key=lambda path: ("thumbnails" in path, "in-the-wild" in path)):
        if match := pattern.fullmatch(path):
            first = firsts.setdefault(match[2], path)
            if first != path:
                copies[path] = {LEFT_OUT: f"is a copy of {first}"}
    return copies


def _by_folder(path: str) -> Row:
    folders = path.split("/")[:-1]
    split = folders.pop(0).lower() if folders and folders[0].lower() in SPLITS else ""
    # A photo outside any person's folder counts as a person of its own.
    row = {"path": path, "subject": "/".join(folders) or os.path.splitext(path)[0]}
    return row | {"split": split} if split else row


def _words(path: Path) -> list[list[str]]:
    text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    return [line.split() for line in text.splitlines() if line.strip()]


def _celeba_rows(root: Path) -> dict[str, Row]:
    try:
        people, rows = dict(_words(root / CELEBA_PEOPLE)), {}  # type: ignore[arg-type, var-annotated]
        for index, _, original in _words(root / CELEBA_MAPPING)[1:]:
            number = int(original.partition(".")[0])
            split = next((name for name, end in CELEBA_ENDS.items() if number <= end), "test")
            rows[index] = {"subject": people.get(original, f"photo-{index}"), "split": split}
    except ValueError as error:
        raise InputError(
            f"{root}: {CELEBA_MAPPING} needs three columns, and {CELEBA_PEOPLE} two"
        ) from error
    return rows


def _ufpr_splits(root: Path) -> dict[str, Row]:
    """The first fold of the one protocol whose three splits have different people."""
    lists = {
        split: _words(root / UFPR_LISTS / f"{split}_fold1.txt")
        for split in ("train", "val", "test")
    }
    return {
        Path(words[0]).stem: {"split": split} for split, lines in lists.items() for words in lines
    }
