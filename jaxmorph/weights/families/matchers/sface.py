"""OpenCV's SFace ONNX file. Its names come from MXNet, and join their parts with underscores."""

from jaxmorph.models.matchers.base import FixedSizes
from jaxmorph.models.matchers.sface import WIDTHS, SFace
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint


def recognises(checkpoint: Checkpoint) -> bool:
    return "conv_2_dw_conv2d_weight" in checkpoint


def convert(checkpoint: Checkpoint) -> Model:
    subtracted = checkpoint["scalar_op1"].tolist()
    factor = checkpoint["scalar_op2"].tolist()
    if subtracted != [127.5] or factor != [1 / 128]:
        raise checkpoint.error("it scales its input differently from SFace")
    return Model("sface", {"matcher": fill(SFace(FixedSizes()), checkpoint, _table())})


def _table() -> Table:
    table = {
        **_unit("stem", "conv_1"),
        **_norm("feature_norm", "bn1"),
        "linear.kernel": "pre_fc1_weight",
        "linear.bias": "pre_fc1_bias",
        **_norm("embedding_norm", "fc1"),
    }
    for block in range(len(WIDTHS)):
        table |= _unit(f"depthwise.{block}", f"conv_{block + 2}_dw")
        table |= _unit(f"pointwise.{block}", f"conv_{block + 2}")
    return table


def _unit(ours: str, theirs: str) -> dict[str, str]:
    return {
        f"{ours}.conv.kernel": f"{theirs}_conv2d_weight",
        **_norm(f"{ours}.norm", f"{theirs}_batchnorm"),
        f"{ours}.activation.slope": f"{theirs}_relu_gamma",
    }


def _norm(ours: str, theirs: str) -> dict[str, str]:
    return {
        f"{ours}.scale": f"{theirs}_gamma",
        f"{ours}.bias": f"{theirs}_beta",
        f"{ours}.running_mean": f"{theirs}_moving_mean",
        f"{ours}.running_var": f"{theirs}_moving_var",
    }
