"""Training state in Orbax checkpoints: the latest few, and the best by validation."""

import logging
import math

import orbax.checkpoint as ocp
from etils import epath

from jaxmorph.training.distributed import failures
from jaxmorph.training.distributed.parallel import Tree
from jaxmorph.training.storage import buckets


def latest_step_in(folder: epath.Path) -> int:
    """The step of the last whole checkpoint, or 0.

    In a bucket, a checkpoint has its final name while it is being written, so names do not tell.
    """
    return max(ocp.utils.checkpoint_steps(folder), default=0)


class _FailedSave(logging.Handler):
    """Notices a save that fails in the background.

    Orbax only logs the failure, and raises it at the next save, which may be hours away.
    """

    def __init__(self, folder: epath.Path) -> None:
        super().__init__(logging.ERROR)
        self.folder = folder
        self.error: Exception | None = None

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        if record.threadName == "async_save" and isinstance(error, Exception):
            self.error = buckets.explained(error, self.folder)
            failures.report(self.error)


def _loss(scores: dict[str, float]) -> float:
    return scores["loss"]


class Checkpoints:
    """Keeps the latest `keep` checkpoints, and the one with the lowest validation loss."""

    def __init__(self, folder: epath.Path, keep: int) -> None:
        self.folder = folder

        policies = ocp.checkpoint_managers
        latest = policies.LatestN(keep)
        best = policies.BestN(
            get_metric_fn=_loss, reverse=True, n=1, keep_checkpoints_without_metrics=False
        )
        options = ocp.CheckpointManagerOptions(
            preservation_policy=policies.AnyPreservationPolicy([latest, best]),
            best_fn=_loss,  # without it, scores are not stored
            best_mode="min",
            cleanup_tmp_directories=True,  # left by a run that was killed while saving
        )
        with buckets.errors_explained(folder):
            self._manager = ocp.CheckpointManager(folder, options=options)

        self._failed_save = _FailedSave(folder)
        logging.getLogger("absl").addHandler(self._failed_save)

    def latest_step(self) -> int:
        """The step of the last checkpoint, or 0."""
        return self._manager.latest_step() or 0

    def best_loss(self) -> float:
        """The lowest validation loss so far, or infinity."""
        self.wait()
        stored = (self._manager.metrics(step) for step in self._manager.all_steps())
        return min((_loss(scores) for scores in stored if scores), default=math.inf)

    def save(
        self, step: int, state: Tree, counts: dict[str, int], scores: dict[str, float] | None
    ) -> None:
        """Returns once the state is copied; the files are written in the background."""
        items = ocp.args.Composite(
            state=ocp.args.StandardSave(state), counts=ocp.args.JsonSave(counts)
        )
        with buckets.errors_explained(self.folder):
            self._manager.save(step, args=items, metrics=scores, force=True)

    def check(self) -> None:
        """Raises the error of a save that has failed in the background."""
        if self._failed_save.error:
            raise self._failed_save.error

    def wait(self) -> None:
        """Waits for a save that is being written."""
        with buckets.errors_explained(self.folder):
            self._manager.wait_until_finished()

    def restore(self, abstract_state: Tree) -> tuple[Tree, dict[str, int]]:
        """The last state and counts. The state is placed as `abstract_state` says."""
        items = ocp.args.Composite(
            state=ocp.args.StandardRestore(abstract_state), counts=ocp.args.JsonRestore()
        )
        with buckets.errors_explained(self.folder):
            restored = self._manager.restore(self.latest_step(), args=items)
        return restored["state"], restored["counts"]

    def close(self) -> None:
        try:
            with buckets.errors_explained(self.folder):
                self._manager.close()
        finally:
            logging.getLogger("absl").removeHandler(self._failed_save)
