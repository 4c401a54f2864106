"""Makes batches of morphs, from photo files or from a data set's people."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxmorph.data.index.dataset import Dataset, Morph
from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.io.jobs import Job, JobRunner, cached_finder
from jaxmorph.io.status import BatchResult
from jaxmorph.io.tables.cells import parse_share
from jaxmorph.methods.protocols import Morpher
from jaxmorph.methods.table import MORPHERS, MethodChoice, Opened, morph_description, parse_choice


def morph_recipe(
    method: str, alpha: float, opened: Opened, options: Mapping[str, Any]
) -> dict[str, Any]:
    return {"method": method, "alpha": alpha, "model_sha256": opened.sha256, **options}


def make_morphs(batch: JobRunner, morpher: Morpher, description: str = "Morphing") -> BatchResult:
    read = cached_finder(morpher.find)

    def one(job: Job, contents: list[bytes]) -> None:
        share = parse_share(str(job.recipe["alpha"]), "alpha", job.label)
        a, b = map(read, contents, job.inputs)
        batch.finish(
            job, morpher(a, b, share), morph_description(job.recipe["method"]), alpha=share
        )

    return batch.run(one, description)


def parse_morphers(texts: Sequence[str], cohort: Dataset, eye: str) -> list[MethodChoice]:
    choices = list(
        {(choice := parse_choice(text, MORPHERS)).label: choice for text in texts}.values()
    )
    ocular = {MORPHERS[choice.name].is_ocular for choice in choices}
    if len(ocular) > 1 or (cohort.is_ocular and False in ocular):
        raise InputError(
            f"{cohort.label}: one run takes either faces or eyes, and eye images take only ocular methods"
        )
    return [
        choice._replace(options=choice.options | {"eye": eye}) if True in ocular else choice
        for choice in choices
    ]


def plan_morphs(
    choice: MethodChoice, pairs: Sequence[Morph], factors: Sequence[float]
) -> list[Morph]:
    """One morph serves both people as the criminal, unless its shares are unequal or it has one person's frame."""
    morphs = []
    for factor, pair in itertools.product(factors, pairs):
        morph = dataclasses.replace(pair, method=choice.label, factor=factor)
        if factor == 0.5 and not MORPHERS[choice.name].keeps_a_frame:
            morphs.append(morph)
        else:
            morphs.append(dataclasses.replace(morph, criminals=(0,)))
            morphs.append(
                dataclasses.replace(
                    morphs[-1], people=pair.people[::-1], sources=pair.sources[::-1]
                )
            )
    return morphs


def draw_morphs(
    morphs: Sequence[Morph], choice: MethodChoice, opened: Opened[Morpher], folder: Path
) -> list[Morph]:
    """The planned morphs with their paths under `folder`, or their errors. Finished ones are kept."""
    jobs = []
    for morph in morphs:
        recipe = morph_recipe(
            choice.name, round(1 - (morph.factor or 0.0), 12), opened, choice.options
        )
        name = "_".join(morph.people) + f"_{morph.factor:g}" * (morph.factor != 0.5)
        jobs.append(
            Job(
                f"{' + '.join(morph.sources)} at {morph.factor:g}",
                name,
                list(map(Path, morph.sources)),
                recipe,
                morph.error,
            )
        )
    batch = JobRunner(folder / files.safe_name(choice.label), jobs)
    make_morphs(batch, opened.method, f"Morphing by {choice.label}")
    return [
        dataclasses.replace(
            morph, path="" if job.error else str(batch.picture(job)), error=job.error
        )
        for morph, job in zip(morphs, jobs, strict=True)
    ]


def pair_of(cohort: Dataset, a: str, b: str) -> Morph:
    """A morph that is yet to be made, of two people's document photos."""
    error = next(
        (
            f"{name}: has no usable photo in the data set"
            for name in (a, b)
            if name not in cohort.photos
        ),
        "",
    )
    return Morph("", "", (a, b), (cohort.document(a), cohort.document(b)), 0.5, error=error)
