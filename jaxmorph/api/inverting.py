from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxmorph.data.batch import Batch, BatchResult, Job
from jaxmorph.faces import alignment
from jaxmorph.faces.landmarks import find_face
from jaxmorph.files import PathLike
from jaxmorph.imaging.arrays import Photos, list_photos
from jaxmorph.imaging.photos import decode_photo, to_bytes
from jaxmorph.methods.inversion import DESCRIPTION, Inverter
from jaxmorph.methods.table import open_with
from jaxmorph.threads import in_threads
from jaxmorph.weights.kinds import ENCODER_KINDS


class Inversion(NamedTuple):
    latents: np.ndarray  # [B, rows, latent] in W+
    images: np.ndarray  # [B, H, W, 3] in [-1, 1]
    model_sha256: str


def invert(
    photos: Photos, model: PathLike | None = None, iterations: int | None = None, align: bool = True
) -> Inversion:
    """The latents and reconstructions of one photo or many, always as a batch."""
    run, recipe = _open(model, iterations, align)
    results = in_threads(lambda photo: run(photo.read(), photo.label), list_photos(photos), "Inverting")
    latents, images = map(np.stack, zip(*results, strict=True))
    return Inversion(latents, images, recipe["model_sha256"])


def invert_files(
    photos: Sequence[PathLike],
    out: PathLike,
    model: PathLike | None = None,
    iterations: int | None = None,
    align: bool = True,
) -> BatchResult:
    """Writes `<stem>.npy` and `<stem>.png` for each photo. Those done before in the same way are skipped."""
    run, recipe = _open(model, iterations, align)
    jobs = [Job(path, Path(path).stem, [Path(path)], recipe) for path in dict.fromkeys(map(str, photos))]
    batch = Batch(Path(out), jobs, companion=".npy")

    def one(job: Job, contents: list[bytes]) -> None:
        latent, image = run(decode_photo(contents[0], job.label)[0], job.label)
        with batch.claim.writing(batch.picture(job).with_suffix(".npy")) as draft:
            np.save(draft, latent)
        batch.finish(job, to_bytes(image), DESCRIPTION, model_sha256=recipe["model_sha256"])

    return batch.run(one, "Inverting")


def _open(model: PathLike | None, iterations: int | None, align: bool) -> tuple[Callable, dict[str, Any]]:
    opened = open_with(Inverter, model, ENCODER_KINDS)
    reconstruct, size = opened.tool.reconstructing(iterations), opened.tool.photo_size

    def run(photo: np.ndarray, label: str) -> tuple[np.ndarray, np.ndarray]:
        if align:
            return reconstruct(alignment.align(find_face(photo, label), size).photo)
        return reconstruct(alignment.resize_square(photo, size, label))

    return run, {"model_sha256": opened.sha256, "iterations": opened.tool.iterations(iterations), "aligned": align}
