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


@dataclasses.dataclass(frozen=True)
class Name:
    """Pickles as a reference to `module.name`, which need not exist."""

    module: str
    name: str

    def __call__(self):
        raise AssertionError("only here to be pickled")


@dataclasses.dataclass
class Call:
    function: Name
    arguments: tuple
    state: object = None


@dataclasses.dataclass
class View:
    storage: np.ndarray
    offset: int
    shape: tuple
    strides: tuple


@dataclasses.dataclass
class _Storage:
    data: np.ndarray


class _Pickler(pickle._Pickler):
    def __init__(self, file, inline=False):
        super().__init__(file, protocol=3)
        self.storages, self.inline = [], inline

    def persistent_id(self, value):
        if not isinstance(value, _Storage) or self.inline:
            return None
        self.storages.append(value.data)
        kind = Name("torch", STORAGES[value.data.dtype.name] + "Storage")
        return "storage", kind, str(len(self.storages) - 1), "cuda:0", value.data.size

    def save(self, value, save_persistent_id=True):
        if isinstance(value, np.ndarray):
            strides = np.empty(value.shape, "u1").strides
            value = View(value.reshape(-1), 0, value.shape, strides)
        if isinstance(value, View):
            arguments = (
                _Storage(value.storage),
                value.offset,
                value.shape,
                value.strides,
                False,
                collections.OrderedDict(),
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
    file = io.BytesIO()
    for header in (0x1950A86A20F9469CFC6C, 1001, {"little_endian": True}):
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
    pickler = _Pickler(index := io.BytesIO())
    pickler.dump(content)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("archive/data.pkl", index.getvalue())
        for key, data in enumerate(pickler.storages):
            archive.writestr(f"archive/data/{key}", data.tobytes())
    return path


def save_ada(path, tensors, options, source="raise SystemExit"):
    """A pickle of whole modules, each with its source text."""

    def module(own, attributes):
        children = collections.defaultdict(dict)
        for name, tensor in own.items():
            if "." in name:
                children[name.split(".", 1)[0]][name.split(".", 1)[1]] = tensor
        state = {
            "_parameters": collections.OrderedDict(
                (name, tensor) for name, tensor in own.items() if "." not in name
            ),
            "_modules": collections.OrderedDict(
                (name, module(child, {})) for name, child in children.items()
            ),
            **attributes,
        }
        record = {
            "type": "class",
            "version": 6,
            "module_src": source,
            "class_name": "Module",
            "state": state,
        }
        return Call(Name("torch_utils.persistence", "_reconstruct_persistent_obj"), (record,))

    with path.open("wb") as file:
        _Pickler(file, inline=True).dump(
            {"G_ema": module(tensors, {"_init_kwargs": options}), "augment_pipe": None}
        )
    return path
