"""Writes tables of scores, as `score_files` reads them, in the field's formats."""

import re
import urllib.parse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from jaxmorph import files
from jaxmorph.errors import InputError


def _names(table: pd.DataFrame, column: str) -> pd.Series:
    """Percent-encoded, so that no name breaks a line of these formats or runs as a formula in a spreadsheet."""
    values = table[column].astype(object).fillna("") if column in table else pd.Series("", table.index)
    encoded = {
        name: re.sub("^-", "%2D", urllib.parse.quote(str(name), "/%", errors="replace")) for name in values.unique()
    }
    return values.map(encoded)


def _only(table: pd.DataFrame, kinds: set[str], form: str) -> None:
    if not set(table["kind"].unique()) <= kinds:
        raise InputError(f"the {form} format holds only {' and '.join(sorted(kinds))} scores")


def _map(table: pd.DataFrame) -> str:
    attacks = table[table["kind"] == "attack"]
    _only(attacks if len(attacks) else table, {"attack"}, "map")
    groups = attacks["score"].groupby([_names(attacks, "morph"), _names(attacks, "subject")], sort=False)
    return "".join("\t".join([*names, *map(repr, scores.tolist())]) + "\n" for names, scores in groups)


def _mvr(table: pd.DataFrame) -> str:
    """Its attack and bona fide scores are separate files, so a mixed table gives the attacks."""
    if len(attacks := table[table["kind"] == "attack"]):
        morph, subject = _names(attacks, "morph"), _names(attacks, "subject")
        columns = [morph, subject, attacks.groupby([morph, subject]).cumcount() + 1, attacks["score"]]
    else:
        _only(table, {"mated", "non-mated"}, "mvr")
        columns = [
            _names(table, "subject"),
            pd.Series(0, table.index),
            _names(table, "other"),
            table.groupby("subject", observed=True).cumcount() + 1,
            table["score"],
        ]
    return pd.concat(columns, axis=1).to_csv(sep=";", header=False, index=False, na_rep="nan")


def _bob(table: pd.DataFrame) -> str:
    _only(table, {"attack", "mated", "non-mated"}, "bob")
    is_attack, subject = table["kind"] == "attack", _names(table, "subject")
    columns = {"bio_ref_subject_id": subject, "probe_subject_id": subject.where(is_attack, _names(table, "other"))}
    columns |= {"probe_template_id": _names(table, "morph"), "probe_attack_type": np.where(is_attack, "morph", "")}
    return pd.DataFrame(columns | {"score": table["score"]}).to_csv(index=False, na_rep="nan")


def _nist(table: pd.DataFrame) -> str:
    _only(table, {"unlabelled"}, "nist")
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


def _plain(table: pd.DataFrame) -> str:
    return pd.DataFrame({"image": _names(table, "morph"), "score": table["score"]}).to_csv(index=False, na_rep="nan")


WRITERS: dict[str, Callable[[pd.DataFrame], str]] = {
    "map": _map,
    "mvr": _mvr,
    "bob": _bob,
    "nist": _nist,
    "plain": _plain,
}


def write_scores(path: Path, table: pd.DataFrame, form: str) -> None:
    if form not in WRITERS:
        raise InputError(f"format {form!r}: choose from {', '.join(WRITERS)}")
    files.write_text(path, WRITERS[form](table))


def write_map_matrices(folder: Path, counts: np.ndarray, morphs: int) -> None:
    """The MAP tool's two outputs: attempts down, systems across."""
    for name, cells in (
        ("MAP.txt", (counts / morphs).tolist()),
        ("MAPCount.txt", counts.tolist()),
    ):
        rows = [["", *range(1, counts.shape[1] + 1)], *([number, *row] for number, row in enumerate(cells, 1))]
        files.write_text(
            folder / name, "".join("\t".join(map(str, row)) + "\n" for row in rows) + f"Image count:\t{morphs}"
        )
