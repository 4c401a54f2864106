"""Parity cases: checkpoints filled by a formula, and what the original code computes with them."""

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
    if "values" in entry:
        return np.array(entry["values"], entry["dtype"]).reshape(entry["shape"])
    u = np.random.RandomState(zlib.crc32(name.encode())).random_sample(entry["shape"])
    return np.asarray(entry["low"] + (entry["high"] - entry["low"]) * u).astype(entry["dtype"])


def channels_last(x):
    return np.moveaxis(x, -3, -1)


def channels_first(x):
    return np.moveaxis(np.asarray(x), -1, -3)


def enlarged(x, side):
    return x.repeat(side // x.shape[1], 1).repeat(side // x.shape[2], 2)


def relative_error(got, expected):
    return np.linalg.norm(np.asarray(got, float) - expected) / np.linalg.norm(expected)


class Case:
    def __init__(self, name):
        with gzip.open(CASES / name / "manifest.json.gz") as file:
            self.manifest = json.load(file)
        self.expected = dict(np.load(CASES / name / "expected.npz"))

    def input(self, name):
        return filled(name, self.manifest["inputs"][name])

    def images(self, *names):
        return channels_last(np.concatenate([self.input(name) for name in names]))

    def tensors(self):
        return {
            name: filled(name, entry)
            for name, entry in self.manifest["tensors"].items()
            if "classifier." not in name
        }

    def write(self, folder):
        """The files that this case stands in for."""
        container, tensors = self.manifest["container"], self.tensors()
        if isinstance(container.get("files"), dict):
            entries = self.manifest["tensors"]
            parts = {
                file: {f"module.{k}": v for k, v in tensors.items() if entries[k]["file"] == file}
                for file in container["files"]
            }
            return [save_zip(folder / file, part) for file, part in parts.items()]
        if "files" in container:
            parts = [
                {k: v for k, v in tensors.items() if k.startswith(tuple(f["prefixes"]))}
                for f in container["files"]
            ]
            return [
                save_zip(folder / "backbone.pth", parts[0]),
                save_legacy(folder / "linear.pth", parts[1]),
            ]
        if container.get("state_dict_key") == "G_ema":
            return [save_ada(folder / "network.pkl", tensors, self.manifest["config"])]
        if (
            container.get("prefix") == "ema_model."
        ):  # the weights that are not averaged would fit too
            unaveraged = {
                name.removeprefix("ema_"): 0 * x for name, x in tensors.items() if x.size < 1000
            }
            callbacks = {
                Name("pytorch_lightning.callbacks.model_checkpoint", "ModelCheckpoint"): {
                    "monitor": "loss"
                }
            }
            tensors = {"state_dict": unaveraged | tensors, "callbacks": callbacks}
        elif key := container.get("state_dict_key") or "".join(container.get("tensors_at", ())):
            top = {name: tensors.pop(name) for name in container.get("top_level_tensors", ())}
            tensors = {key: tensors, **top, **container.get("other_entries", {})}
        return [save_zip(folder / "checkpoint.pt", tensors)]

    def convert(self, unused=""):
        with tempfile.TemporaryDirectory() as folder:
            model = convert_files(self.write(Path(folder)))
        assert all(re.fullmatch(unused, name) for name in model.about["origin"]["unused_tensors"])
        return model

    def check(self, outputs, strides=None):
        """Compares every recorded output. Arrays of rank 4 in `outputs` are channels-last."""
        assert outputs.keys() == self.expected.keys()
        self.check_some(
            {name: channels_first(x) if np.ndim(x) == 4 else x for name, x in outputs.items()},
            strides,
        )

    def strides(self):
        """From descriptions such as `[:, ::8, ::4, ::4]`."""
        return {
            name: (1, *map(int, re.findall(r"::(\d+)", how)))
            for name, how in self.manifest["outputs"].items()
        }

    def check_some(self, outputs, strides=None):
        errors = {}
        for name, got in outputs.items():
            record = self.manifest["outputs"][name]
            record = (
                record if isinstance(record, dict) else {"stride": (strides or {}).get(name, ())}
            )
            got = np.asarray(got)[
                tuple(slice(None, None, step) for step in record.get("stride", ()))
            ]
            assert got.shape == self.expected[name].shape, name
            error = relative_error(got, self.expected[name])
            if not error <= record.get("tolerance", self.manifest["tolerance"]):
                errors[name] = error
        assert not errors
