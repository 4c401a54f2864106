"""The example pictures of the report."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxmorph.data.index.dataset import Morph
from jaxmorph.evaluation.attack_sets import first_of_each_pair
from jaxmorph.evaluation.plan import Evaluation
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.imaging.warp import resize
from jaxmorph.methods.subjects import FaceOrEye

EXAMPLES_PER_METHOD = 2
SIDE = 160


class Strip(NamedTuple):
    """A morph between its sources, then the live capture and what each demorpher recovered."""

    method: str
    pictures: list[tuple[str, np.ndarray | None]]  # each after its caption; None if it failed


def example_strips(
    evaluation: Evaluation, morphs: Sequence[Morph], recovered: Mapping[str, pd.DataFrame]
) -> list[Strip]:
    """Strips of each method's first morphs, which are not chosen for being good."""
    made_by_method: dict[str, dict[int, Morph]] = {}
    for place, morph in enumerate(morphs):
        if morph.path:
            made_by_method.setdefault(morph.method, {})[place] = morph

    strips = []
    for method, made in made_by_method.items():
        for place in first_of_each_pair(made)[:EXAMPLES_PER_METHOD]:
            captions, paths = zip(*_captioned_paths(morphs[place], place, recovered), strict=True)
            groups = [[path] for path in paths]
            squares = evaluation.cache.measure("", groups, _square, "Drawing", keep=False)
            strips.append(Strip(method, list(zip(captions, squares, strict=True))))
    return strips


def _captioned_paths(
    morph: Morph, place: int, recovered: Mapping[str, pd.DataFrame]
) -> list[tuple[str, str]]:
    sources = list(zip(morph.people, morph.sources, strict=True))
    live = []
    outputs = []
    for demorpher, table in recovered.items():
        attempts = table[table["morph"] == place]
        if len(attempts):
            first = attempts.iloc[0]  # the same attempt for every demorpher
            live = [(f"{first['person']} live", first["live"])]
            outputs.append((f"by {demorpher}", first["output"]))
    return [sources[0], ("morph", morph.path), sources[1], *live, *outputs]


def _square(found: FaceOrEye) -> np.ndarray:
    if isinstance(found, Face):
        return align(found, SIDE).photo
    return resize(found, SIDE, SIDE)
