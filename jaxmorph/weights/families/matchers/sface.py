"""OpenCV's SFace ONNX file."""

from jaxmorph.models.matchers.base import FixedSizes
from jaxmorph.models.matchers.sface import WIDTHS, SFace
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint

NORM_FIELDS = {
    "scale": "gamma",
    "bias": "beta",
    "running_mean": "moving_mean",
    "running_var": "moving_var",
}


def _table() -> Table:
    units = {"stem": "conv_1"}
    for index in range(len(WIDTHS) - 1):
        units |= {
            f"depthwise.{index}": f"conv_{index + 2}_dw",
            f"pointwise.{index}": f"conv_{index + 2}",
        }
    table = {"linear.kernel": "pre_fc1_weight", "linear.bias": "pre_fc1_bias"}
    norms = {"feature_norm": "bn1", "embedding_norm": "fc1"}
    for ours, theirs in units.items():
        table |= {
            f"{ours}.conv.kernel": f"{theirs}_conv2d_weight",
            f"{ours}.activation.slope": f"{theirs}_relu_gamma",
        }
        norms[f"{ours}.norm"] = f"{theirs}_batchnorm"
    return table | {
        f"{ours}.{a}": f"{theirs}_{b}"
        for ours, theirs in norms.items()
        for a, b in NORM_FIELDS.items()
    }


def recognises(checkpoint: Checkpoint) -> bool:
    return "conv_2_dw_conv2d_weight" in checkpoint


def convert(checkpoint: Checkpoint) -> Model:
    if [checkpoint[f"scalar_op{index}"].tolist() for index in (1, 2)] != [[127.5], [1 / 128]]:
        raise checkpoint.error("it scales its input differently from SFace")
    return Model("sface", {"matcher": fill(SFace(FixedSizes()), checkpoint, _table())})
