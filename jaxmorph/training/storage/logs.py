"""What a run reports: `metrics.jsonl`, TensorBoard events, sample pictures and lines on standard error."""

import collections
import datetime
import json
import time
from pathlib import Path

import numpy as np
import tensorboardX

from jaxmorph.io import files
from jaxmorph.io.photos import to_bytes, write_photo
from jaxmorph.progress import note
from jaxmorph.training.storage.workdir import METRICS


class Log:
    """Averages metrics between reports. Only the leading process has one."""

    def __init__(self, folder: Path, start: int, total_steps: int, batch_size: int) -> None:
        self.folder, self.total_steps, self.batch_size = folder, total_steps, batch_size
        self._forget_after(start)
        self._events = tensorboardX.SummaryWriter(str(folder / "tensorboard"), purge_step=start + 1)
        self._values: dict[str, list[float]] = collections.defaultdict(list)
        self._first: tuple[int, float] | None = None
        self._seconds = self._waited = 0.0
        self._steps = 0
        self._validation: dict[str, float] = {}

    def add(self, step: int, metrics: dict[str, float], seconds: float, waited: float) -> None:
        for name, value in metrics.items():
            self._values[name].append(value)
        self._first = self._first or (
            step,
            time.monotonic(),
        )  # the first step's time is mostly compilation
        self._seconds, self._waited, self._steps = (
            self._seconds + seconds,
            self._waited + waited,
            self._steps + 1,
        )

    def add_validation(
        self, step: int, scores: dict[str, float], images: np.ndarray, description: str
    ) -> None:
        picture = to_bytes(np.vstack([np.hstack(list(row)) for row in images]))
        write_photo(
            self.folder / "samples" / f"{step:08}.png", picture, {"description": description}
        )
        self._events.add_image("samples", picture, step, dataformats="HWC")
        self._validation = {f"validation_{name}": value for name, value in scores.items()}

    def report(self, step: int, counts: dict[str, int]) -> None:
        row = (
            {name: float(np.mean(values)) for name, values in self._values.items()}
            | self._validation
            | counts
        )
        row["images_per_second"] = self._steps * self.batch_size / self._seconds
        row["input_wait"] = min(self._waited / self._seconds, 1.0)
        with (self.folder / METRICS).open("a") as file:
            file.write(json.dumps({"step": step} | row) + "\n")
        for name, value in row.items():
            self._events.add_scalar(name, value, step)
        self._events.flush()
        note(self._line(step, row))
        self._values.clear()
        self._validation, self._seconds, self._waited, self._steps = {}, 0.0, 0.0, 0

    def close(self) -> None:
        self._events.close()

    def _line(self, step: int, row: dict[str, float]) -> str:
        parts = [f"step {step}/{self.total_steps}", f"loss {row['loss']:.4f}"]
        if "validation_loss" in row:
            parts.append(f"validation {row['validation_loss']:.4f}")
        parts += [f"{row['images_per_second']:.3g} images/s", f"input wait {row['input_wait']:.0%}"]
        if "crop_fallback" in row:
            parts.append(f"fixed crop {row['crop_fallback']:.0%}")
        if row["corrupt_photos"]:
            parts.append(f"{row['corrupt_photos']} corrupt photos replaced")
        if self._first and self._first[0] < step < self.total_steps:
            left = (
                (time.monotonic() - self._first[1])
                / (step - self._first[0])
                * (self.total_steps - step)
            )
            parts.append(f"{datetime.timedelta(seconds=round(left))} left")
        return "  ".join(parts)

    def _forget_after(self, step: int) -> None:
        """Steps past the checkpoint are about to be run again, and a killed run may have left half a line."""
        path = self.folder / METRICS
        lines = path.read_text().splitlines(keepends=True) if path.exists() else []
        with files.staged(path) as draft:
            draft.write_text(
                "".join(
                    line
                    for line in lines
                    if line.endswith("\n") and json.loads(line)["step"] <= step
                )
            )
