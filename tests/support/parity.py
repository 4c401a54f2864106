"""Parity cases: checkpoints filled by a formula, and what the original code computes with them.

Each folder in `tests/parity/` has a `manifest.json.gz`, with the names, shapes and ranges of the
published file's tensors and of the inputs, and an `expected.npz` with the original's outputs.
"""

import gzip
import json
import re
import tempfile
import zlib
from pathlib import Path

import numpy as np

from jaxmorph.weights.convert import convert_files
from tests.support.torch_files import Name, save_ada, save_legacy, save_zip

CASES = Path(__file__).parents[1] / "parity"


def filled(name, entry):
    """A manifest's tensor: its listed values, or a uniform draw that is seeded by its name."""
    if "values" in entry:
        return np.array(entry["values"], entry["dtype"]).reshape(entry["shape"])
    random = np.random.RandomState(zlib.crc32(name.encode()))
    uniform = random.random_sample(entry["shape"])
    values = entry["low"] + (entry["high"] - entry["low"]) * uniform
    return np.asarray(values).astype(entry["dtype"])


def channels_last(x):
    return np.moveaxis(x, -3, -1)


def channels_first(x):
    return np.moveaxis(np.asarray(x), -1, -3)


def enlarged(x, side):
    """`[B, h, w, C]` to `[B, side, side, C]`, by repeating pixels."""
    return x.repeat(side // x.shape[1], axis=1).repeat(side // x.shape[2], axis=2)


def relative_error(got, expected):
    return np.linalg.norm(np.asarray(got, float) - expected) / np.linalg.norm(expected)


class Case:
    """One folder of `tests/parity/`."""

    def __init__(self, name):
        with gzip.open(CASES / name / "manifest.json.gz") as file:
            self.manifest = json.load(file)
        self.expected = dict(np.load(CASES / name / "expected.npz"))

    def input(self, name):
        return filled(name, self.manifest["inputs"][name])

    def images(self, *names):
        """The named inputs as one batch, channels last."""
        return channels_last(np.concatenate([self.input(name) for name in names]))

    def tensors(self):
        """The checkpoint's tensors, without a classifier's, which are large and never used."""
        entries = self.manifest["tensors"].items()
        return {name: filled(name, entry) for name, entry in entries if "classifier." not in name}

    def write(self, folder):
        """Writes the files that this case stands in for, as they are published. Gives the paths."""
        container = self.manifest["container"]
        tensors = self.tensors()

        if isinstance(container.get("files"), dict):
            return _write_file_for_each_network(folder, tensors, self.manifest)
        if "files" in container:
            return _write_lpips_files(folder, tensors, container)
        if container.get("state_dict_key") == "G_ema":
            return [save_ada(folder / "network.pkl", tensors, self.manifest["config"])]
        if container.get("prefix") == "ema_model.":
            return [save_zip(folder / "checkpoint.pt", _as_lightning_checkpoint(tensors))]
        return [save_zip(folder / "checkpoint.pt", _as_checkpoint(tensors, container))]

    def convert(self, unused=""):
        """The converted model. Only tensors whose names match `unused` may be left over."""
        with tempfile.TemporaryDirectory() as folder:
            model = convert_files(self.write(Path(folder)))
        for name in model.about["origin"]["unused_tensors"]:
            assert re.fullmatch(unused, name), name
        return model

    def strides(self):
        """Each output's strides, from a description such as `[:, ::8, ::4, ::4]`."""
        strides = {}
        for name, description in self.manifest["outputs"].items():
            steps = [int(step) for step in re.findall(r"::(\d+)", description)]
            strides[name] = (1, *steps)
        return strides

    def check(self, outputs, strides=None):
        """Compares every recorded output. Arrays of rank 4 in `outputs` are channels-last."""
        assert outputs.keys() == self.expected.keys()
        as_recorded = {
            name: channels_first(output) if np.ndim(output) == 4 else output
            for name, output in outputs.items()
        }
        self.check_some(as_recorded, strides)

    def check_some(self, outputs, strides=None):
        """Compares the outputs given, which are laid out as the recorded ones.

        Large outputs were recorded at a stride. `strides` gives those that the manifest does not.
        """
        too_far = {}
        for name, output in outputs.items():
            record = self.manifest["outputs"][name]
            if not isinstance(record, dict):
                record = {"stride": (strides or {}).get(name, ())}

            recorded_part = tuple(slice(None, None, step) for step in record.get("stride", ()))
            got = np.asarray(output)[recorded_part]
            assert got.shape == self.expected[name].shape, name

            error = relative_error(got, self.expected[name])
            tolerance = record.get("tolerance", self.manifest["tolerance"])
            if np.isnan(error) or error > tolerance:
                too_far[name] = error
        assert not too_far, too_far


def _write_file_for_each_network(folder, tensors, manifest):
    """DOOMGAN's way: one file for each network, saved from inside `DataParallel`."""
    contents = {file: {} for file in manifest["container"]["files"]}
    for name, tensor in tensors.items():
        file = manifest["tensors"][name]["file"]
        if file in contents:
            contents[file][f"module.{name}"] = tensor
    return [save_zip(folder / file, content) for file, content in contents.items()]


def _write_lpips_files(folder, tensors, container):
    """LPIPS's way: torchvision's backbone, and the linear weights in PyTorch's old format."""

    def tensors_of(file):
        prefixes = tuple(file["prefixes"])
        return {name: tensor for name, tensor in tensors.items() if name.startswith(prefixes)}

    backbone, linear = container["files"]
    return [
        save_zip(folder / "backbone.pth", tensors_of(backbone)),
        save_legacy(folder / "linear.pth", tensors_of(linear)),
    ]


def _as_lightning_checkpoint(averaged):
    """DiffAE's way. The weights that are not averaged would fit too, so some are there as zeros."""
    unaveraged = {
        name.removeprefix("ema_"): np.zeros_like(tensor)
        for name, tensor in averaged.items()
        if tensor.size < 1000
    }
    callback = Name("pytorch_lightning.callbacks.model_checkpoint", "ModelCheckpoint")
    return {"state_dict": unaveraged | averaged, "callbacks": {callback: {"monitor": "loss"}}}


def _as_checkpoint(tensors, container):
    """The tensors alone, or under the container's key and beside its other entries."""
    key = container.get("state_dict_key") or "".join(container.get("tensors_at", ()))
    if not key:
        return tensors

    top_level = {name: tensors[name] for name in container.get("top_level_tensors", ())}
    inner = {name: tensor for name, tensor in tensors.items() if name not in top_level}
    return {key: inner, **top_level, **container.get("other_entries", {})}
