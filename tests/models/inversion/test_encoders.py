import jax
import jax.numpy as jnp
import pytest

from jaxmorph.imaging.resize import resize_area
from jaxmorph.models.inversion import restyle
from tests.support.activations import with_activations
from tests.support.parity import Case, channels_first, enlarged

find_latents = jax.jit(restyle.find_latents, static_argnums=(4, 5))


@jax.jit
def image_256(generator, w):
    return resize_area(generator(w), 256)


@jax.jit
def encoder_outputs(encoder, x):
    """By the names that the original code gives them."""
    codes, seen = with_activations(lambda network: network(x), encoder)
    outputs = {
        "codes": codes,
        "stem": seen["trunk.stem.__call__"][0],
        "body_0": seen["trunk.blocks.0.__call__"][0],
        "c1": seen["trunk.blocks.6.__call__"][0],
        "c2": seen["trunk.blocks.20.__call__"][0],
    }
    # Only the pyramid has all three.
    outputs.update(zip(("c3", "p2", "p1"), seen["feature_maps"][0], strict=False))
    return outputs


def recorded_encoder_outputs(case, encoder):
    outputs = encoder_outputs(encoder, case.images("x6"))
    return {name: value for name, value in outputs.items() if name in case.expected}


def start_without_image(generator):
    """The start of an encoder that does not look at the average image."""
    return restyle.Reconstruction(generator.w_average[...][None], None)


@pytest.mark.slow
def test_backbone_encoder_and_its_loop_match_restyle(both_forms):
    case = Case("restyle_psp_ffhq")
    model = case.convert()
    encoder = jax.device_put(model.part("encoder"))
    generator = jax.device_put(model.part("generator"))

    outputs = recorded_encoder_outputs(case, encoder)
    start = restyle.average_reconstruction(generator, 256, jnp.float32)
    outputs["avg_image"] = channels_first(start.image[0])
    for count in (1, 2, 3):
        w = find_latents(encoder, generator, start, case.images("x"), count, jnp.float32)
        outputs[f"latent_{count}"] = w
    for count in (1, 3):
        outputs[f"image_{count}"] = image_256(generator, outputs[f"latent_{count}"])
    case.check(outputs)


def test_e4e_encoder_matches_restyle(both_forms):
    case = Case("restyle_e4e_ffhq")
    case.check(recorded_encoder_outputs(case, case.convert().part("encoder")))


@pytest.mark.slow
def test_pyramid_encoder_matches_restyle(both_forms):
    case = Case("restyle_fpn")
    case.check(recorded_encoder_outputs(case, case.convert().part("encoder")))


def test_psp_matches_the_original(both_forms):
    case = Case("psp_ffhq")
    model = case.convert()
    assert model.kind == "psp"
    encoder = model.part("encoder")
    generator = model.part("generator")
    x = case.images("x")

    outputs = encoder_outputs(encoder, x)
    w = find_latents(encoder, generator, start_without_image(generator), x, 1, jnp.float32)
    outputs["c3_mean"] = outputs["c3"].mean((1, 2))
    outputs["latent"] = w
    outputs["image_256"] = image_256(generator, w)
    case.check(outputs)


def test_e2style_matches_the_original(both_forms):
    case = Case("e2style_ffhq")
    model = case.convert(unused=r".*\.body\.2[123]\..*")
    generator = model.part("generator")

    @jax.jit
    def outputs(encoder, generator, x):
        first = encoder.stages[0]
        start = start_without_image(generator)
        shallow = first.trunk(x)[0]
        deep = restyle.deepest_features(encoder, start, x, jnp.float32)
        iterations = encoder.sizes.iterations
        return {
            "body_2": shallow,
            "c2": deep,
            "pooled_5": resize_area(first.heads[2].norm(shallow), 7),
            "pooled_3": resize_area(first.heads[0].norm(deep), 7),
            "codes": first(x),
            "latent_2": restyle.find_latents(encoder, generator, start, x, iterations, jnp.float32),
        }

    x = case.images("x_fine") + enlarged(case.images("x_coarse"), 256)
    got = outputs(model.part("encoder"), generator, x)
    got["image_2"] = image_256(generator, got["latent_2"])
    case.check(got)
