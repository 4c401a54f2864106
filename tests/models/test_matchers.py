import jax

from jaxmorph.imaging.ranges import to_signed
from jaxmorph.weights.catalogue import open_model
from jaxmorph.weights.folder import load_model
from tests.support.parity import Case, channels_last, filled

IMAGES = ("image_0", "image_1", "image_2")


@jax.jit
def embed(matcher, crops):
    return matcher(to_signed(crops))


def outputs_of(matcher, images, maps, head, stem=None):
    """The matcher's outputs, under the names that the original gives its maps, head and stem."""

    @jax.jit
    def outputs(matcher, images):
        features = matcher.features(images)
        named = dict(zip(maps, features.maps, strict=True))
        named["embedding"] = features.embedding
        named[head] = matcher.head(features.maps[-1])
        if stem is not None:
            named[stem] = matcher.trunk.stem(images)
        return named

    return outputs(matcher, images)


def test_arcface_matches_insightface(both_forms):
    case = Case("arcface_irse50")
    outputs = outputs_of(
        case.convert().part("matcher"),
        case.images(*IMAGES),
        maps=("body.2", "body.6", "body.20", "body.23"),
        head="output_layer",
        stem="input_layer",
    )
    # The case keeps every so many channels, rows and columns of each map.
    strides = {
        "input_layer": (1, 8, 16, 16),
        "body.2": (1, 8, 8, 8),
        "body.6": (1, 16, 4, 4),
        "body.20": (1, 32, 2, 2),
        "body.23": (1, 64, 1, 1),
    }
    case.check(outputs, strides)


def test_curricularface_matches_the_original(both_forms):
    case = Case("curricularface_ir101")
    outputs = outputs_of(
        case.convert().part("matcher"),
        case.images(*IMAGES),
        maps=("body.2", "body.15", "body.45", "body.48"),
        head="output_layer",
        stem="input_layer",
    )
    case.check(outputs, case.strides())


def test_iresnet_matches_insightface(both_forms):
    case = Case("iresnet50")
    outputs = outputs_of(
        case.convert().part("matcher"),
        case.images(*IMAGES),
        maps=("layer1", "layer2", "layer3", "layer4"),
        head="features",
        stem="prelu",
    )
    case.check(outputs, case.strides())


def test_mobilefacenet_matches_insightface(both_forms):
    case = Case("mobilefacenet")
    outputs = outputs_of(
        case.convert().part("matcher"),
        case.images(*IMAGES),
        maps=("conv2_dw", "conv_3", "conv_4", "conv_5"),
        head="bn",
    )
    case.check(outputs, case.strides())


def test_facenet_matches_facenet_pytorch(both_forms):
    case = Case("facenet_vggface2")
    outputs = outputs_of(
        case.convert(unused=r"logits\..*").part("matcher"),
        case.images(*IMAGES) * (128 / 127.5),  # the case's inputs have already been scaled
        maps=("conv2d_4b", "repeat_1", "repeat_2", "block8"),
        head="last_bn",
    )

    # Matching does not use the classifier, but the case records it.
    weight = filled("logits.weight", case.manifest["tensors"]["logits.weight"])
    bias = filled("logits.bias", case.manifest["tensors"]["logits.bias"])
    outputs["logits"] = outputs["last_bn"] @ weight.T + bias
    case.check(outputs, case.strides())


def test_dlib_resnet_matches_dlib(both_forms):
    case = Case("dlib_resnet")
    matcher = open_model("dlib", ("dlib",)).part("matcher")
    chips = {
        "chip_descriptor": case.input("chip"),
        "astronaut_descriptor": channels_last(case.expected["astronaut_chip"]),
    }
    case.check_some({name: embed(matcher, chip[None])[0] for name, chip in chips.items()})


def test_sface_matches_onnx_runtime(sface, both_forms):
    case = Case("sface")
    matcher = load_model(sface).part("matcher")
    crops = {
        "embedding": case.images("image"),
        "astronaut_embedding": channels_last(case.expected["astronaut_crop"]),
    }
    case.check_some({name: embed(matcher, crop) for name, crop in crops.items()})
