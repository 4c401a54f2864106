import jax
import pytest

from jaxmorph.io.photos import to_signed
from jaxmorph.weights.catalogue import open_model
from jaxmorph.weights.folder import load_model
from tests.support.parity import Case, channels_last, filled

embed = jax.jit(lambda matcher, crops: matcher(to_signed(crops)))


def test_arcface_matches_insightface():
    case = Case("arcface_irse50")

    @jax.jit
    def outputs(matcher, x):
        stages, embedding = matcher.features(x)
        named = dict(zip(("body.2", "body.6", "body.20", "body.23"), stages, strict=True))
        return named | {
            "embedding": embedding,
            "input_layer": matcher.trunk.stem(x),
            "output_layer": matcher.head(stages[-1]),
        }

    steps = {
        "input_layer": (8, 16),
        "body.2": (8, 8),
        "body.6": (16, 4),
        "body.20": (32, 2),
        "body.23": (64, 1),
    }
    strides = {name: (1, channel, pixel, pixel) for name, (channel, pixel) in steps.items()}
    case.check(
        outputs(case.convert().part("matcher"), case.images("image_0", "image_1", "image_2")),
        strides,
    )


@pytest.mark.parametrize(
    ("name", "stem", "stages", "head"),
    [
        (
            "curricularface_ir101",
            "input_layer",
            ("body.2", "body.15", "body.45", "body.48"),
            "output_layer",
        ),
        ("iresnet50", "prelu", ("layer1", "layer2", "layer3", "layer4"), "features"),
        ("mobilefacenet", None, ("conv2_dw", "conv_3", "conv_4", "conv_5"), "bn"),
        ("facenet_vggface2", None, ("conv2d_4b", "repeat_1", "repeat_2", "block8"), "last_bn"),
    ],
)
def test_the_other_matchers_match_their_originals(name, stem, stages, head):
    case = Case(name)

    @jax.jit
    def outputs(matcher, x):
        maps, embedding = matcher.features(x)
        named = dict(zip(stages, maps, strict=True)) | {
            "embedding": embedding,
            head: matcher.head(maps[-1]),
        }
        return named | {stem: matcher.trunk.stem(x)} if stem else named

    images, is_facenet = case.images("image_0", "image_1", "image_2"), "logits" in case.expected
    got = outputs(
        case.convert(r"logits\..*").part("matcher"), images * (128 / 127.5 if is_facenet else 1)
    )
    if is_facenet:  # matching does not use its classifier
        weight, bias = (
            filled(name, case.manifest["tensors"][name])
            for name in ("logits.weight", "logits.bias")
        )
        got["logits"] = got[head] @ weight.T + bias
    case.check(got, case.strides())


def test_dlib_resnet_matches_dlib():
    case, matcher = Case("dlib_resnet"), open_model("dlib", ("dlib",)).part("matcher")
    chips = {
        "chip_descriptor": case.input("chip"),
        "astronaut_descriptor": channels_last(case.expected["astronaut_chip"]),
    }
    case.check_some({name: embed(matcher, chip[None])[0] for name, chip in chips.items()})


def test_sface_matches_onnx_runtime(sface):
    case, matcher = Case("sface"), load_model(sface).part("matcher")
    crops = {
        "embedding": case.images("image"),
        "astronaut_embedding": channels_last(case.expected["astronaut_crop"]),
    }
    case.check_some({name: embed(matcher, crop) for name, crop in crops.items()})
