"""The published data sets' folders and file names. `001_03` is a photo and `001_030` a morph, so each has its own rule.

A morph's row has a `morph_method`, and for each contributor a `subject_a` or `subject_b`, and a `source_a` or
`source_b` if its name gives the stem of that photo.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from jaxmorph.data.splits import SPLITS
from jaxmorph.errors import InputError

Row = dict[str, str]  # path, subject, and any further columns

EXPRESSIONS = {"03": "neutral", "08": "smiling"}  # the London set's frontal shots
SMDD_SPLITS = {"t": "train", "e": "test"}
SIDES = {"l": "left", "r": "right"}
FFHQ_TRAINING = 60_000
CELEBA_ENDS = {"train": 162_770, "validation": 182_637}  # of its file numbers; the rest are for testing
CELEBA_MAPPING, CELEBA_PEOPLE = "CelebA-HQ-to-CelebA-mapping.txt", "identity_CelebA.txt"
UFPR_LISTS = "experimentalProtocol/open_world_valopen"
FEI_MORPH = r"M_((\d+)-\d+)_((\d+)-\d+)_(C\d+)_B(\d+)_\w+"


def _morph(method: str, a: str, b: str, source_a: str = "", source_b: str = "", **more: str) -> Row:
    return {
        "morph_method": method.lower(),
        "subject_a": a,
        "subject_b": b,
        "source_a": source_a,
        "source_b": source_b,
    } | more


RULES: dict[str, Callable[..., Row]] = {  # each on the end of a path without its suffix, and a function of its groups
    # FRLL, and FRLL-Morphs' and AMSL's copies of it
    r"(?:londondb_genuine_)?(neutral|smiling)(?:_[\w-]+)?/(\d{3})_\d{2}(?:_\w+)?": lambda expression, person: {
        "subject": person,
        "expression": expression.lower(),
    },
    r"(?:morph_|morphs/)([\w-]+)/(\d{3})_(\d{3})": _morph,
    r"londondb_morph_[^/]+/((\d{3})_\d{2})_((\d{3})_\d{2})_alpha[^/]+": lambda x, a, y, b: _morph(
        "amsl", a, b, x, y, factor="0.5"
    ),
    # SYN-MAD 2022
    r"BonaFide/(\d{3})_(03|08)": lambda person, shot: {"subject": person, "expression": EXPRESSIONS[shot]},
    r"(\w+)/((\d{3})_\d{2})-vs-((\d{3})_\d{2})": lambda method, x, a, y, b: _morph(method, a, b, x, y),
    # SMDD
    r"m15k_([te])/morphed_(img\d+)_(img\d+)": lambda split, a, b: _morph(
        "smdd", f"{split}-{a}", f"{split}-{b}", a, b, split=SMDD_SPLITS[split.lower()]
    ),
    r"os25k_(?:bf|m)_([te])/(img\d+)": lambda split, name: {
        "subject": f"{split}-{name}",
        "split": SMDD_SPLITS[split.lower()],
    },
    FEI_MORPH: lambda x, a, y, b, method, blend: _morph(method, a, b, x, y, blend=blend),
    # FFHQ
    r"(\d\d)000/(\1\d{3})": lambda _, number: {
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
    r"periocularCropped/([^/S]+)S[^/]*([LR])": lambda person, side: {"subject": person, "side": SIDES[side.lower()]},
}
PATTERNS = [(re.compile(f"(?:.*/)?{pattern}", re.IGNORECASE), rule) for pattern, rule in RULES.items()]


def describe(root: Path, paths: Sequence[str]) -> Iterator[Row]:
    """A row for each of a folder's photos."""
    listed = _celeba_rows(root) | _ufpr_splits(root)
    is_fei = any(re.search(FEI_MORPH, path) for path in paths)
    for path in paths:
        stem = os.path.splitext(path)[0]
        name, row = stem.rpartition("/")[2], _by_folder(path)
        if known := next(
            (rule(*match.groups()) for pattern, rule in PATTERNS if (match := pattern.fullmatch(stem))), None
        ):
            row |= known
        elif is_fei and re.fullmatch(r"\d+-\d+", name):
            row["subject"] = name.partition("-")[0]
        yield row | listed.get(name, {})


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
        raise InputError(f"{root}: {CELEBA_MAPPING} needs three columns, and {CELEBA_PEOPLE} two") from error
    return rows


def _ufpr_splits(root: Path) -> dict[str, Row]:
    """The first fold of the one protocol whose three splits have different people."""
    lists = {split: _words(root / UFPR_LISTS / f"{split}_fold1.txt") for split in ("train", "val", "test")}
    return {Path(words[0]).stem: {"split": split} for split, lines in lists.items() for words in lines}
