"""Reads the field's score files into one table: `kind` and `score`, and where known `morph`, `subject` and `other`.

A kind is `attack`, `mated`, `non-mated` or `unlabelled`. A failure to acquire is NaN.
"""

import array
import csv
import itertools
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from jaxmorph.data.tables import MOST_TITLE_LINES, parse_number
from jaxmorph.errors import InputError

FORMATS = ("map", "mvr", "bob", "nist", "plain")
KINDS = ("attack", "mated", "non-mated", "unlabelled")
NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?|nan", re.IGNORECASE)
LONGEST_LINE, SAMPLE_LINES, CHUNK = 1 << 20, 200, 250_000


class Shape(NamedTuple):
    skipped: int  # lines before the first of scores
    separator: str
    header: list[str]
    sample: list[list[str]]


def read_scores(path: Path, form: str | None = None) -> pd.DataFrame:
    """`form` is one of `FORMATS`; by default it is told from the first lines."""
    if form not in (None, *FORMATS):
        raise InputError(f"format {form!r}: choose from {', '.join(FORMATS)}")
    try:
        shape = _shape(path)
        form = form or _recognised(path, shape)
        table = _read_map(path, shape) if form == "map" else _labelled(path, shape, form, _read_columns(path, shape))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from error
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}: not a {form or 'score'} file ({' '.join(str(error).split())[:200]})") from error
    if not len(table) or np.isinf(table["score"]).any():
        raise InputError(f"{path}: holds {'an infinite score' if len(table) else 'no scores'}")
    return table


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    return [
        cell.strip()
        for cell in (next(csv.reader([line], delimiter=separator)) if '"' in line else line.split(separator))
    ]


def _shape(path: Path) -> Shape:
    with path.open(encoding="utf-8-sig") as text:
        lines = list(itertools.islice(iter(lambda: text.readline(LONGEST_LINE), ""), SAMPLE_LINES))
    for number, line in enumerate(lines[: MOST_TITLE_LINES + 1]):
        separator = (
            "\t" if NUMBER.fullmatch(line.strip()) else next((mark for mark in "\t;, " if mark in line.strip()), "\t")
        )
        cells = [cell for cell in _cells(line, separator) if cell]
        is_header = "score" in map(str.lower, cells) and (separator != " " or "returncode" in line.lower())
        if not (is_header or (cells and NUMBER.fullmatch(cells[-1]))):
            continue
        sample = [row for rest in lines[number + is_header :] if any(row := _cells(rest, separator))]
        if is_header:
            return Shape(
                number + 1, separator, [cell.lower().replace(" ", "_") for cell in _cells(line, separator)], sample
            )
        if (
            len(cells) == 1 or separator != " " or len({len(row) for row in sample[:3]}) == 1
        ):  # else a title with a number
            return Shape(number, separator, [], sample)
    raise InputError(
        f"{path}: no line of scores, and no header with a column score, in its first {MOST_TITLE_LINES} lines"
    )


def _recognised(path: Path, shape: Shape) -> str:
    if shape.header:
        return "nist" if "returncode" in shape.header else "bob" if "probe_subject_id" in shape.header else "plain"
    widths = {len([cell for cell in row if cell]) for row in shape.sample}
    inner = [cell for row in shape.sample for cell in row[2:-1] if cell]
    if widths == {1}:
        return "plain"
    if shape.separator == " " and not all(map(NUMBER.fullmatch, inner)):
        return "bob"
    if all(map(NUMBER.fullmatch, inner)) and not (inner and all(map(str.isdigit, inner))):
        return "map"
    if shape.separator == ";" or not all(map(NUMBER.fullmatch, inner)):
        return "mvr"
    raise InputError(f"{path}: its third column may be scores or sample numbers; give --format map, mvr or bob")


def _read_map(path: Path, shape: Shape) -> pd.DataFrame:
    """A line for each morph and subject, with any number of scores."""
    scores, counts, morphs, subjects = array.array("d"), [], [], []
    with path.open(encoding="utf-8-sig") as text:
        for number, line in itertools.islice(enumerate(text, 1), shape.skipped, None):
            cells = _cells(line, shape.separator)
            while cells and not cells[-1]:
                cells.pop()
            if not cells:
                continue
            if len(cells) < 3 or not (cells[0] and cells[1]):
                raise InputError(f"{path}: line {number} needs a morph, a subject and a score")
            try:
                scores.extend(list(map(float, cells[2:])))
            except ValueError:
                scores.extend([parse_number(cell, f"{path}: line {number}") for cell in cells[2:]])
            counts.append(len(cells) - 2)
            morphs.append(cells[0])
            subjects.append(cells[1])
    names = {name: pd.Categorical(values).repeat(counts) for name, values in (("morph", morphs), ("subject", subjects))}
    return pd.DataFrame(
        {"kind": _kinds(np.zeros(len(scores), np.int8)), **names, "score": np.frombuffer(scores)}, copy=False
    )


