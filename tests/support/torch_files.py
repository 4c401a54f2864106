"""Writes files in PyTorch's and StyleGAN2-ADA's formats, without either."""

import collections
import dataclasses
import io
import pickle
import zipfile

import numpy as np

STORAGES = {
    "float32": "Float",
    "float16": "Half",
    "bfloat16": "BFloat16",
    "int64": "Long",
    "complex64": "ComplexFloat",
}
# What PyTorch's format from before 1.6 starts with: a magic number, a version and the platform.
LEGACY_HEADERS = (0x1950A86A20F9469CFC6C, 1001, {"little_endian": True})


@dataclasses.dataclass(frozen=True)
class Name:
    """Pickles as a reference to `module.name`, which need not exist."""

    module: str
    name: str

    def __call__(self):
        raise AssertionError("only here to be pickled")


@dataclasses.dataclass
class Call:
    """Pickles as `function(*arguments)`, whose result is then given `state`."""

    function: Name
    arguments: tuple
    state: object = None


@dataclasses.dataclass
class View:
    """Pickles as a tensor that looks at part of `storage`. Strides count elements."""

    storage: np.ndarray
    offset: int
    shape: tuple
    strides: tuple


@dataclasses.dataclass
class _Storage:
    data: np.ndarray


class _Pickler(pickle._Pickler):
    """Pickles arrays as PyTorch does tensors.

    Their data is collected in `storages` for the caller to write, or with `inline` goes into the
    pickle itself, as with a plain `pickle.dump` of a tensor.
    """

    def __init__(self, file, inline=False):
        super().__init__(file, protocol=3)
        self.storages = []
        self.inline = inline

    def persistent_id(self, value):
        if not isinstance(value, _Storage) or self.inline:
            return None
        self.storages.append(value.data)
        kind = Name("torch", STORAGES[value.data.dtype.name] + "Storage")
        return "storage", kind, str(len(self.storages) - 1), "cuda:0", value.data.size

    def save(self, value, save_persistent_id=True):
        if isinstance(value, np.ndarray):
            strides = np.empty(value.shape, np.uint8).strides  # of bytes, and so in elements
            value = View(value.reshape(-1), 0, value.shape, strides)
        if isinstance(value, View):
            arguments = (
                _Storage(value.storage),
                value.offset,
                value.shape,
                value.strides,
                False,  # requires_grad
                collections.OrderedDict(),  # backward hooks
            )
            value = Call(Name("torch._utils", "_rebuild_tensor_v2"), arguments)
        if isinstance(value, _Storage) and self.inline:
            value = Call(Name("torch.storage", "_load_from_bytes"), (legacy_bytes(value),))

        if isinstance(value, Name):
            self.write(pickle.GLOBAL + f"{value.module}\n{value.name}\n".encode())
        elif isinstance(value, Call):
            self.save_reduce(value.function, value.arguments, value.state)
        else:
            super().save(value, save_persistent_id)


def legacy_bytes(content):
    """The format from before PyTorch 1.6: several pickles in a row, then each storage."""
    file = io.BytesIO()
    for header in LEGACY_HEADERS:
        pickle.dump(header, file, 2)

    pickler = _Pickler(file)
    pickler.dump(content)

    pickle.dump([str(key) for key in range(len(pickler.storages))], file, 2)
    for data in pickler.storages:
        file.write(data.size.to_bytes(8, "little") + data.tobytes())
    return file.getvalue()


def save_legacy(path, content):
    path.write_bytes(legacy_bytes(content))
    return path


def save_zip(path, content):
    """Today's format: an archive of one pickle, and a file for each storage."""
    index = io.BytesIO()
    pickler = _Pickler(index)
    pickler.dump(content)

    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("archive/data.pkl", index.getvalue())
        for key, data in enumerate(pickler.storages):
            archive.writestr(f"archive/data/{key}", data.tobytes())
    return path


def save_ada(path, tensors, options, source="raise SystemExit"):
    """StyleGAN2-ADA's format: a pickle of whole modules, each with its `source` text."""
    generator = _ada_module(tensors, source, _init_kwargs=options)
    with path.open("wb") as file:
        _Pickler(file, inline=True).dump({"G_ema": generator, "augment_pipe": None})
    return path


def _ada_module(tensors, source, **attributes):
    """A module with those tensors. A name with a dot belongs to one of its children."""
    parameters = collections.OrderedDict()
    tensors_by_child = collections.defaultdict(dict)
    for name, tensor in tensors.items():
        if "." in name:
            child, rest = name.split(".", 1)
            tensors_by_child[child][rest] = tensor
        else:
            parameters[name] = tensor

    children = collections.OrderedDict()
    for child, child_tensors in tensors_by_child.items():
        children[child] = _ada_module(child_tensors, source)

    record = {
        "type": "class",
        "version": 6,
        "module_src": source,
        "class_name": "Module",
        "state": {"_parameters": parameters, "_modules": children, **attributes},
    }
    return Call(Name("torch_utils.persistence", "_reconstruct_persistent_obj"), (record,))
