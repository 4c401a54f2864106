"""The contents of published weight files, with a record of which tensors have been used."""

import dataclasses
import pickle
import re
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from jaxmorph.errors import InputError
from jaxmorph.weights.readers import dlib_file, onnx_file, torch_file

LARGEST_INDEX = 1024
MOST_INDEX_DIGITS = 9
LONGEST_CAUSE = 200  # characters of a parser's own message

Reader = Callable[[Path], dict[str, Any]]

# By the bytes that a file starts with.
READERS: dict[bytes, Reader] = {
    torch_file.ZIP_SIGNATURE: torch_file.read,
    pickle.PROTO: torch_file.read,
    dlib_file.SIGNATURE: dlib_file.read,
    onnx_file.SIGNATURE: onnx_file.read,
}


@dataclasses.dataclass
class Checkpoint:
    """Tensors and stored options by dotted name. Every name that it is given is under `prefix`.

    Attributes:
        label: The files, for messages.
        entries: The tensors and options, by their full names.
        prefix: The start of the names that this view sees.
        used: The full names of the tensors that have been read.
        supplied: A sentence for each thing that the files lack, which says what stands in for it.
    """

    label: str
    entries: dict[str, Any]
    prefix: str = ""
    used: set[str] = dataclasses.field(default_factory=set)
    supplied: list[str] = dataclasses.field(default_factory=list)

    def __contains__(self, name: str) -> bool:
        """Whether there is a tensor of this name."""
        return isinstance(self.entries.get(self.prefix + name), np.ndarray)

    def __getitem__(self, name: str) -> np.ndarray:
        """The tensor, which now counts as used."""
        if name not in self:
            raise self.error(f"tensor {self.prefix}{name} is missing")
        self.used.add(self.prefix + name)
        return self.entries[self.prefix + name]

    def get(self, name: str) -> np.ndarray | None:
        if name not in self:
            return None
        return self[name]

    def option(self, name: str) -> Any:
        """A stored string or number, such as a training option, or None."""
        return self.entries.get(self.prefix + name)

    def under(self, prefix: str) -> "Checkpoint":
        """A view of the names that start with `prefix`. It shares this one's records."""
        return dataclasses.replace(self, prefix=self.prefix + prefix)

    def unrecorded(self) -> "Checkpoint":
        """A view whose tensors can be read without counting as used."""
        return dataclasses.replace(self, used=set())

    def matches(self, pattern: str) -> list[re.Match[str]]:
        """A match for each tensor whose whole name fits the regular expression."""
        expression = re.compile(re.escape(self.prefix) + pattern)
        found = []
        for name, entry in self.entries.items():
            match = expression.fullmatch(name)
            if match is not None and isinstance(entry, np.ndarray):
                found.append(match)
        return found

    def has(self, pattern: str) -> bool:
        """Whether any tensor's whole name fits the regular expression."""
        return len(self.matches(pattern)) > 0

    def last_index(self, pattern: str) -> int:
        """The highest number that the pattern's group matches, or 0.

        Layers are counted by this, so that a gap in their numbers shows up as a missing tensor.
        """
        indices = [int(match[1][:MOST_INDEX_DIGITS]) for match in self.matches(pattern)]
        last = max(indices, default=0)
        if last > LARGEST_INDEX:
            raise self.error(f"it numbers a layer past the limit of {LARGEST_INDEX}")
        return last

    def unused(self) -> list[str]:
        """The full names of the tensors that were not read, except batch norms' step counters."""
        names = [match.string for match in self.matches(".*")]
        unread = [name for name in names if name not in self.used]
        return [name for name in unread if not name.endswith("num_batches_tracked")]

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.label}: {cause}")


def read_checkpoint(paths: Sequence[Path]) -> Checkpoint:
    """Reads files that together hold one model."""
    entries: dict[str, Any] = {}
    for path in paths:
        # PyTorch's DataParallel puts "module." before every name.
        content = {name.removeprefix("module."): value for name, value in _read_file(path).items()}

        repeated = sorted(entries.keys() & content.keys())
        if repeated:
            raise InputError(
                f"{path}: {repeated[0]} is also in an earlier file; convert one model at a time"
            )
        entries.update(content)
    return Checkpoint(label=" + ".join(str(path) for path in paths), entries=entries)


def _read_file(path: Path) -> dict[str, Any]:
    if path.is_dir():
        raise InputError(f"{path}: is a folder, not a weight file")
    if not path.is_file():
        raise InputError(f"{path}: no such file")

    read = _reader_of(path)
    try:
        return read(path)
    except (EOFError, zipfile.BadZipFile, pickle.UnpicklingError) as error:
        raise InputError(f"{path}: the file is truncated or damaged; download it again") from error
    except Exception as error:  # a damaged file can trip a parser anywhere
        on_one_line = " ".join(str(error).split())
        cause = on_one_line[:LONGEST_CAUSE] or "it is damaged"
        raise InputError(f"{path}: cannot be read: {cause}") from error


def _reader_of(path: Path) -> Reader:
    """Goes by the file's first bytes, since published files have all sorts of extensions."""
    with path.open("rb") as file:
        start = file.read(32)

    # This goes first: the 8 bytes before its JSON header are a length, and can look like anything.
    if start[8:10] == b'{"':
        return safetensors.numpy.load_file
    for signature, read in READERS.items():
        if start.startswith(signature):
            return read

    if not start:
        what = "empty"
    elif start.lstrip().startswith(b"<"):  # as a failed download from Google Drive is
        what = "a web page"
    else:
        what = "in another format"
    raise InputError(
        f"{path}: not a PyTorch, StyleGAN2-ADA, safetensors, dlib or ONNX weight file "
        f"(it is {what})"
    )
