"""What MMPMR and the attack potential share: a matcher's direction, and each morph's outcome."""

from collections.abc import Sequence

import pandas as pd

from jaxmorph.errors import InputError
from jaxmorph.metrics.attacks import per_morph
from jaxmorph.metrics.rates import Threshold
from jaxmorph.scores.directions import DISTANCE, SIMILARITY, agreed_high_passes, matcher_direction
from jaxmorph.scores.reading import ScoreFile
from jaxmorph.scores.vocabulary import ATTACK


def stated_as_similarities(
    score_files: Sequence[ScoreFile], source: str, is_similarity: bool | None
) -> bool | None:
    """Returns whether the scores are similarities, or None if nobody says.

    `source` names the flag or file, besides the score files, that says `is_similarity`.
    """
    for file in score_files:
        if file.direction not in (None, SIMILARITY, DISTANCE):
            raise InputError(f"{file.path}: holds a detector's scores, which `metrics mad` takes")

    directions = {str(file.path): file.direction for file in score_files}
    if is_similarity is not None:
        directions[source] = matcher_direction(is_similarity)
    return agreed_high_passes(directions)


def morph_outcomes(file: ScoreFile, threshold: Threshold) -> pd.DataFrame:
    """Returns `metrics.attacks.per_morph` of the file's attack scores."""
    is_attack = file.table["kind"] == ATTACK
    attacks = file.table if is_attack.all() else file.table[is_attack]  # spares a large copy
    if attacks.empty:
        raise InputError(
            f"{file.path}: holds no morphs' scores; "
            "give --format map if it has a score for each attempt"
        )
    if "morph" not in attacks or "subject" not in attacks or (attacks["morph"] == "").any():
        raise InputError(
            f"{file.path}: does not say which morph and subject each score is of, "
            "as probe_template_id would"
        )

    outcomes = per_morph(attacks, threshold.matches(attacks["score"].to_numpy()))
    one_sided = outcomes.index[outcomes["contributors"] < 2]
    if len(one_sided) > 0:
        raise InputError(
            f"{file.path}: morph {one_sided[0]} has scores against one person only, "
            "so it would pass too easily"
        )
    return outcomes
