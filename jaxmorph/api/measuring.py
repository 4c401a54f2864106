"""Metrics from score files. Nothing here loads a network."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxmorph import files
from jaxmorph.errors import InputError, check_threshold
from jaxmorph.evaluation.score_files import read_scores
from jaxmorph.evaluation.score_writing import write_map_matrices, write_scores
from jaxmorph.evaluation.threshold_files import check_rates, read_thresholds
from jaxmorph.files import PathLike
from jaxmorph.metrics.attacks import attack_potential, per_morph
from jaxmorph.metrics.detection import detection_curve, is_flagged, operating_points
from jaxmorph.metrics.rates import Threshold


def map_matrix(score_dir: PathLike, thresholds: PathLike, out: PathLike | None = None) -> dict[str, Any]:
    """The morphing attack potential, from the MAP tool's `<system>.txt` files. `out` gets its two output files."""
    if not Path(score_dir).is_dir():
        raise InputError(f"{score_dir}: is no folder")
    present = {path.stem.lower(): path for path in Path(score_dir).iterdir() if path.suffix.lower() == ".txt"}
    rules, systems = read_thresholds(Path(thresholds)), []
    for name, threshold in rules.items():
        if name not in present:
            raise InputError(f"{score_dir}: has no {name}.txt, which {thresholds} names")
        systems.append(_outcomes(read_scores(present[name], "map"), threshold, present[name]))
        if (
            not systems[-1]["contributors"]
            .sort_index()
            .rename(str)
            .equals(systems[0]["contributors"].sort_index().rename(str))
        ):
            raise InputError(f"{present[name]}: does not list the same morphs and subjects as the first system's file")
    if not systems:
        raise InputError(f"{thresholds}: names no system")
    counts, morphs = attack_potential(systems), len(systems[0])
    if out is not None:
        files.protect_inputs(
            [thresholds, *(present[name] for name in rules)], [Path(out) / "MAP.txt", Path(out) / "MAPCount.txt"]
        )
        write_map_matrices(Path(out), counts, morphs)
    return {"map": (counts / morphs).tolist(), "map_count": counts.tolist(), "morphs": morphs, "systems": list(rules)}


def mmpmr(
    *score_files: PathLike,
    threshold: float | None = None,
    fmr: float | None = None,
    distance: bool = False,
    form: str | None = None,
) -> dict[str, Any]:
    """MMPMR and its kin, at `threshold` or at the one that gives `fmr`. The files may hold bona fide scores too."""
    if (threshold is None) == (fmr is None) or not score_files:
        raise InputError("give score files, and either --threshold or --fmr")
    check_threshold(threshold)
    tables = [read_scores(Path(path), form) for path in score_files]
    mated, non_mated = (np.concatenate([_scores(table, kind) for table in tables]) for kind in ("mated", "non-mated"))
    if fmr is not None:
        check_rates([fmr], "fmr")
        if np.isnan(non_mated).all():
            raise InputError("--fmr needs scores between different people, in mvr's or bob's format")
    rule = (
        Threshold.at_rate(non_mated, fmr or 0, not distance)
        if threshold is None
        else Threshold(threshold, not distance)
    )
    attacking = [
        (table, path) for table, path in zip(tables, score_files, strict=True) if (table["kind"] == "attack").any()
    ]
    if len(attacking) != 1:
        raise InputError(f"{len(attacking)} of the files hold morphs' scores, where one should")
    outcomes = _outcomes(attacking[0][0], rule, attacking[0][1])
    result: dict[str, Any] = {name: float(outcomes[name].mean()) for name in ("mmpmr", "mmpmr_prodavg", "fmmpmr")}
    if len(mated):
        result["fnmr"] = float(1 - rule.matches(mated).mean())
        result |= {"rmmr": result["mmpmr"] + result["fnmr"], "rmmr_prodavg": result["mmpmr_prodavg"] + result["fnmr"]}
    failed = sum(int(table["score"].isna().sum()) for table in tables)
    return result | {"morphs": len(outcomes), "failed_scores": failed, "threshold": rule.describe()}


def mad(
    morphs: PathLike,
    genuine: PathLike | None = None,
    threshold: float | None = None,
    low_means_morph: bool = False,
    form: str | None = None,
) -> dict[str, Any]:
    """A detector's error rates, from a file of each class or one of bob's, in which low always means morph."""
    check_threshold(threshold)
    table = read_scores(Path(morphs), form)
    if genuine is None:
        scores, low_means_morph = [_scores(table, "attack"), _scores(table, "mated")], True
        if not all(map(len, scores)):
            raise InputError(f"{morphs}: does not label both classes; also give the genuine documents' file")
    else:
        scores = [each["score"].to_numpy() for each in (table, read_scores(Path(genuine), form))]
    attacks, bona_fide = (-each if low_means_morph else each for each in scores)
    curve = detection_curve(attacks, bona_fide)
    result = {"d_eer": curve.equal_error_rate(), "auc": curve.area()} | operating_points(
        curve, len(attacks), len(bona_fide)
    )
    if threshold is not None:
        cut = -threshold if low_means_morph else threshold
        result |= {
            "apcer": float(1 - is_flagged(attacks, cut).mean()),
            "bpcer": float(is_flagged(bona_fide, cut).mean()),
        }
    failed = {"failed_morphs": int(np.isnan(attacks).sum()), "failed_genuine": int(np.isnan(bona_fide).sum())}
    return result | {"morphs": len(attacks), "genuine": len(bona_fide)} | failed


def convert_scores(score_file: PathLike, out: PathLike, to: str, form: str | None = None) -> None:
    files.protect_inputs([score_file], [Path(out)])
    write_scores(Path(out), read_scores(Path(score_file), form), to)


def _scores(table: pd.DataFrame, kind: str) -> np.ndarray:
    return table["score"].to_numpy()[table["kind"] == kind]


def _outcomes(table: pd.DataFrame, threshold: Threshold, path: PathLike) -> pd.DataFrame:
    attacks = table if (chosen := table["kind"] == "attack").all() else table[chosen]
    if "morph" not in attacks:
        raise InputError(f"{path}: has no probe_template_id to say which morph a score is of")
    outcomes = per_morph(attacks, threshold.matches(attacks["score"].to_numpy()))
    if len(lone := outcomes.index[outcomes["contributors"] < 2]):
        raise InputError(f"{path}: morph {lone[0]} has scores against one person only, so it would pass too easily")
    return outcomes