def _read_columns(path: Path, shape: Shape) -> pd.DataFrame:
    """Cells are read as text: pandas would make a number of subject 001, and may be an ulp off, which decides ties."""
    width = len(shape.header) or max(index + 1 for index, cell in enumerate(shape.sample[0]) if cell)
    names = [name or f"column {index}" for index, name in enumerate(shape.header)] or [
        *map(str, range(width - 1)),
        "score",
    ]
    if "score" not in names or len(set(names)) < len(names):
        raise InputError(f"{path}: needs one column named score, and no name twice")
    separator, parts = r"\s+" if shape.separator == " " else shape.separator, []
    options: dict = {
        "encoding": "utf-8-sig",
        "dtype": object,
        "na_filter": False,
        "index_col": False,
        "skipinitialspace": True,
    }
    with pd.read_csv(
        path, sep=separator, names=[*names, ""], skiprows=shape.skipped, chunksize=CHUNK, **options
    ) as chunks:
        for chunk in chunks:
            if any(chunk.pop("").to_numpy()):
                raise InputError(f"{path}: a line has more than {width} cells")
            if not all(chunk["score"].to_numpy()):
                filled = (chunk != "").sum(axis=1)
                if width > 2 and len(lone := chunk[filled == 1]):
                    raise InputError(f"{path}: the line {''.join(lone.iloc[0])[:40]!r} is no row of scores")
                chunk = chunk[filled > 0]
            parts.append(
                {name: (_numbers if name == "score" else _names)(chunk[name].to_numpy(), path) for name in names}
            )
    joined = {
        name: (np.concatenate if name == "score" else union_categoricals)([part[name] for part in parts])
        for name in names
    }
    return pd.DataFrame(joined, copy=False)


def _numbers(cells: np.ndarray, label: object) -> np.ndarray:
    try:
        return np.array(cells, float)
    except ValueError:
        return np.array([parse_number(cell.strip(), label) for cell in cells])


def _names(cells: np.ndarray, _: Path) -> pd.Categorical:
    codes, distinct = pd.factorize(cells)
    stripped, names = pd.factorize(np.array([name.strip() for name in distinct], object))
    return pd.Categorical.from_codes(stripped[codes], pd.Index(names, dtype=object))


def _kinds(codes: np.ndarray) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, pd.Index(KINDS))


def _by_owner(subject: pd.Series, other: pd.Series) -> np.ndarray:
    """Mated where the two are one person."""
    shared = subject.cat.categories.union(other.cat.categories)
    return np.where(
        subject.cat.set_categories(shared).cat.codes == other.cat.set_categories(shared).cat.codes, 1, 2
    ).astype(np.int8)


def _labelled(path: Path, shape: Shape, form: str, table: pd.DataFrame) -> pd.DataFrame:
    scores, width, names = table["score"], len(table.columns), dict[str, pd.Series]()
    if form in ("nist", "plain"):
        kinds = np.full(len(table), 3, np.int8)
        names = {"morph": table.iloc[:, 0]} if table.columns[0] != "score" else {}
        if form == "nist":
            scores = scores.where((scores != -1) & (table["returncode"] == "0" if "returncode" in table else True))
    elif form == "bob" and {"probe_subject_id", "bio_ref_subject_id"} <= set(table.columns):
        names = {"subject": table["bio_ref_subject_id"], "other": table["probe_subject_id"]}
        kinds = _by_owner(names["subject"], names["other"])
        if "probe_attack_type" in table:
            kinds[~table["probe_attack_type"].isin(["", "None"])] = 0
        if probe := next((name for name in ("probe_template_id", "probe_key") if name in table), None):
            names["morph"] = table[probe]
    elif shape.header or width not in (4, 5):
        raise InputError(
            f"{path}: a {form} file has four or five columns"
            + ", or probe_subject_id and bio_ref_subject_id" * (form == "bob")
        )
    elif form == "mvr" and width == 4:
        kinds, names = np.zeros(len(table), np.int8), {"morph": table["0"], "subject": table["1"]}
    else:
        names = {"subject": table["0"], "other": table["2" if width == 5 else "1"]}
        kinds = _by_owner(names["subject"], names["other"])
    return pd.DataFrame(
        {"kind": _kinds(kinds), **{name: each.array for name, each in names.items()}, "score": scores.array}, copy=False
    )
