import jax
import pytest

from jaxmorph.imaging.resize import resize_area
from jaxmorph.losses.adversarial import r1_penalty
from jaxmorph.models.stylegan2.discriminator import minibatch_deviation
from jaxmorph.models.stylegan2.finishing import features_of
from tests.support.activations import with_activations
from tests.support.parity import Case, channels_last, enlarged


def synthesis(generator, w):
    """The features after each convolution, and the image after each level."""
    _, seen = with_activations(lambda network: network(w), generator)

    features = []
    for row, finish in enumerate(seen["finish_of"]):
        y = seen[f"convs.{row}.convolve"][0]
        features.append(features_of(y, finish, generator.sizes.clamp))
    images = [seen[f"to_rgbs.{level}.add_to"][0] for level in range(len(generator.to_rgbs))]
    return features, images


@pytest.mark.slow
def test_generator_matches_rosinality(both_forms):
    case = Case("stylegan2_ffhq1024")

    @jax.jit
    def outputs(generator, z, w):
        features, images = synthesis(generator, w)
        return {
            "w": generator.map(z)[:, 0],
            "w_truncated": generator.map(z, 0.7)[:, 0],
            "conv1": features[0],
            "convs_0": features[1],
            "convs_7": features[8],
            "to_rgb1": images[0],
            "to_rgbs_0": images[1],
            "to_rgbs_3": images[4],
            "to_rgbs_5": images[6],
            "image": images[-1],
            "image_corner": images[-1][:, :16, -16:],
            "image_256": resize_area(images[-1], 256),
        }

    generator = case.convert().part("generator")
    case.check(outputs(generator, case.input("z"), case.input("w_plus")))


def test_generator_matches_ada(both_forms):
    case = Case("stylegan2_ada_256")

    @jax.jit
    def outputs(generator, z, w):
        features, images = synthesis(generator, w)
        return {
            "w": generator.map(z)[:, 0],
            "w_truncated": generator.map(z, 0.7)[:, 0],
            "b4_conv1": features[0],
            "b8_conv0": features[1],
            "b64_conv1": features[8],
            "image": images[-1],
        }

    generator = case.convert().part("generator")
    z = case.input("z")
    w = case.input("w_plus")
    got = outputs(generator, z, w)
    got["image_clamped"] = outputs(generator, z, 1000 * w)["image"]
    case.check(got)


def test_discriminator_matches_rosinality(both_forms):
    case = Case("stylegan2_d256")

    @jax.jit
    def outputs(discriminator, images, eight_maps):
        logits, seen = with_activations(lambda network: network(images), discriminator)
        last_block = seen["blocks.5.__call__"][0]
        return {
            "convs_1": seen["blocks.0.__call__"][0],
            "convs_6": last_block,
            "stddev": minibatch_deviation(last_block),
            "final_conv": seen["final_conv.__call__"][0],
            "logits": logits[:, None],
            "grad_x": jax.grad(lambda x: discriminator(x).sum())(images),
            "r1": r1_penalty(discriminator, images).mean(),
            "stddev_batch8": minibatch_deviation(eight_maps),
            "logits_batch8": discriminator.head(eight_maps)[:, None],
        }

    images = case.images("x_fine") + enlarged(case.images("x_coarse"), 256)
    eight_maps = channels_last(case.input("features") * case.input("feature_gain"))
    case.check(outputs(case.convert().part("discriminator"), images, eight_maps))
