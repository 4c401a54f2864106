"""Reads PyTorch's zip and legacy files, and StyleGAN2-ADA's pickles, without PyTorch.

Each is a pickle in which a tensor is a view of a storage. The storages' bytes lie outside the
pickle: in other members of the zip, or after it in the legacy format.
"""

import dataclasses
import io
import math
import zipfile
from pathlib import Path
from typing import IO, Any, NamedTuple

import ml_dtypes
import numpy as np

from jaxmorph.weights.readers.pickles import RestrictedUnpickler

ZIP_SIGNATURE = b"PK"
LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
STORAGE_TYPES = {
    "Double": "<f8",
    "Float": "<f4",
    "Half": "<f2",
    "BFloat16": np.dtype(ml_dtypes.bfloat16),
    "Long": "<i8",
    "Int": "<i4",
    "Short": "<i2",
    "Char": "i1",
    "Byte": "u1",
    "Bool": "?",
}
MODULE_FIELDS = ("_parameters", "_buffers", "_modules")  # left out of names, as in a state dict

# Limits on what a small file can make us build.
MOST_ENTRIES = 1_000_000
MOST_BROADCAST_ELEMENTS = 1 << 20
MOST_COMPRESSION = 100


@dataclasses.dataclass
class Storage:
    dtype: np.dtype
    data: bytes = b""  # filled in once the pickle has been read


@dataclasses.dataclass
class Tensor:
    """A view of a storage. The offset and the strides count elements."""

    storage: Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def array(self) -> np.ndarray:
        data = self.storage.data
        item_size = self.storage.dtype.itemsize
        if math.prod(self.shape) > max(len(data) // item_size, MOST_BROADCAST_ELEMENTS):
            raise ValueError("a tensor is larger than its data")
        if min((self.offset, *self.strides)) < 0 or not isinstance(data, bytes):
            raise ValueError("a tensor lies outside its data")

        # Unlike as_strided, this constructor checks that the view stays inside the buffer.
        strides = [stride * item_size for stride in self.strides]
        return np.ndarray(self.shape, self.storage.dtype, data, self.offset * item_size, strides)


def read(path: Path) -> dict[str, Any]:
    """Every tensor, string and number in the file, by dotted name."""
    with path.open("rb") as file:
        is_zip = file.read(len(ZIP_SIGNATURE)) == ZIP_SIGNATURE
        file.seek(0)
        content = _read_zip(file, path.stat().st_size) if is_zip else _read_stream(file)
    return _flatten(content)


def _read_zip(file: IO[bytes], file_size: int) -> Any:
    """An archive with one folder, which holds `data.pkl` and a `data/KEY` for each storage."""
    with zipfile.ZipFile(file) as archive:
        names = archive.namelist()
        pickles = [name for name in names if name.endswith("/data.pkl")]
        if not pickles:
            raise ValueError("it is a zip archive, but not one written by torch.save")
        if sum(entry.file_size for entry in archive.infolist()) > MOST_COMPRESSION * file_size:
            raise ValueError(f"it unpacks to over {MOST_COMPRESSION} times its size")

        folder = pickles[0].removesuffix("data.pkl")
        byte_order = f"{folder}byteorder"
        if byte_order in names and archive.read(byte_order) != b"little":
            raise ValueError("it was written on a big-endian machine")

        storages: dict[str, Storage] = {}
        content = _unpickle(io.BytesIO(archive.read(pickles[0])), storages)
        for key, storage in storages.items():
            storage.data = archive.read(f"{folder}data/{key}")
        return content


def _read_stream(file: IO[bytes]) -> Any:
    """A plain pickle, or the legacy format: five pickles, then each storage's length and bytes."""
    storages: dict[str, Storage] = {}
    first = _unpickle(file, storages)
    if not isinstance(first, int) or first != LEGACY_MAGIC:
        return first

    _unpickle(file, storages)  # the format's version
    _unpickle(file, storages)  # a description of the machine that wrote it
    content = _unpickle(file, storages)
    keys = _unpickle(file, storages)

    position = file.tell()
    end = file.seek(0, io.SEEK_END)
    file.seek(position)
    for key in keys:
        count_bytes = file.read(8)
        size = int.from_bytes(count_bytes, "little") * storages[key].dtype.itemsize
        if len(count_bytes) < 8 or file.tell() + size > end:
            raise EOFError
        storages[key].data = file.read(size)
    return content


def _unpickle(file: IO[bytes], storages: dict[str, Storage]) -> Any:
    """Reads one pickle. The storages that it refers to are added to `storages`, still empty."""

    def storage_of(identifier: tuple) -> Storage:
        _, type_name, key = identifier[:3]
        if not isinstance(type_name, str):
            origin = getattr(type_name, "origin", "unknown")
            raise ValueError(f"it holds tensors of an unsupported type ({origin})")
        return storages.setdefault(str(key), Storage(np.dtype(STORAGE_TYPES[type_name])))

    allowed: dict[str, Any] = {
        "torch._utils._rebuild_tensor": _tensor,
        "torch._utils._rebuild_tensor_v2": _tensor,
        "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
        "torch.storage._load_from_bytes": lambda data: _read_stream(io.BytesIO(data)),
        # StyleGAN2-ADA stores each module with its source code. Only its state is taken.
        "torch_utils.persistence._reconstruct_persistent_obj": lambda record: record["state"],
    }
    for type_name in STORAGE_TYPES:
        allowed[f"torch.{type_name}Storage"] = type_name
        allowed[f"torch.cuda.{type_name}Storage"] = type_name
    return RestrictedUnpickler(file, allowed, storage_of).load()


def _tensor(storage: Storage, offset: int, shape: tuple, strides: tuple, *_: Any) -> Tensor:
    return Tensor(storage, int(offset), tuple(map(int, shape)), tuple(map(int, strides)))


class NamedValue(NamedTuple):
    name: str
    value: Any
    parents: tuple[int, ...]  # the ids of the dicts around it, since a pickle can contain itself


def _flatten(content: Any) -> dict[str, Any]:
    """The tensors, strings and numbers of nested dicts, by dotted name and in their order."""
    flat: dict[str, Any] = {}
    pending = [NamedValue("", content, ())]
    for _ in range(MOST_ENTRIES):
        if not pending:
            return flat

        name, value, parents = pending.pop()
        if isinstance(value, Tensor):
            flat[name] = value.array()
        elif isinstance(value, str | int | float):
            flat[name] = value
        elif isinstance(value, dict) and id(value) not in parents:
            for key, child in reversed(value.items()):
                pending.append(NamedValue(_child_name(name, key), child, (*parents, id(value))))
    raise ValueError(f"it holds over {MOST_ENTRIES:,} entries")


def _child_name(parent: str, key: Any) -> str:
    if key in MODULE_FIELDS:
        return parent
    label = key if isinstance(key, str | int) else "?"
    return f"{parent}.{label}".lstrip(".")
