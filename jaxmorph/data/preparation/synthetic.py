"""Synthetic people, drawn from a generator."""

import functools
from pathlib import Path

import jax
import numpy as np

from jaxmorph import backend
from jaxmorph.data.index.layouts import Row
from jaxmorph.data.preparation import prepare
from jaxmorph.imaging.resize import resize_area
from jaxmorph.io.photos import to_bytes, write_photo
from jaxmorph.models.stylegan2.generator import Generator
from jaxmorph.progress import track
from jaxmorph.weights.folder import Model

TRUNCATION = 0.8  # far from the average, generators draw artefacts
SITTING_CHANGE = (
    0.15  # how far a person's later photos stray in W, as a share of the spread between people
)
BATCH = 8


@functools.partial(jax.jit, static_argnums=3)
@backend.full_precision()  # so that person `i` is the same on every device
def _draw(generator: Generator, z: jax.Array, change: jax.Array, size: int) -> jax.Array:
    w = generator.map(z[:, 0], TRUNCATION) + change[:, None, None] * (
        generator.map(z[:, 1]) - generator.w_average[...]
    )
    return resize_area(generator(w), size)


def draw_people(
    model: Model,
    count: int,
    size: int,
    folder: Path,
    photos_each: int = 1,
    sitting_change: float = SITTING_CHANGE,
) -> None:
    """Fills a prepared folder. Person `i` depends on the generator and on `i` alone."""
    if (prepare.read_description(folder) or {}).get("complete"):
        return
    with prepare.claimed(folder, {"size": size, "aligned": False}) as claim:
        prepare.finish(claim, _draw_into(folder, model, count, size, photos_each, sitting_change))


def _draw_into(
    folder: Path, model: Model, count: int, size: int, photos_each: int, sitting_change: float
) -> list[Row]:
    generator = jax.device_put(model.part("generator"))
    shots = [(person, shot) for person in range(count) for shot in range(photos_each)]
    rows = [
        {
            "path": f"images/{i:06}-{shot}.png",
            "subject": f"synthetic-{i}",
            "source_sha256": model.sha256,
        }
        for i, shot in shots
    ]
    for first in track(
        range(0, len(shots), BATCH), "Drawing synthetic people", -(-len(shots) // BATCH)
    ):
        batch = (shots[first : first + BATCH] * BATCH)[:BATCH]
        z = [
            np.random.default_rng(i).standard_normal(
                (1 + shot, generator.sizes.latent), np.float32
            )[[0, -1]]
            for i, shot in batch
        ]
        change = np.array([sitting_change * (shot > 0) for _, shot in batch], np.float32)
        for row, photo in zip(
            rows[first : first + BATCH],
            to_bytes(_draw(generator, np.stack(z), change, size)),
            strict=False,
        ):
            write_photo(
                folder / row["path"], photo, {"description": "Synthetic face, by StyleGAN2"}
            )
    return rows
