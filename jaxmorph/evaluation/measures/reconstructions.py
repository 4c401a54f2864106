"""Pictures that should be their own source again: morphs of a photo with itself, and its inversions."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from jaxmorph.data.preparation.morph_making import draw_morphs, pair_of
from jaxmorph.evaluation.plan import Evaluation
from jaxmorph.faces.alignment import align
from jaxmorph.io.jobs import Job, JobRunner
from jaxmorph.io.photos import to_bytes
from jaxmorph.methods.inversion import DESCRIPTION, Inverter
from jaxmorph.methods.table import MethodChoice, open_with
from jaxmorph.weights.kinds import ENCODER_KINDS

MOST_PEOPLE = 100


def _table(people: Sequence[str], documents: Sequence[str], sources: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(
        {"person": people, "other": people, "document": documents, "source": sources}
    )


def self_morphs(study: Evaluation, choice: MethodChoice, people: Sequence[str]) -> pd.DataFrame:
    """They go through all that a morph does, but hold one person. A detector that flags them has learned the tool."""
    pairs = [pair_of(study.dataset, person, person) for person in people[:MOST_PEOPLE]]
    made = draw_morphs(
        pairs, choice, study.models[f"morph {choice.label}"], study.folder / "self-morphs"
    )
    return _table(
        people[:MOST_PEOPLE], [morph.path for morph in made], [morph.sources[0] for morph in made]
    )


def inversions(study: Evaluation, people: Sequence[str]) -> dict[str, pd.DataFrame]:
    """Each person's photos, after each number of iterations."""
    study.models["inversion"] = opened = open_with(
        Inverter, study.plan.models.get("stylegan"), ENCODER_KINDS
    )
    owners = {
        row["path"]: person
        for person in people[:MOST_PEOPLE]
        for row in study.dataset.photos[person][:2]
    }

    def after(iterations: int) -> pd.DataFrame:
        reconstruct = opened.method.reconstructing(iterations)
        recipe = {"model_sha256": opened.sha256, "iterations": iterations}
        jobs = [Job(path, Path(path).stem, [Path(path)], recipe) for path in owners]
        batch = JobRunner(study.folder / "inversions" / str(iterations), jobs)

        def one(job: Job, _: list[bytes]) -> None:
            photo = align(study.cache.found(job.label), opened.method.photo_size).photo  # type: ignore[arg-type]
            batch.finish(job, to_bytes(reconstruct(photo)[1]), DESCRIPTION)

        study.cache.failures |= batch.run(one, "Inverting").failures
        return _table(
            list(owners.values()),
            ["" if job.error else str(batch.picture(job)) for job in jobs],
            list(owners),
        )

    return {
        f"inversion, iteration {count}": after(count)
        for count in range(1, opened.method.iterations(None) + 1)
    }
