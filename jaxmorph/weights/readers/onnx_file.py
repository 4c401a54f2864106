"""Reads the constants of an ONNX file, and undoes OpenCV's block quantisation of them."""

from pathlib import Path

import numpy as np

SIGNATURE = b"\x08"  # the tag of the first field, the format's version
QUANTISATION_BLOCK = 64  # so many values share a zero point and a scale


def read(path: Path) -> dict[str, np.ndarray]:
    import onnx  # slow to import

    constants = onnx.load_model_from_string(path.read_bytes()).graph.initializer
    if any(constant.data_location == onnx.TensorProto.EXTERNAL for constant in constants):
        raise ValueError("it keeps its tensors in other files")
    tensors = {constant.name: onnx.numpy_helper.to_array(constant) for constant in constants}

    quantised = [name.removesuffix("_quantized") for name in tensors if name.endswith("_quantized")]
    for name in quantised:
        levels = tensors.pop(f"{name}_quantized").astype(np.float32)
        zero_points = tensors.pop(f"{name}_zero_point")
        scales = tensors.pop(f"{name}_scales")
        shape = tensors.pop(f"{name}_shape")

        block = np.arange(levels.shape[-1]) // QUANTISATION_BLOCK
        tensors[name] = ((levels - zero_points[..., block]) * scales[..., block]).reshape(shape)
    return tensors
