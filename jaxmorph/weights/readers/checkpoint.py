"""The contents of published weight files, with a record of which tensors have been used."""

import dataclasses
import pickle
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from jaxmorph.errors import InputError
from jaxmorph.weights.readers import dlib_file, onnx_file, torch_file

LARGEST_INDEX = 1024


@dataclasses.dataclass
class Checkpoint:
    label: str
    entries: dict[str, Any]  # tensors and stored options, by dotted name
    prefix: str = ""
    used: set[str] = dataclasses.field(default_factory=set)
    supplied: list[str] = dataclasses.field(
        default_factory=list
    )  # what the files lack, and what stands in for it

    def __contains__(self, name: str) -> bool:
        return isinstance(self.entries.get(self.prefix + name), np.ndarray)

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self:
            raise self.error(f"tensor {self.prefix}{name} is missing")
        self.used.add(self.prefix + name)
        return self.entries[self.prefix + name]

    def get(self, name: str) -> np.ndarray | None:
        return self[name] if name in self else None  # noqa: SIM401

    def under(self, prefix: str) -> "Checkpoint":
        return dataclasses.replace(self, prefix=self.prefix + prefix)

    def option(self, name: str) -> Any:
        return self.entries.get(self.prefix + name)

    def matches(self, pattern: str) -> list[re.Match[str]]:
        found = (re.fullmatch(re.escape(self.prefix) + pattern, name) for name in self.entries)
        return [
            match for match in found if match and isinstance(self.entries[match.string], np.ndarray)
        ]

    def last_index(self, pattern: str) -> int:
        """The highest number in the pattern's group. Counting to there makes a gap a missing tensor."""
        last = max((int(match[1][:9]) for match in self.matches(pattern)), default=0)
        if last > LARGEST_INDEX:
            raise self.error(f"it numbers a layer past the limit of {LARGEST_INDEX}")
        return last

    def unused(self) -> list[str]:
        names = [match.string for match in self.matches(".*")]
        return [
            name
            for name in names
            if name not in self.used and not name.endswith("num_batches_tracked")
        ]

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.label}: {cause}")


def read_checkpoint(paths: Sequence[Path]) -> Checkpoint:
    """Reads files that together hold one model."""
    entries: dict[str, Any] = {}
    for path in paths:
        content = {
            name.removeprefix("module."): value for name, value in _read_file(path).items()
        }  # DataParallel's
        if repeated := sorted(entries.keys() & content.keys()):
            raise InputError(
                f"{path}: {repeated[0]} is also in an earlier file; convert one model at a time"
            )
        entries |= content
    return Checkpoint(" + ".join(map(str, paths)), entries)


def _read_file(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(
            f"{path}: {'is a folder, not a weight file' if path.is_dir() else 'no such file'}"
        )
    with path.open("rb") as file:
        start = file.read(32)
    readers: dict[bytes, Any] = {
        b"PK": torch_file.read,
        b"\x80": torch_file.read,
        dlib_file.SIGNATURE: dlib_file.read,
        b"\x08": onnx_file.read,
    }
    read = next((read for signature, read in readers.items() if start.startswith(signature)), None)
    if start[8:10] == b'{"':  # after the header's length, which can be any bytes
        read = safetensors.numpy.load_file
    if read is None:
        kind = (
            "empty"
            if not start
            else "a web page"
            if start.lstrip().startswith(b"<")
            else "in another format"
        )
        raise InputError(
            f"{path}: not a PyTorch, StyleGAN2-ADA, safetensors, dlib or ONNX weight file (it is {kind})"
        )
    try:
        return read(path)
    except (EOFError, zipfile.BadZipFile, pickle.UnpicklingError) as error:
        raise InputError(f"{path}: the file is truncated or damaged; download it again") from error
    except Exception as error:  # a damaged file can trip a parser anywhere
        raise InputError(
            f"{path}: cannot be read: {' '.join(str(error).split())[:200] or 'it is damaged'}"
        ) from error
