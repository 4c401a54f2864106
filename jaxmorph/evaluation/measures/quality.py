"""What morphs and reconstructions look like: SSIM and LPIPS, and for eyes IR and Gaze."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxmorph import backend
from jaxmorph.data.index.dataset import Morph
from jaxmorph.evaluation.attack_sets import GENUINE, by_method, people_of_rows
from jaxmorph.evaluation.plan import Evaluation
from jaxmorph.evaluation.scoring.cache import numbers
from jaxmorph.faces import eyes
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.io.photos import to_signed
from jaxmorph.losses.ms_ssim import ms_ssim
from jaxmorph.losses.perceptual import layer_distances
from jaxmorph.methods.iris import IrisSegmenter
from jaxmorph.methods.table import MORPHERS, open_method, open_with
from jaxmorph.metrics import ocular
from jaxmorph.metrics.intervals import mean_of, rate_of
from jaxmorph.weights.folder import Model

SIDE = 256
Distance = Callable[[np.ndarray, np.ndarray], Any]


@jax.jit
@backend.full_precision()
def ssim(a: np.ndarray, b: np.ndarray) -> jax.Array:
    return ms_ssim(a[None] / 255, b[None] / 255, scales=1)[0]  # type: ignore[arg-type]


@jax.jit
@backend.full_precision()
def _lpips(network: Any, a: np.ndarray, b: np.ndarray) -> jax.Array:
    return layer_distances(
        network(to_signed(a[None])), network(to_signed(b[None])), network.channel_weights()
    ).sum()


def _lpips_of(model: Model) -> Distance:
    return functools.partial(_lpips, jax.device_put(model.part("lpips")))


def _square(found: Face | np.ndarray) -> np.ndarray:
    return align(found, SIDE).photo if isinstance(found, Face) else found


def _likeness(study: Evaluation, pairs: Sequence[Sequence[str]]) -> dict[str, np.ndarray]:
    """Of pairs of pictures, both aligned at 256 px."""
    measures: dict[str, tuple[str, Distance]] = {
        "ssim": ("", ssim),
        "l2": ("", lambda a, b: np.square(to_signed(a) - to_signed(b)).mean()),
    }
    if "lpips" in study.plan.models:
        study.models["lpips"] = opened = open_with(
            _lpips_of, study.plan.models["lpips"], ("lpips",)
        )
        measures["lpips"] = opened.sha256, opened.method

    def measure(*found: Any) -> list[float]:
        a, b = map(_square, found)
        return [float(distance(a, b)) for _, distance in measures.values()]

    values = numbers(
        study.cache.measure(
            [(name, key) for name, (key, _) in measures.items()],
            pairs,
            measure,
            "Comparing pictures",
        )
    )
    return dict(
        zip(
            measures,
            np.broadcast_to(values.reshape(len(pairs), -1), (len(pairs), len(measures))).T,
            strict=True,
        )
    )


def measure_quality(study: Evaluation, morphs: Sequence[Morph], documents: pd.DataFrame) -> None:
    """`documents` lists the morphs in order, then the genuine ones. Values are means over the two sources."""
    both = _likeness(study, [(morph.path, source) for morph in morphs for source in morph.sources])
    values = {name: pairs.reshape(-1, 2).mean(1) for name, pairs in both.items() if name != "l2"}
    table = documents.join(pd.DataFrame(values))
    if study.cache.eye:
        table = table.join(_ocular(study, morphs, documents))
    groups = [
        *by_method(table),
        *[({"method": GENUINE, "factor": None}, table[table["method"] == GENUINE])]
        * bool(study.cache.eye),
    ]
    for labels, rows in groups:
        measured = {
            name: mean_of(rows[name].to_numpy(), people_of_rows(rows))
            for name in table.columns.difference(documents.columns)
        }
        study.add("quality", labels | dict(sorted(measured.items(), reverse=True)))


def _ocular(study: Evaluation, morphs: Sequence[Morph], documents: pd.DataFrame) -> pd.DataFrame:
    models, gallery = study.plan.models, study.cache
    segmenter = open_with(IrisSegmenter, models.get("iris_segmenter"), ("iris_segmenter",))
    landmarks = open_method(
        MORPHERS, "ocular-landmark", models.get("ocular-landmark"), eye=gallery.eye
    )
    study.models |= {"iris segmenter": segmenter, "eye landmarks": landmarks}
    paths = [[path] for path in documents["document"]]
    regularity = gallery.measure(
        ("ir", segmenter.sha256),
        paths,
        lambda eye: ocular.iris_regularity(segmenter.method(eye)),
        "Segmenting irises",
    )
    locate = landmarks.method.finder.landmarks  # type: ignore[attr-defined]
    trios = [(morph.path, *morph.sources) for morph in morphs]
    points = gallery.measure(
        ("points", landmarks.sha256),
        trios,
        lambda *squares: list(map(locate, squares)),
        "Finding irises",
    )
    gazes = []
    for morph, trio in zip(morphs, points, strict=True):
        if trio is None:
            gazes.append((np.nan, np.nan))
            continue
        (own, _), (a, a_rim), (b, b_rim) = (eyes.iris(np.array(each)) for each in trio)
        radius = float(np.linalg.norm([a_rim - a, b_rim - b], axis=-1).mean())
        gazes.append(
            ocular.gaze_consistency(
                own, a, b, radius, 0.5 if morph.factor is None else 1 - morph.factor
            )
        )
    return pd.DataFrame({"ir": numbers(regularity)}).join(
        pd.DataFrame(gazes, columns=["gaze", "gaze_pixels"])
    )


def measure_reconstructions(
    study: Evaluation, reconstructions: Mapping[str, tuple[str, pd.DataFrame]]
) -> None:
    """By name: the model's job, and a table of each `document` and the `source` that it should be."""
    for name, (job, table) in reconstructions.items():
        people, scores = (
            people_of_rows(table),
            study.matchers.compare("reconstruction", table, "document", "source"),
        )
        likeness = {
            key: mean_of(values, people)
            for key, values in _likeness(
                study, table[["document", "source"]].to_numpy().tolist()
            ).items()
        }
        for judge in study.matchers.members:
            values = scores[judge.column].to_numpy()
            identity = {
                "still_match": rate_of(study.thresholds[judge.name][0].matches(values), people),
                "score": mean_of(values, people),
            }
            row = {"reconstruction": name, "matcher": judge.name} | identity | likeness
            study.add(
                "inversion",
                row
                | {"failed": int(np.isnan(values).sum())}
                | study.marks(judge, people.ravel(), job),
            )
