"""Reads the constants of an ONNX file, undoing block quantisation."""

from pathlib import Path

import numpy as np

QUANTISATION_BLOCK = 64


def read(path: Path) -> dict[str, np.ndarray]:
    import onnx

    graph = onnx.load_model_from_string(path.read_bytes()).graph
    if any(tensor.data_location == onnx.TensorProto.EXTERNAL for tensor in graph.initializer):
        raise ValueError("it keeps its tensors in other files")
    tensors = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for name in [
        name.removesuffix("_quantized") for name in tensors if name.endswith("_quantized")
    ]:
        levels, zero, scales, shape = (
            tensors.pop(f"{name}_{part}") for part in ("quantized", "zero_point", "scales", "shape")
        )
        block = np.arange(levels.shape[-1]) // QUANTISATION_BLOCK
        tensors[name] = (
            (levels.astype(np.float32) - zero[..., block]) * scales[..., block]
        ).reshape(shape)
    return tensors
