"""How often morphs pass for all of their contributors (Scherhag et al. 2017; Ferrara et al. 2022)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def per_morph(attempts: pd.DataFrame, matches: np.ndarray) -> pd.DataFrame:
    """`attempts` has a `morph` and a `subject` for each of `matches`. The means of the first three columns are:

    `mmpmr`: every contributor matches at least once (MinMax). `mmpmr_prodavg`: the product of their shares of
    matching attempts. `fmmpmr`: every attempt of every contributor matches.
    """
    groups = pd.Series(matches, attempts.index).groupby(
        [attempts["morph"], attempts["subject"]], observed=True
    )
    people = pd.DataFrame({"matched": groups.sum(), "attempts": groups.size()})
    morphs = people.assign(share=people["matched"] / people["attempts"]).groupby(
        level=0, observed=True
    )
    fewest = morphs.min()
    return pd.DataFrame(
        {
            "mmpmr": fewest["matched"] > 0,
            "mmpmr_prodavg": morphs["share"].prod(),
            "fmmpmr": fewest["share"] == 1,
            "fewest_matches": fewest["matched"],
            "fewest_attempts": fewest["attempts"],
            "contributors": morphs.size(),
        }
    )


def attack_potential(systems: Sequence[pd.DataFrame]) -> np.ndarray:
    """From `per_morph` of each system: how many morphs have, in c or more systems, r or more matches of everyone."""
    fewest = np.column_stack(
        [system["fewest_matches"].reindex(systems[0].index) for system in systems]
    )
    by_rank, rows = (
        np.sort(fewest, 1)[:, ::-1],
        min(system["fewest_attempts"].min() for system in systems),
    )
    return np.array([(by_rank >= attempts).sum(0) for attempts in range(1, rows + 1)])
