"""Reads dlib's serialised face recognition network.

The file is a header, the input layer, and then a record for each layer. A record is its name and
its fields, with nothing to say where it ends, so the fields of every kind of layer are listed here.
"""

import collections
import io
import math
from pathlib import Path
from typing import Any

import numpy as np

SIGNATURE = b"\x01\x01\x01\x0dloss_metric_2"
INPUT_LAYER = "input_rgb_image_sized"

# A letter for each field: t is a tensor, v a view of one, i an integer and r a real number.
HEADER = "rr" + "i" * 130  # the loss's two settings, and a version for each of the nested layers
INPUT_FIELDS = "rrrii"  # the colours' means, and the size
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
    """Reads dlib's encodings, and raises EOFError where the data ends too soon."""

    def remaining(self) -> int:
        return len(self.getbuffer()) - self.tell()

    def take(self, count: int) -> bytes:
        if not 0 <= count <= self.remaining():
            raise EOFError
        return self.read(count)

    def integer(self) -> int:
        """A byte that has the sign and the length, and then so many bytes."""
        control = self.take(1)[0]
        magnitude = int.from_bytes(self.take(control & 0x0F), "little")
        return -magnitude if control & 0x80 else magnitude

    def text(self) -> str:
        return self.take(self.integer()).decode("ascii")

    def shape(self) -> list[int]:
        """The four sides of a tensor or a view, which follow its version."""
        self.integer()
        return [self.integer() for _ in range(4)]

    def field(self, letter: str) -> Any:
        """A tensor's flat values, a view's shape, an integer, or a real's mantissa and exponent."""
        if letter == "t":
            count = math.prod(self.shape())
            return np.frombuffer(self.take(4 * count), "<f4")
        if letter == "v":
            return self.shape()
        if letter == "r":
            return self.integer(), self.integer()
        return self.integer()

    def fields(self, letters: str) -> list[Any]:
        return [self.field(letter) for letter in letters]


def read(path: Path) -> dict[str, np.ndarray]:
    """Tensors in PyTorch's layouts, named as in `con.0.weight`, `affine.0.bias`, `fc.0.weight`."""
    stream = Stream(path.read_bytes()[len(SIGNATURE) :])
    stream.fields(HEADER)
    if stream.text() != INPUT_LAYER:
        raise ValueError("it is a dlib network, but not the face recognition ResNet")
    stream.fields(INPUT_FIELDS)

    tensors: dict[str, np.ndarray] = {}
    counts: collections.Counter[str] = collections.Counter()
    while stream.remaining() > 0:
        record = stream.text()
        if record not in RECORDS:
            raise ValueError(
                f"it has a dlib layer that the face recognition ResNet has not ({record[:20]!r})"
            )
        letters = RECORDS[record]
        values = stream.fields(letters)
        _skip_training_state(stream, is_first_layer=not tensors)

        if "t" in letters:
            layer = record.split("_")[0]
            data = values[letters.index("t")]
            weight_shape = values[letters.index("v")]
            for field, tensor in _parameters(layer, data, weight_shape).items():
                tensors[f"{layer}.{counts[layer]}.{field}"] = tensor
            counts[layer] += 1
    return tensors


def _skip_training_state(stream: Stream, is_first_layer: bool) -> None:
    """Every record ends in three flags and three tensors, and the first in one more integer."""
    stream.take(3)
    stream.fields("ttt")
    if is_first_layer:
        stream.integer()


def _parameters(layer: str, data: np.ndarray, weight_shape: list[int]) -> dict[str, np.ndarray]:
    """A layer's weight and bias, which dlib stores one after the other in one tensor."""
    weight, bias = np.split(data, [math.prod(weight_shape)])
    if layer == "fc":
        return {"weight": weight.reshape(weight_shape[:2]).T}
    if layer == "con":
        return {"weight": weight.reshape(weight_shape), "bias": bias}
    return {"weight": weight, "bias": bias}
