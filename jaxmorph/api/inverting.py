import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxmorph.api.arguments.inputs import each_or_failure, found_in, given_points
from jaxmorph.errors import InputError
from jaxmorph.faces import alignment
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.imaging.arrays import Failure, Photo, Photos, is_path, is_single, list_photos
from jaxmorph.io.files import PathLike
from jaxmorph.io.jobs import Job, JobRunner
from jaxmorph.io.photos import decode_photo, to_bytes
from jaxmorph.io.status import BatchResult
from jaxmorph.methods.inversion import DESCRIPTION, Inverter
from jaxmorph.methods.table import open_with
from jaxmorph.progress import note
from jaxmorph.weights.kinds import ENCODER_KINDS


class Inversion(NamedTuple):
    latents: np.ndarray  # [B, rows, latent] in W+
    images: np.ndarray  # [B, H, W, 3] in [-1, 1]
    model_sha256: str
    failures: dict[int, Failure]  # by the photo's place in the list; its latent and image are NaN


def invert(
    photos: Photos, model: PathLike | None = None, iterations: int | None = None, align: bool = True
) -> Inversion:
    """The latents and reconstructions of one photo or many, always as a batch. At least one must succeed."""
    run, recipe = _open(model, iterations, align)
    listed = list_photos(photos)

    def one(photo: Photo) -> tuple[np.ndarray, np.ndarray]:
        return run(photo, photo.read())[:2]

    results = [one(listed[0])] if is_single(photos) else each_or_failure(one, listed, "Inverting")
    failures = {
        index: result for index, result in enumerate(results) if isinstance(result, Failure)
    }
    if len(failures) == len(results):
        raise InputError(failures[0].reason)
    blank = [np.full_like(part, np.nan) for part in next(filter(None, results))]
    latents, images = map(np.stack, zip(*(result or blank for result in results), strict=True))
    return Inversion(latents, images, recipe["model_sha256"], failures)


def invert_files(
    photos: Sequence[PathLike | Photo],
    out: PathLike,
    model: PathLike | None = None,
    iterations: int | None = None,
    align: bool = True,
    overwrite: bool = False,
) -> BatchResult:
    """Writes `<stem>.npy` and `<stem>.png` for each photo. Those done before in the same way are skipped."""
    run, recipe = _open(model, iterations, align)
    by_label = {photo.label: _with_points(photo) for photo in list_photos(photos)}
    jobs = [
        Job(label, Path(photo.source).stem, [Path(photo.source)], recipe | _choice(photo))
        for label, photo in by_label.items()
    ]
    batch = JobRunner(Path(out), jobs, companion=".npy", overwrite=overwrite)

    def one(job: Job, contents: list[bytes]) -> None:
        latent, image, warning = run(by_label[job.label], decode_photo(contents[0], job.label)[0])
        with batch.claim.writing(batch.picture(job).with_suffix(".npy")) as draft:
            np.save(draft, latent)
        remarks = {"warning": warning} if warning else {}
        batch.finish(
            job, to_bytes(image), DESCRIPTION, model_sha256=recipe["model_sha256"], **remarks
        )

    return batch.run(one, "Inverting")


def _with_points(photo: Photo) -> Photo:
    """A file of landmarks is read first, since they are part of the recipe."""
    if not is_path(photo.source):
        raise InputError(f"{photo.label}: is no file; invert() takes arrays")
    return dataclasses.replace(photo, landmarks=given_points(photo))


def _choice(photo: Photo) -> dict[str, Any]:
    given = {"face": photo.face, "landmarks": photo.landmarks}
    return {name: np.asarray(value).tolist() for name, value in given.items() if value is not None}


def _open(
    model: PathLike | None, iterations: int | None, align: bool
) -> tuple[Callable, dict[str, Any]]:
    opened = open_with(Inverter, model, ENCODER_KINDS)
    reconstruct, size = opened.method.reconstructing(iterations), opened.method.photo_size

    def run(photo: Photo, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, str]:
        """The latent, its image, and any warning."""
        if align:
            return *reconstruct(alignment.align(found_in(photo, find_face, pixels), size).photo), ""
        if photo.face is not None or photo.landmarks is not None:
            raise InputError(
                f"{photo.label}: --no-align takes the whole photo, so no face can be chosen or marked"
            )
        square = alignment.resize_square(pixels, size, photo.label)
        if warning := alignment.misalignment(pixels):
            note(
                f"warning: {photo.label}: {warning}; --no-align is for FFHQ-aligned faces, so its latent means little"
            )
        return *reconstruct(square), warning

    return run, {
        "model_sha256": opened.sha256,
        "iterations": opened.method.iterations(iterations),
        "aligned": align,
    }
