import jax

from tests.support.activations import with_activations
from tests.support.parity import Case

# The case keeps every so many channels, rows and columns of each output.
STRIDES = {
    "logits": (1, 1, 9, 9),
    "logits16": (1, 1, 21, 21),
    "logits32": (1, 1, 21, 21),
    "ffm": (1, 32, 3, 3),
    "cp.resnet.layer2": (1, 16, 3, 3),
    "cp.resnet.layer4": (1, 32, 1, 1),
    "cp.conv_head16": (1, 16, 3, 3),
}


def test_parser_matches_the_original(both_forms):
    case = Case("bisenet_face_parsing")

    @jax.jit
    def outputs(parser, x):
        logits, seen = with_activations(lambda network: network.outputs(x, x.shape[1:3]), parser)
        return {
            "logits": logits[0],
            "logits16": logits[1],
            "logits32": logits[2],
            "ffm": seen["fusion.__call__"][0],
            "cp.resnet.layer2": seen["stages.1.__call__"][0],
            "cp.resnet.layer4": seen["stages.3.__call__"][0],
            "cp.conv_head16": seen["smooth16.__call__"][0],
        }

    images = case.images("image_0", "image_1", "image_2")
    case.check(outputs(case.convert().part("parser"), images), STRIDES)
