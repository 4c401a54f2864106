"""The networks that decide where a face or an eye is run at full precision on any device."""

import numpy as np

from jaxmorph.faces import crops, eye_finder
from jaxmorph.weights.catalogue import open_model


def products_on_a_gpu(traced):
    """A CPU never rounds a product's factors, so the program itself is read."""
    lines = traced.lower(lowering_platforms=("cuda",)).as_text().splitlines()
    operations = ("stablehlo.convolution", "stablehlo.dot_general")
    return [line for line in lines if any(name in line for name in operations)]


def assert_exact(products):
    assert products
    for line in products:
        assert "HIGHEST" in line
        assert "bf16" not in line


def test_mtcnns_crop(as_accelerator):
    detector = open_model("mtcnn", ("mtcnn",)).part("detector")
    photos = np.zeros((1, crops.MTCNN_SIDE, crops.MTCNN_SIDE, 3), np.uint8)
    assert_exact(products_on_a_gpu(crops._mtcnn_crops.trace(detector, photos, 160)))


def test_the_eye_finder(as_accelerator):
    network = open_model("starter", ("doomgan",)).part("landmarks")
    side = network.sizes.resolution
    photos = np.zeros((1, side, side, 3), np.uint8)
    assert_exact(products_on_a_gpu(eye_finder._predict.trace(network, photos)))
