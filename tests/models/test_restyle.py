import jax
import jax.numpy as jnp

from jaxmorph.imaging.resize import resize_area
from jaxmorph.models.inversion import restyle
from tests.support.parity import Case, channels_first, enlarged

image_256 = jax.jit(lambda generator, w: resize_area(generator(w), 256))


@jax.jit
def encoder_outputs(encoder, x):
    stem, stages = encoder.trunk.stem(x), encoder.trunk(x)
    outputs = {
        "codes": encoder(x),
        "stem": stem,
        "body_0": encoder.trunk.blocks[0](stem),
        "c1": stages[1],
        "c2": stages[2],
    }
    return outputs | dict(zip(("c3", "p2", "p1"), encoder.feature_maps(x), strict=False))


def unseen(generator):
    """The start of an encoder that does not look at the average image."""
    return restyle.Reconstruction(generator.w_average[...][None], None)


def recorded_encoder_outputs(case, model):
    outputs = encoder_outputs(model.part("encoder"), case.images("x6"))
    return {name: value for name, value in outputs.items() if name in case.expected}


def test_backbone_encoder_and_its_loop_match_restyle():
    case = Case("restyle_psp_ffhq")
    model = case.convert()
    encoder, generator = jax.device_put((model.part("encoder"), model.part("generator")))
    outputs = recorded_encoder_outputs(case, model)
    start = restyle.average_reconstruction(generator, 256, jnp.float32)
    outputs["avg_image"] = channels_first(start.image[0])
    find_latents = jax.jit(restyle.find_latents, static_argnums=5)
    for count in (1, 2, 3):
        outputs[f"latent_{count}"] = find_latents(
            encoder, generator, start, case.images("x"), count, jnp.float32
        )
    outputs |= {
        f"image_{count}": image_256(generator, outputs[f"latent_{count}"]) for count in (1, 3)
    }
    case.check(outputs)


def test_e4e_encoder_matches_restyle():
    case = Case("restyle_e4e_ffhq")
    case.check(recorded_encoder_outputs(case, case.convert()))


def test_pyramid_encoder_matches_restyle():
    case = Case("restyle_fpn")
    case.check(recorded_encoder_outputs(case, case.convert()))


def test_psp_matches_the_original():
    case = Case("psp_ffhq")
    model, x = case.convert(), case.images("x")
    encoder, generator = model.part("encoder"), model.part("generator")
    outputs = encoder_outputs(encoder, x)
    w = jax.jit(restyle.find_latents, static_argnums=(4, 5))(
        encoder, generator, unseen(generator), x, 1, jnp.float32
    )
    assert model.kind == "psp"
    case.check(
        outputs
        | {"c3_mean": outputs["c3"].mean((1, 2)), "latent": w, "image_256": image_256(generator, w)}
    )


def test_e2style_matches_the_original():
    case = Case("e2style_ffhq")
    model = case.convert(unused=r".*\.body\.2[123]\..*")

    @jax.jit
    def outputs(encoder, generator, x):
        first = encoder.stages[0]
        shallow, deep = (
            first.trunk(x)[0],
            restyle.deepest_features(encoder, unseen(generator), x, jnp.float32),
        )
        pooled = {
            "pooled_5": resize_area(first.heads[2].norm(shallow), 7),
            "pooled_3": resize_area(first.heads[0].norm(deep), 7),
        }
        w = restyle.find_latents(
            encoder, generator, unseen(generator), x, encoder.sizes.iterations, jnp.float32
        )
        return pooled | {"codes": first(x), "body_2": shallow, "c2": deep, "latent_2": w}

    got = outputs(
        model.part("encoder"),
        model.part("generator"),
        case.images("x_fine") + enlarged(case.images("x_coarse"), 256),
    )
    case.check(got | {"image_2": image_256(model.part("generator"), got["latent_2"])})
