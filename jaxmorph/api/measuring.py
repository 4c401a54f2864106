"""Metrics from score files. Nothing here loads a network.

`form`, `column` and `empty` settle how a file is read where two readings fit.
"""

import dataclasses
import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxmorph.errors import InputError, check_threshold
from jaxmorph.io.claims import claim_file
from jaxmorph.io.files import PathLike
from jaxmorph.metrics.attacks import attack_potential, per_morph
from jaxmorph.metrics.detection import detection_curve, is_flagged, operating_points
from jaxmorph.metrics.rates import Threshold
from jaxmorph.progress import note
from jaxmorph.scores.directions import OF_MATCHERS, agreed, check_direction, ranking, statement_path
from jaxmorph.scores.reading import ATTACK, MATED, NON_MATED, UNLABELLED, ScoreFile, read_scores
from jaxmorph.scores.threshold_files import check_rates, read_thresholds
from jaxmorph.scores.writing import MAP_OUTPUTS, map_matrices, score_texts


def map_matrix(
    score_dir: PathLike,
    thresholds: PathLike,
    out: PathLike | None = None,
    form: str | None = None,
    empty: str | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """The morphing attack potential, from the MAP tool's `<system>.txt` files. `out` gets its two output files."""
    rules = _matcher_thresholds(Path(thresholds))
    paths, systems, listed = _system_files(Path(score_dir), rules, thresholds), [], []
    for path, threshold in zip(paths, rules.values(), strict=True):
        scores = read_scores(path, form, empty=empty, of="matcher", usual="map")
        _matcher_direction([scores], str(thresholds), not threshold.is_similarity)
        systems.append(_outcomes(scores, threshold))
        listed.append(_contributors(scores))
        if not np.array_equal(listed[-1], listed[0]):
            raise InputError(
                f"{path}: does not list the same morphs and subjects as {paths[0].name}"
            )
    counts, morphs = attack_potential(systems), len(systems[0])
    if out is not None:
        _write(map_matrices(Path(out), counts, morphs), overwrite, [thresholds, *paths])
    return {
        "map": (counts / morphs).tolist(),
        "map_count": counts.tolist(),
        "morphs": morphs,
        "systems": list(rules),
    }


def mmpmr(
    *score_files: PathLike,
    threshold: float | None = None,
    fmr: float | None = None,
    distance: bool | None = None,
    form: str | None = None,
    column: str | int | None = None,
    empty: str | None = None,
) -> dict[str, Any]:
    """MMPMR and its kin, at `threshold` or at the one that gives `fmr`. The files may hold bona fide scores too.

    Scores are similarities, unless a file or `distance` says otherwise.
    """
    if (threshold is None) == (fmr is None) or not score_files:
        raise InputError("give score files, and either --threshold or --fmr")
    check_threshold(threshold)
    read = [read_scores(Path(path), form, column, empty, "matcher") for path in score_files]
    if unlabelled := [each.path for each in read if each.table["kind"].iloc[0] == UNLABELLED]:
        raise InputError(
            f"{unlabelled[0]}: does not say who was compared with whom; use the map, mvr or bob format"
        )
    attacking = [each for each in read if (each.table["kind"] == ATTACK).any()]
    if len(attacking) != 1:
        raise InputError(f"{len(attacking)} of the files hold morphs' scores, where one should")
    mated, non_mated = (
        np.concatenate([each.scores(kind) for each in read]) for kind in (MATED, NON_MATED)
    )
    stated = _matcher_direction(read, "the command", distance)
    is_similarity, names = stated is not False, ", ".join(map(str, score_files))
    if stated is None:
        _check_as_similarities(attacking[0].scores(ATTACK), mated, non_mated, names)
    else:
        check_direction(
            mated, non_mated, stated, names, "the stated direction, or who is who, is wrong"
        )
    rule = _rule(threshold, fmr, non_mated, is_similarity)
    outcomes = _outcomes(attacking[0], rule)
    result: dict[str, Any] = {
        name: float(outcomes[name].mean()) for name in ("mmpmr", "mmpmr_prodavg", "fmmpmr")
    }
    if len(mated):
        result["fnmr"] = float(1 - rule.matches(mated).mean())
        result |= {
            "rmmr": result["mmpmr"] + result["fnmr"],
            "rmmr_prodavg": result["mmpmr_prodavg"] + result["fnmr"],
        }
    failed = sum(int(each.table["score"].isna().sum()) for each in read)
    return result | {"morphs": len(outcomes), "failed_scores": failed, "threshold": rule.describe()}


def mad(
    morphs: PathLike,
    genuine: PathLike | None = None,
    threshold: float | None = None,
    low_means_morph: bool | None = None,
    form: str | None = None,
    column: str | int | None = None,
    trust_direction: bool = False,
) -> dict[str, Any]:
    """A detector's error rates, from a file of each class, or from files that label their rows.

    High means morph, but low in bob's files, unless a file or `low_means_morph` says otherwise.
    """
    check_threshold(threshold)
    paths = [path for path in (morphs, genuine) if path is not None]
    read = [read_scores(Path(path), form, column, of="detector") for path in paths]
    if not any(
        _has_signs(each) and len(each.scores(NON_MATED)) for each in read
    ):  # then a leading 1 is just a label
        read = [
            dataclasses.replace(each, form="plain", marks_morphs=False)
            if _has_signs(each)
            else each
            for each in read
        ]
    scores = _classes(read)
    low_means_morph = _detector_direction(read, scores, low_means_morph, trust_direction)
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
    failed = {
        "failed_morphs": int(np.isnan(attacks).sum()),
        "failed_genuine": int(np.isnan(bona_fide).sum()),
    }
    return (
        result
        | {"morphs": len(attacks), "genuine": len(bona_fide)}
        | failed
        | {"low_means_morph": low_means_morph}
    )


def convert_scores(
    score_file: PathLike,
    out: PathLike,
    to: str,
    form: str | None = None,
    column: str | int | None = None,
    empty: str | None = None,
    overwrite: bool = False,
) -> None:
    """The file's direction goes with its scores."""
    claim_file(Path(out), overwrite, [score_file])
    scores = read_scores(Path(score_file), form, column, empty)
    direction = scores.direction or (
        "low_means_morph" if (scores.form, to) == ("bob", "plain") else None
    )
    _write(
        score_texts(Path(out), scores.table, to, direction),
        overwrite,
        [score_file, statement_path(scores.path)],
    )


def _write(texts: Mapping[Path, str], overwrite: bool, inputs: Sequence[PathLike]) -> None:
    claims = {path: claim_file(path, overwrite, inputs) for path in texts}
    for path, text in texts.items():
        with claims[path].writing(path) as draft:
            draft.write_text(text, "utf-8", newline="")


def _matcher_thresholds(path: Path) -> dict[str, Threshold]:
    """`calibrate` writes detectors' thresholds into the same file."""
    thresholds, content = read_thresholds(path), json.loads(path.read_bytes())
    rows = content["thresholds"] if "format_version" in content else []
    detectors = {
        row["name"].lower() for row in rows if str(row.get("rule")).startswith("a morph if")
    }
    return {name: threshold for name, threshold in thresholds.items() if name not in detectors}


def _system_files(folder: Path, names: Collection[str], thresholds: PathLike) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder}: is no folder")
    texts = [
        path
        for path in folder.glob("[!.]*")
        if path.suffix.lower() == ".txt" and path.name not in MAP_OUTPUTS
    ]
    present = {path.stem.lower(): path for path in texts}
    if lacking := [name for name in names if name not in present]:
        raise InputError(f"{folder}: has no {lacking[0]}.txt, which {thresholds} names")
    if not names:
        raise InputError(f"{thresholds}: names no recognition system")
    if unused := sorted(path.name for name, path in present.items() if name not in names):
        note(
            f"{thresholds}: has no threshold for {', '.join(unused)}, so the matrix is of the other systems"
        )
    return [present[name] for name in names]


