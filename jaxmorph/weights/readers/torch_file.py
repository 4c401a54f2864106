"""Reads PyTorch's zip and legacy files, and StyleGAN2-ADA's pickles, without PyTorch."""

import dataclasses
import io
import math
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import ml_dtypes
import numpy as np

from jaxmorph.weights.readers.pickles import RestrictedUnpickler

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
MOST_ENTRIES = 1_000_000
MOST_BROADCAST_ELEMENTS = 1 << 20


@dataclasses.dataclass
class Storage:
    dtype: np.dtype
    data: bytes = b""


@dataclasses.dataclass
class Tensor:
    storage: Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def array(self) -> np.ndarray:
        size = self.storage.dtype.itemsize
        if math.prod(self.shape) > max(len(self.storage.data) // size, MOST_BROADCAST_ELEMENTS):
            raise ValueError("a tensor is larger than its data")
        if min((self.offset, *self.strides)) < 0 or not isinstance(self.storage.data, bytes):
            raise ValueError("a tensor lies outside its data")
        strides = [stride * size for stride in self.strides]
        # Unlike as_strided, this constructor checks that the view stays inside the buffer.
        return np.ndarray(
            self.shape,
            self.storage.dtype,
            self.storage.data or bytes(0),
            self.offset * size,
            strides,
        )


def read(path: Path) -> dict[str, Any]:
    """Every tensor and plain value in the file, by dotted name."""
    with path.open("rb") as file:
        is_zip = file.read(2) == b"PK"
        file.seek(0)
        content = _read_zip(file, path.stat().st_size) if is_zip else _read_stream(file)
    return dict(_flatten(content))


def _unpickle(file: IO[bytes], storages: dict[str, Storage]) -> Any:
    def storage(identifier: tuple) -> Storage:
        _, dtype, key, *_ = identifier
        if not isinstance(dtype, str):
            raise ValueError(
                f"it holds tensors of an unsupported type ({getattr(dtype, 'origin', 'unknown')})"
            )
        return storages.setdefault(str(key), Storage(np.dtype(STORAGE_TYPES[dtype])))

    def tensor(storage: Storage, offset: int, shape: tuple, strides: tuple, *_: Any) -> Tensor:
        return Tensor(storage, int(offset), tuple(map(int, shape)), tuple(map(int, strides)))

    allowed = {
        **{
            f"{module}.{name}Storage": name
            for name in STORAGE_TYPES
            for module in ("torch", "torch.cuda")
        },
        "torch._utils._rebuild_tensor": tensor,
        "torch._utils._rebuild_tensor_v2": tensor,
        "torch._utils._rebuild_parameter": lambda data, *_: data,
        "torch.storage._load_from_bytes": lambda data: _read_stream(io.BytesIO(data)),
        "torch_utils.persistence._reconstruct_persistent_obj": lambda record: record["state"],
    }
    return RestrictedUnpickler(file, allowed, storage).load()


def _read_zip(file: IO[bytes], file_size: int) -> Any:
    with zipfile.ZipFile(file) as archive:
        index = next((name for name in archive.namelist() if name.endswith("/data.pkl")), None)
        if index is None:
            raise ValueError("it is a zip archive, but not one written by torch.save")
        if sum(entry.file_size for entry in archive.infolist()) > 100 * file_size:
            raise ValueError("it unpacks to over 100 times its size")
        folder = index.removesuffix("data.pkl")
        if (
            f"{folder}byteorder" in archive.namelist()
            and archive.read(f"{folder}byteorder") != b"little"
        ):
            raise ValueError("it was written on a big-endian machine")
        storages: dict[str, Storage] = {}
        content = _unpickle(io.BytesIO(archive.read(index)), storages)
        for key, storage in storages.items():
            storage.data = archive.read(f"{folder}data/{key}")
        return content


def _read_stream(file: IO[bytes]) -> Any:
    """A plain pickle, or the legacy format: five pickles, then each storage's length and bytes."""
    storages: dict[str, Storage] = {}
    first = _unpickle(file, storages)
    if not isinstance(first, int) or first != LEGACY_MAGIC:
        return first
    _version, _system, content, keys = (_unpickle(file, storages) for _ in range(4))
    position, end = file.tell(), file.seek(0, io.SEEK_END)
    file.seek(position)
    for key in keys:
        size = int.from_bytes(length := file.read(8), "little") * storages[key].dtype.itemsize
        if len(length) < 8 or file.tell() + size > end:
            raise EOFError
        storages[key].data = file.read(size)
    return content


def _flatten(content: Any) -> Iterator[tuple[str, Any]]:
    pending: list[tuple[str, Any, tuple[int, ...]]] = [("", content, ())]
    for _ in range(MOST_ENTRIES):
        if not pending:
            return
        name, value, parents = pending.pop()
        if isinstance(value, Tensor):
            yield name, value.array()
        elif isinstance(value, str | int | float):
            yield name, value
        elif isinstance(value, dict) and id(value) not in parents:
            for key, child in reversed(value.items()):
                label = key if isinstance(key, str | int) else "?"
                child_name = name if key in MODULE_FIELDS else f"{name}.{label}".lstrip(".")
                pending.append((child_name, child, (*parents, id(value))))
    raise ValueError(f"it holds over {MOST_ENTRIES:,} entries")
