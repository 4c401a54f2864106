"""Writes tables of scores, as `score_files` reads them, in the field's formats."""

import urllib.parse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.progress import note
from jaxmorph.scores.directions import statement_path, statement_text
from jaxmorph.scores.reading import SPELLINGS

MAP_OUTPUTS = ("MAP.txt", "MAPCount.txt")


def _names(table: pd.DataFrame, column: str) -> pd.Series:
    """Percent-encoded, so that no name breaks a line of these formats or runs as a formula in a spreadsheet."""
    values = (
        table[column].astype(object).fillna("") if column in table else pd.Series("", table.index)
    )
    return values.map({name: _encoded(str(name)) for name in values.unique()})


def _encoded(name: str) -> str:
    quoted = urllib.parse.quote(name, "/%", errors="replace")
    is_misread = quoted.startswith("-") or quoted in SPELLINGS  # as a formula, or as a total
    return f"%{ord(quoted[0]):02X}{quoted[1:]}" if is_misread else quoted


def _attacks(table: pd.DataFrame, form: str) -> pd.DataFrame:
    """These formats keep attacks and bona fide scores in separate files."""
    attacks = table[table["kind"] == "attack"]
    if len(attacks) and not {"morph", "subject"} <= set(table):
        raise InputError(f"the {form} format needs each score's morph and subject")
    if 0 < len(attacks) < len(table):
        note(
            f"The {form} format takes the morphs' {len(attacks)} scores, and not the {len(table) - len(attacks)} others"
        )
    return attacks


def _people(table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """bob.measure's two columns name nobody, so `a` stands for the reference and `b` for any stranger."""
    if "subject" in table:
        return _names(table, "subject"), _names(table, "other")
    return pd.Series("a", table.index), pd.Series(
        np.where(table["kind"] == "non-mated", "b", "a"), table.index
    )


def _with_direction(columns: dict, direction: str | None) -> str:
    return pd.DataFrame(columns | {"direction": direction or ""}).to_csv(index=False, na_rep="nan")


def _only(table: pd.DataFrame, kinds: set[str], form: str) -> None:
    if not set(table["kind"].unique()) <= kinds:
        raise InputError(f"the {form} format holds only {' and '.join(sorted(kinds))} scores")


def _map(table: pd.DataFrame, _: str | None) -> str:
    attacks = _attacks(table, "map")
    _only(attacks if len(attacks) else table, {"attack"}, "map")
    groups = attacks["score"].groupby(
        [_names(attacks, "morph"), _names(attacks, "subject")], sort=False
    )
    return "".join(
        "\t".join([*names, *map(repr, scores.tolist())]) + "\n" for names, scores in groups
    )


def _mvr(table: pd.DataFrame, _: str | None) -> str:
    if len(attacks := _attacks(table, "mvr")):
        morph, subject = _names(attacks, "morph"), _names(attacks, "subject")
        columns = [
            morph,
            subject,
            attacks.groupby([morph, subject]).cumcount() + 1,
            attacks["score"],
        ]
    else:
        _only(table, {"mated", "non-mated"}, "mvr")
        subject, other = _people(table)
        columns = [
            subject,
            pd.Series(0, table.index),
            other,
            table.groupby(subject).cumcount() + 1,
            table["score"],
        ]
    return pd.concat(columns, axis=1).to_csv(sep=";", header=False, index=False, na_rep="nan")


def _bob(table: pd.DataFrame, direction: str | None) -> str:
    _only(table, {"attack", "mated", "non-mated"}, "bob")
    is_attack, (subject, other) = table["kind"] == "attack", _people(table)
    columns = {"bio_ref_subject_id": subject, "probe_subject_id": subject.where(is_attack, other)}
    columns |= {
        "probe_template_id": _names(table, "morph"),
        "probe_attack_type": np.where(is_attack, "morph", ""),
    }
    return _with_direction(columns | {"score": table["score"]}, direction)


def _nist(table: pd.DataFrame, direction: str | None) -> str:
    if table["kind"].nunique() > 1 or direction not in (None, "high_means_morph"):
        raise InputError(
            "the nist format holds one class of a detector's scores, in which high means morph"
        )
    scores, failed = table["score"], table["score"].isna()
    if not scores.dropna().between(0, 1).all():
        raise InputError("the nist format holds morph scores from 0 to 1")
    names = _names(table, "morph").where(
        lambda names: names != "", pd.Series(np.arange(len(table)), table.index).astype(str)
    )
    columns = {
        "image": names,
        "isMorph": (scores > 0.5).astype(int),
        "score": scores.fillna(-1),
        "returnCode": failed.astype(int),
    }
    return pd.DataFrame(columns).to_csv(sep=" ", index=False)


def _plain(table: pd.DataFrame, direction: str | None) -> str:
    columns = {"image": _names(table, "morph"), "score": table["score"]}
    if (table["kind"] != "unlabelled").any():
        columns["label"] = (
            table["kind"].astype(object).replace({"attack": "morph", "mated": "genuine"})
        )
    return _with_direction(columns, direction)


WRITERS: dict[str, Callable[[pd.DataFrame, str | None], str]] = {
    "map": _map,
    "mvr": _mvr,
    "bob": _bob,
    "nist": _nist,
    "plain": _plain,
}


def score_texts(
    path: Path, table: pd.DataFrame, form: str, direction: str | None
) -> dict[Path, str]:
    """The file and, for a format without a header, the one beside it that states its format and direction."""
    if form not in WRITERS:
        raise InputError(f"format {form!r}: choose from {', '.join(WRITERS)}")
    texts = {path: WRITERS[form](table, direction)}
    if (
        form in ("map", "mvr") or statement_path(path).exists()
    ):  # an earlier one must not outlive its file
        texts[statement_path(path)] = statement_text(form, direction)
    return texts


def write_scores(path: Path, table: pd.DataFrame, form: str, direction: str | None = None) -> None:
    """`direction` is one of `directions.DIRECTIONS`."""
    for place, text in score_texts(path, table, form, direction).items():
        files.write_text(place, text)


def map_matrices(folder: Path, counts: np.ndarray, morphs: int) -> dict[Path, str]:
    """The MAP tool's two outputs: attempts down, systems across."""
    texts = {}
    for name, cells in zip(MAP_OUTPUTS, (counts / morphs, counts), strict=True):
        rows = [
            ["", *range(1, counts.shape[1] + 1)],
            *([number, *row] for number, row in enumerate(cells.tolist(), 1)),
        ]
        texts[folder / name] = (
            "".join("\t".join(map(str, row)) + "\n" for row in rows) + f"Image count:\t{morphs}"
        )
    return texts
