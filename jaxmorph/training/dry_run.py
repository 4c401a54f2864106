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
from jaxmorph.data.index import rules
from jaxmorph.data.index.layouts import TFDS_PREFIX, PhotoCollection, open_photos
from jaxmorph.data.index.morph_list import MORPHS, ListedPhotos, is_morph_list
from jaxmorph.data.index.splits import split_people
from jaxmorph.data.preparation import prepare
from jaxmorph.data.sources import prepared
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
from jaxmorph.training.storage.workdir import CHECKPOINTS, DATA, WorkDirectory
from jaxmorph.training.tasks import TASKS
from jaxmorph.weights.kinds import OCULAR_KINDS

# These read prepared photos as they are. The others first make morphs, crops or latents.
PHOTO_TASKS = ("restyle_id", "stylegan2", "diffae")
# These also take images of eyes, in which no face will be found.
EYE_TASKS = (*OCULAR_KINDS, "mad_densenet")
# A data set of up to this many photos is prepared as the run would. A larger one is sampled.
FEW_PHOTOS = 64
SAMPLED_PHOTOS = 16


@dataclasses.dataclass
class DryRunResult:
    """The result of a dry run that found no fault. The fields are the keys of `--json`."""

    task: str
    preset: str
    devices: int
    batch_size: int
    total_steps: int | None  # None where it follows from data that was not opened
    examples: int | None = None
    resumes_from: int = 0
    unchecked: list[str] = dataclasses.field(default_factory=list)

    def describe(self) -> str:
        devices = "1 device" if self.devices == 1 else f"{self.devices} devices"
        facts = [f"batch {self.batch_size} on {devices}"]
        if self.total_steps:
            facts.append(f"{self.total_steps} steps")
        if self.examples:
            facts.append(f"{self.examples} examples")
        if self.resumes_from:
            facts.append(f"resuming from step {self.resumes_from}")

        lines = [f"No fault found in {self.task}:{self.preset}: {', '.join(facts)}."]
        lines += [f"Not checked: {what}." for what in self.unchecked]
        return "\n".join(lines)


def check_settings(config: ConfigDict, devices: int) -> DryRunResult:
    """Checks the settings alone, for a run whose files are on other hosts."""
    check_present(config, looks_at_paths=False)
    findings = _first_findings(settled(config, devices), devices)
    findings.unchecked.append(
        "the weights, the data and the work directory, which are on the job's hosts"
    )
    return findings


def check_run(config: ConfigDict, workdir: files.PathLike, devices: int) -> DryRunResult:
    """Checks the settings, the weights, the data and the work directory, as `train` would."""
    with tempfile.TemporaryDirectory(prefix="jaxmorph-") as scratch:
        directory = WorkDirectory(workdir)
        is_in_bucket = directory.is_remote
        if is_in_bucket:  # the job's credentials need not be those of this machine
            directory = WorkDirectory(scratch)
        directory.check_usable()
        check_present(config)

        config = settled(config, devices, directory.batch_size())
        directory.keep_earlier_settings(config)
        findings = _first_findings(config, devices)
        findings.resumes_from = latest_step_in(directory.root / CHECKPOINTS)
        if is_in_bucket:
            findings.unchecked.append(f"the bucket of {workdir}")

        one_device = Mesh(np.array(jax.local_devices()[:1]), (backend.BATCH_AXIS,))
        parallel = Parallel(one_device, config.accumulation, config.remat, config.shard_state)
        task = TASKS[config.task].load(config, parallel)
        directory.check_same_run(config.to_dict(), weights=describe_inputs(task.inputs))

        entries = data_entries(config)
        slow_entries = [entry for entry in entries if not _opens_quickly(entry, config.task)]
        data_rules = directory.data_rules()
        if data_rules != rules.LATEST and (directory.local / DATA).exists():
            # The run goes on with what an earlier release made, which cannot be made again here.
            findings.unchecked.append(f"the examples in {directory.local / DATA}")
        elif slow_entries:
            for entry in entries:
                _check_sample(entry, config.task)
            findings.unchecked.append(
                f"the examples that the run first makes from {', '.join(slow_entries)}"
            )
        else:
            with rules.following(data_rules):
                feed = Feed(config, parallel, task, Path(scratch, DATA))
            directory.check_same_run(config.to_dict(), **feed.describe())
            findings.examples = feed.examples
            findings.total_steps = count_steps(config, feed.examples)
        return findings


def _first_findings(config: ConfigDict, devices: int) -> DryRunResult:
    length_needs_data = config.epochs and not config.total_steps
    total_steps = None if length_needs_data else count_steps(config, examples=0)
    return DryRunResult(config.task, config.preset, devices, config.batch_size, total_steps)


def _is_prepared(entry: str) -> bool:
    return prepare.read_description(Path(entry).expanduser()) is not None


def _photos_of(entry: str) -> PhotoCollection:
    """The photos that a run would prepare: those of a list of morphs, or of a data set."""
    location = Path(entry).expanduser()
    for candidate in (location / MORPHS, location):
        if is_morph_list(candidate) and not _is_prepared(entry):
            return ListedPhotos(candidate)
    return open_photos(entry)


def _opens_quickly(entry: str, task: str) -> bool:
    """False where the run would first align, morph or encode many photos, which can take hours."""
    synthetic = prepared.SYNTHETIC.fullmatch(entry)
    if synthetic:
        count = int(synthetic[1] or prepared.DEFAULT_SYNTHETIC_PHOTOS)
        return task in OCULAR_KINDS or count <= FEW_PHOTOS

    if task in PHOTO_TASKS and (entry.startswith(TFDS_PREFIX) or _is_prepared(entry)):
        return True

    first_rows = list(itertools.islice(_photos_of(entry).rows(), FEW_PHOTOS + 1))
    return len(first_rows) <= FEW_PHOTOS


def _check_sample(entry: str, task: str) -> None:
    """Refuses a data set that cannot be split by person, or whose sampled photos are all bad."""
    if prepared.SYNTHETIC.fullmatch(entry):
        return
    is_prepared = _is_prepared(entry)
    if is_prepared:
        prepared.check_prepared(entry, Path(entry).expanduser(), 0)

    photos = _photos_of(entry)
    rows = list(photos.rows())
    splits = set(split_people(rows, entry).values())
    if "train" not in splits or "validation" not in splits:
        raise InputError(
            f"{entry}: needs at least two people, one to train on and one to validate on"
        )

    needs_faces = not is_prepared and task not in EYE_TASKS
    spacing = max(len(rows) // SAMPLED_PHOTOS, 1)
    errors = []
    for row in rows[::spacing]:
        try:
            photo, _ = decode_photo(photos.encoded(row["path"]), row["path"])
            if needs_faces:
                find_face(photo, row["path"])
        except InputError as error:
            errors.append(error)
        else:
            return
    raise InputError(
        f"{entry}: none of {len(errors)} sampled photos can be used; the first: {errors[0]}"
    )
