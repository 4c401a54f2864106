"""Finds what would stop a run at its start, without training or writing to its work directory."""

import dataclasses
import itertools
import tempfile
from pathlib import Path

import jax
import numpy as np
from jax.sharding import Mesh
from ml_collections import ConfigDict

from jaxmorph import backend
from jaxmorph.data.index.dataset import Row
from jaxmorph.data.index.layouts import TFDS_PREFIX, Photos, open_photos
from jaxmorph.data.index.morph_list import MORPHS, ListedPhotos, is_morph_list
from jaxmorph.data.index.splits import split_people
from jaxmorph.data.preparation import prepare
from jaxmorph.data.sources import prepared as sources
from jaxmorph.errors import InputError
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.io import files
from jaxmorph.io.photos import decode_photo
from jaxmorph.training.config import count_steps
from jaxmorph.training.distributed.parallel import Parallel
from jaxmorph.training.feed import Feed
from jaxmorph.training.loop import settled
from jaxmorph.training.requirements import check_present, data_entries, describe_inputs
from jaxmorph.training.storage.checkpoints import latest_step_in
from jaxmorph.training.storage.workdir import WorkDirectory
from jaxmorph.training.tasks import TASKS
from jaxmorph.weights.kinds import OCULAR_KINDS

# These read prepared photos as they are. The others first make morphs, crops or latents, which can take hours.
PHOTO_TASKS = ("restyle_id", "stylegan2", "diffae")
FEW_PHOTOS = 64
SAMPLED_PHOTOS = 16


@dataclasses.dataclass
class Findings:
    task: str
    preset: str
    devices: int
    batch_size: int
    total_steps: int | None  # None where it follows from data that was not opened
    examples: int | None = None
    resumes_from: int = 0
    unchecked: list[str] = dataclasses.field(default_factory=list)

    def describe(self) -> str:
        facts = [f"batch {self.batch_size} on {self.devices} device{'s' * (self.devices > 1)}"]
        if self.total_steps:
            facts.append(f"{self.total_steps} steps")
        if self.examples:
            facts.append(f"{self.examples} examples")
        if self.resumes_from:
            facts.append(f"resuming from step {self.resumes_from}")
        lines = [f"No fault found in {self.task}:{self.preset}: {', '.join(facts)}."]
        return "\n".join(lines + [f"Not checked: {what}." for what in self.unchecked])


def check_settings(config: ConfigDict, devices: int) -> Findings:
    """For a run whose files are on other hosts."""
    check_present(config, looks_at_paths=False)
    findings = _first_findings(settled(config, devices), devices)
    findings.unchecked.append(
        "the weights, the data and the work directory, which are on the job's hosts"
    )
    return findings


def check_run(config: ConfigDict, workdir: files.PathLike, devices: int) -> Findings:
    with tempfile.TemporaryDirectory(prefix="jaxmorph-") as scratch:
        directory = WorkDirectory(workdir)
        in_bucket = directory.is_remote
        if in_bucket:  # the job's credentials need not be those of this machine
            directory = WorkDirectory(scratch)
        directory.check_usable()
        check_present(config)
        config = settled(config, devices, directory.batch_size())
        findings = _first_findings(config, devices)
        findings.resumes_from = latest_step_in(directory.root / "checkpoints")
        if in_bucket:
            findings.unchecked.append(f"the bucket of {workdir}")

        one_device = Mesh(np.array(jax.local_devices()[:1]), (backend.BATCH_AXIS,))
        parallel = Parallel(one_device, config.accumulation, config.remat, config.shard_state)
        task = TASKS[config.task].load(config, parallel)
        directory.check_same_run(config.to_dict(), weights=describe_inputs(task.inputs))

        slow = [entry for entry in data_entries(config) if not _opens_quickly(entry, config.task)]
        if slow:
            for entry in data_entries(config):
                _sample(entry, config.task)
            findings.unchecked.append(
                f"the examples that the run first makes from {', '.join(slow)}"
            )
        else:
            feed = Feed(config, parallel, task, Path(scratch, "data"))
            directory.check_same_run(config.to_dict(), **feed.describe())
            findings.examples, findings.total_steps = (
                feed.examples,
                count_steps(config, feed.examples),
            )
        return findings


def _first_findings(config: ConfigDict, devices: int) -> Findings:
    needs_data = config.epochs and not config.total_steps
    return Findings(
        config.task,
        config.preset,
        devices,
        config.batch_size,
        None if needs_data else count_steps(config, 0),
    )


def _photos(entry: str) -> Photos:
    folder = Path(entry).expanduser()
    listed = next(filter(is_morph_list, (folder / MORPHS, folder)), None)
    return (
        ListedPhotos(listed)
        if listed and not prepare.read_description(folder)
        else open_photos(entry)
    )


def _opens_quickly(entry: str, task: str) -> bool:
    if synthetic := sources.SYNTHETIC.fullmatch(entry):
        return (
            task in OCULAR_KINDS
            or int(synthetic[1] or sources.DEFAULT_SYNTHETIC_PHOTOS) <= FEW_PHOTOS
        )
    if task in PHOTO_TASKS and (
        entry.startswith(TFDS_PREFIX) or prepare.read_description(Path(entry).expanduser())
    ):
        return True
    return not any(itertools.islice(_photos(entry).rows(), FEW_PHOTOS, None))


def _sample(entry: str, task: str) -> None:
    """Refuses a data set that cannot be split by person, or in which none of some evenly spread photos is usable."""
    if sources.SYNTHETIC.fullmatch(entry):
        return
    folder = Path(entry).expanduser()
    is_prepared = prepare.read_description(folder) is not None
    if is_prepared:
        sources.check_prepared(entry, folder, 0)
    photos = _photos(entry)
    rows: list[Row] = list(photos.rows())
    splits = split_people(rows, entry).values()
    if not {"train", "validation"} <= set(splits):
        raise InputError(
            f"{entry}: needs at least two people, one to train on and one to validate on"
        )
    needs_faces = not is_prepared and task not in (
        *OCULAR_KINDS,
        "mad_densenet",
    )  # these also take eye images
    causes = []
    for row in rows[:: max(len(rows) // SAMPLED_PHOTOS, 1)]:
        try:
            photo, _ = decode_photo(photos.encoded(row["path"]), row["path"])
            if needs_faces:
                find_face(photo, row["path"])
            return
        except InputError as error:
            causes.append(error)
    raise InputError(
        f"{entry}: none of {len(causes)} sampled photos can be used; the first: {causes[0]}"
    )