def _matcher_direction(read: Sequence[ScoreFile], who: str, distance: bool | None) -> bool | None:
    """Whether the scores are similarities, if anyone says."""
    if detectors := [each.path for each in read if each.direction not in (None, *OF_MATCHERS)]:
        raise InputError(f"{detectors[0]}: holds a detector's scores, which `metrics mad` takes")
    given = None if distance is None else "distance" if distance else "similarity"
    return agreed({str(each.path): each.direction for each in read} | {who: given})


def _check_as_similarities(
    attacks: np.ndarray, mated: np.ndarray, non_mated: np.ndarray, names: str
) -> None:
    """Where nobody says, the scores must bear the default out."""
    check_direction(mated, non_mated, True, names, "give --distance")
    if len(mated) and len(non_mated):
        return
    if ranking(mated, attacks, True)[1] or ranking(attacks, non_mated, True)[1]:
        doubt = "morphs would match better than a person's own photos, or worse than strangers"
        raise InputError(
            f"{names}: as similarities, {doubt}; give --distance, or --similarity if that is so"
        )
    if not len(mated) and not len(non_mated):
        note(f"{names}: states no direction, so high scores match; give --distance if low ones do")


def _rule(
    threshold: float | None, fmr: float | None, non_mated: np.ndarray, is_similarity: bool
) -> Threshold:
    if threshold is not None:
        return Threshold(threshold, is_similarity)
    assert fmr is not None
    check_rates([fmr], "fmr")
    if np.isnan(non_mated).all():
        raise InputError("--fmr needs scores between different people, in mvr's or bob's format")
    return Threshold.at_rate(non_mated, fmr, is_similarity)


