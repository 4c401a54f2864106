import jax

from jaxmorph.nn.pooling import max_pool
from tests.support.parity import Case


def test_parser_matches_the_original():
    case = Case("bisenet_face_parsing")

    @jax.jit
    def outputs(parser, x):
        logits = dict(
            zip(("logits", "logits16", "logits32"), parser.outputs(x, x.shape[1:3]), strict=True)
        )
        fused, context8, _ = parser.feature_maps(x)
        at8 = parser.stages[1](parser.stages[0](max_pool(parser.stem(x), 3, 2, 1, 1)))
        at32 = parser.stages[3](parser.stages[2](at8))
        return logits | {
            "cp.resnet.layer2": at8,
            "cp.resnet.layer4": at32,
            "cp.conv_head16": context8,
            "ffm": fused,
        }

    steps = {"logits": (1, 9), "logits16": (1, 21), "logits32": (1, 21), "ffm": (32, 3)}
    steps |= {"cp.resnet.layer2": (16, 3), "cp.resnet.layer4": (32, 1), "cp.conv_head16": (16, 3)}
    strides = {name: (1, channel, pixel, pixel) for name, (channel, pixel) in steps.items()}
    case.check(
        outputs(case.convert().part("parser"), case.images("image_0", "image_1", "image_2")),
        strides,
    )
