"""Reads dlib's serialised face recognition network."""

import io
import math
from pathlib import Path
from typing import Any

import numpy as np

SIGNATURE = b"\x01\x01\x01\x0dloss_metric_2"
# Each record's fields: t tensor, v view of a tensor, i integer, r real.
RECORDS = {
    "con_4": "tiiiiiiivvrrrr",
    "affine_": "tvvi",
    "fc_2": "iitvvirrrr",
    "max_pool_2": "iiiiii",
    "avg_pool_2": "iiiiii",
    "relu_": "",
    "add_prev_": "",
}


class Stream(io.BytesIO):
    def take(self, count: int) -> bytes:
        if not 0 <= count <= len(self.getbuffer()) - self.tell():
            raise EOFError
        return self.read(count)

    def integer(self) -> int:
        control = self.take(1)[0]
        return int.from_bytes(self.take(control & 0x0F), "little") * (-1 if control & 0x80 else 1)

    def text(self) -> str:
        return self.take(self.integer()).decode("ascii")

    def field(self, kind: str) -> Any:
        numbers = [self.integer() for _ in range({"i": 1, "r": 2, "v": 5, "t": 5}[kind])]
        if kind == "t":
            return np.frombuffer(self.take(4 * math.prod(numbers[1:])), "<f4")
        return numbers[1:] if kind == "v" else numbers

    def fields(self, kinds: str) -> list[Any]:
        return [self.field(kind) for kind in kinds]


def read(path: Path) -> dict[str, np.ndarray]:
    """Tensors named `con.N.weight`, `affine.N.bias`, `fc.0.weight` and so on, in PyTorch's layouts."""
    stream = Stream(path.read_bytes()[len(SIGNATURE) :])
    stream.fields("rr" + "i" * 130)
    if stream.text() != "input_rgb_image_sized":
        raise ValueError("it is a dlib network, but not the face recognition ResNet")
    stream.fields("rrrii")
    tensors: dict[str, np.ndarray] = {}
    while stream.tell() < len(stream.getbuffer()):
        is_first = not tensors
        if (record := stream.text()) not in RECORDS:
            raise ValueError(
                f"it has a dlib layer that the face recognition ResNet has not ({record[:20]!r})"
            )
        kinds, values = RECORDS[record], stream.fields(RECORDS[record])
        stream.take(3)
        stream.fields("ttt" + "i" * is_first)
        if "t" in kinds:
            data, shape = values[kinds.index("t")], values[kinds.index("v")]
            weight, bias = np.split(data, [math.prod(shape)])
            layer = record.split("_")[0]
            name = f"{layer}.{sum(key.startswith(layer) and key.endswith('weight') for key in tensors)}"
            if layer == "fc":
                tensors[f"{name}.weight"] = weight.reshape(shape[:2]).T
            else:
                tensors[f"{name}.weight"] = weight.reshape(shape) if layer == "con" else weight
                tensors[f"{name}.bias"] = bias
    return tensors
