"""The hub's ImageNet networks have no parity case, so these are small files in their names."""

import numpy as np
import safetensors.numpy

from jaxmorph.nn.variables import arrays
from jaxmorph.weights.convert import convert_files


def with_bias(name, *shape):
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def batch_norm(name, width):
    fields = ("weight", "bias", "running_mean", "running_var")
    return {f"{name}.{field}": (width,) for field in fields}


def convert(shapes, folder):
    """Random tensors of these shapes, and the model that is made of them."""
    random = np.random.default_rng(0)
    tensors = {name: random.random(shape, np.float32) for name, shape in shapes.items()}
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    return tensors, convert_files([folder / "model.safetensors"])


def unused(model):
    return sorted(model.about["origin"]["unused_tensors"])


def test_a_vit_loses_its_classes_and_has_its_attention_joined(tmp_path):
    width = 128
    block = "vit.encoder.layer.0"
    shapes = {
        "vit.embeddings.cls_token": (1, 1, width),
        "vit.embeddings.position_embeddings": (1, 10, width),
        **with_bias("vit.embeddings.patch_embeddings.projection", width, 3, 4, 4),
        **with_bias(f"{block}.layernorm_before", width),
        **with_bias(f"{block}.attention.attention.query", width, width),
        **with_bias(f"{block}.attention.attention.key", width, width),
        **with_bias(f"{block}.attention.attention.value", width, width),
        **with_bias(f"{block}.attention.output.dense", width, width),
        **with_bias(f"{block}.layernorm_after", width),
        **with_bias(f"{block}.intermediate.dense", 4 * width, width),
        **with_bias(f"{block}.output.dense", width, 4 * width),
        **with_bias("vit.layernorm", width),
        **with_bias("classifier", 10, width),
    }
    tensors, model = convert(shapes, tmp_path)

    sizes = model.part("matcher").sizes
    assert (sizes.resolution, sizes.patch, sizes.depth, sizes.heads) == (12, 4, 1, 2)
    assert unused(model) == ["classifier.bias", "classifier.weight"]

    thirds = np.split(arrays(model.part("matcher"))["blocks.0.qkv.kernel"], 3, axis=1)
    for name, third in zip(("query", "key", "value"), thirds, strict=True):
        stored = tensors[f"{block}.attention.attention.{name}.weight"]
        np.testing.assert_array_equal(third, stored.T)


def test_a_densenet_gets_one_output_that_starts_at_zero(tmp_path):
    shapes = {
        "features.conv0.weight": (8, 3, 7, 7),
        **batch_norm("features.norm0", 8),
        **batch_norm("features.transition1.norm", 16),
        "features.transition1.conv.weight": (8, 16, 1, 1),
        **batch_norm("features.norm5", 12),
        **with_bias("classifier", 10, 12),
    }
    for block, layer, inputs in [(1, 1, 8), (1, 2, 12), (2, 1, 8)]:
        name = f"features.denseblock{block}.denselayer{layer}"
        shapes |= batch_norm(f"{name}.norm1", inputs)
        shapes[f"{name}.conv1.weight"] = (16, inputs, 1, 1)
        shapes |= batch_norm(f"{name}.norm2", 16)
        shapes[f"{name}.conv2.weight"] = (4, 16, 3, 3)
    _, model = convert(shapes, tmp_path)

    detector = model.part("detector")
    assert (detector.sizes.growth, detector.sizes.depths) == (4, (2, 1))
    assert unused(model) == ["classifier.bias", "classifier.weight"]
    assert not arrays(detector)["output.kernel"].any()


def test_an_imagenet_resnet_loses_its_classes_and_keeps_its_normalisation(tmp_path):
    shapes = {
        "conv1.weight": (4, 3, 7, 7),
        **batch_norm("bn1", 4),
        "layer1.0.conv1.weight": (4, 4, 1, 1),
        **batch_norm("layer1.0.bn1", 4),
        "layer1.0.conv2.weight": (4, 4, 3, 3),
        **batch_norm("layer1.0.bn2", 4),
        "layer1.0.conv3.weight": (16, 4, 1, 1),
        **batch_norm("layer1.0.bn3", 16),
        "layer1.0.downsample.0.weight": (16, 4, 1, 1),
        **batch_norm("layer1.0.downsample.1", 16),
        **with_bias("fc", 10, 16),
    }
    _, model = convert(shapes, tmp_path)

    sizes = model.part("matcher").sizes
    assert (sizes.resolution, sizes.embedding, sizes.imagenet_input) == (224, 0, True)
    assert unused(model) == ["fc.bias", "fc.weight"]