def _outcomes(scores: ScoreFile, threshold: Threshold) -> pd.DataFrame:
    table, path = scores.table, scores.path
    attacks = table if (chosen := table["kind"] == ATTACK).all() else table[chosen]
    if not len(attacks):
        raise InputError(
            f"{path}: holds no morphs' scores; give --format map if it has a score for each attempt"
        )
    if "morph" not in attacks or "subject" not in attacks or (attacks["morph"] == "").any():
        raise InputError(
            f"{path}: does not say which morph and subject each score is of, as probe_template_id would"
        )
    outcomes = per_morph(attacks, threshold.matches(attacks["score"].to_numpy()))
    if len(lone := outcomes.index[outcomes["contributors"] < 2]):
        raise InputError(
            f"{path}: morph {lone[0]} has scores against one person only, so it would pass too easily"
        )
    return outcomes


def _contributors(scores: ScoreFile) -> np.ndarray:
    """A hash of each morph and subject, in order."""
    pairs = scores.table.loc[scores.table["kind"] == ATTACK, ["morph", "subject"]]
    return np.sort(pd.util.hash_pandas_object(pairs, index=False).unique())


def _has_signs(scores: ScoreFile) -> bool:
    """In bob.measure's two columns, the morphs are the negatives."""
    return scores.form == "bob" and "subject" not in scores.table


def _classes(read: Sequence[ScoreFile]) -> list[np.ndarray]:
    """The morphs' scores and the genuine documents': by the rows' labels, or else by the files' order."""
    classes: list[list[np.ndarray]] = [[], []]
    for place, each in enumerate(read):
        if not each.marks_morphs:
            classes[place].append(each.table["score"].to_numpy())
            continue
        classes[0].append(each.scores(NON_MATED if _has_signs(each) else ATTACK))
        classes[1].append(each.scores(MATED))
    scores = [np.concatenate([np.zeros(0), *parts]) for parts in classes]
    if len(read) == 1 and not all(map(len, scores)):
        raise InputError(
            f"{read[0].path}: does not label both classes; also give the genuine documents' file"
        )
    if not all(map(len, scores)):
        lacking = "genuine document" if len(scores[0]) else "morph"
        raise InputError(
            f"{read[0].path}, {read[1].path}: by their labels, no row is a {lacking}; "
            "give --format plain to go by the files' order"
        )
    return scores


def _detector_direction(
    read: Sequence[ScoreFile], scores: list[np.ndarray], given: bool | None, trust: bool
) -> bool:
    """Whether low means morph."""
    sayings = {str(each.path): each.direction for each in read}
    stated = agreed(
        sayings
        | {"the command": None if given is None else f"{'low' if given else 'high'}_means_morph"}
    )
    names, is_bob = ", ".join(sayings), {each.form == "bob" for each in read}
    if stated is None and len(is_bob) > 1:
        raise InputError(
            f"{names}: low means morph in bob's files only; give --low-means-morph or --high-means-morph"
        )
    low_means_morph = is_bob.pop() if stated is None else stated
    share, is_beyond_chance = ranking(scores[1], scores[0], low_means_morph)
    is_certain = all(
        each.marks_morphs and each.direction for each in read
    )  # a detector can be worse than chance
    if share >= 0.5 or trust or is_certain:
        return low_means_morph
    if stated is not None and is_beyond_chance:
        raise InputError(
            f"{names}: {'low' if stated else 'high'} is said to mean morph, but the AUC would be {share:.3f}; "
            "swap the files or the direction, or give --trust-direction if the detector is that poor"
        )
    if stated is None:
        other = "--high-means-morph" if low_means_morph else "--low-means-morph"
        note(
            f"warning: an AUC under 0.5 suggests {other}, or that the files are the wrong way round"
        )
    return low_means_morph
