import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxmorph import backend
from jaxmorph.imaging.resize import resize_area
from jaxmorph.losses.adversarial import r1_penalty
from jaxmorph.models.stylegan2.discriminator import minibatch_deviation
from jaxmorph.weights.catalogue import open_model
from tests.support.parity import Case, channels_last, enlarged, relative_error


def test_generator_matches_rosinality():
    case = Case("stylegan2_ffhq1024")

    @jax.jit
    def outputs(generator, z, w):
        features, images = zip(*generator.layers(w, None, jnp.float32), strict=True)
        return {
            "w": generator.map(z)[:, 0],
            "w_truncated": generator.map(z, 0.7)[:, 0],
            **{"conv1": features[0], "convs_0": features[1], "convs_7": features[8]},
            **{
                "to_rgb1": images[0],
                "to_rgbs_0": images[2],
                "to_rgbs_3": images[8],
                "to_rgbs_5": images[12],
            },
            **{
                "image": images[-1],
                "image_corner": images[-1][:, :16, -16:],
                "image_256": resize_area(images[-1], 256),
            },
        }

    case.check(outputs(case.convert().part("generator"), case.input("z"), case.input("w_plus")))


@pytest.mark.parametrize("forms", ["cpu", "accelerator"])
def test_generator_matches_ada(forms, request):
    if forms == "accelerator":
        request.getfixturevalue("as_accelerator")
    case = Case("stylegan2_ada_256")
    generator, z, w = case.convert().part("generator"), case.input("z"), case.input("w_plus")

    @jax.jit
    def outputs(generator, w):
        features, images = zip(*generator.layers(w, None, jnp.float32), strict=True)
        mapped = {"w": generator.map(z)[:, 0], "w_truncated": generator.map(z, 0.7)[:, 0]}
        return mapped | {
            "b4_conv1": features[0],
            "b8_conv0": features[1],
            "b64_conv1": features[8],
            "image": images[-1],
        }

    case.check(outputs(generator, w) | {"image_clamped": outputs(generator, 1000 * w)["image"]})


def test_discriminator_matches_rosinality():
    case = Case("stylegan2_d256")
    x = case.images("x_fine") + enlarged(case.images("x_coarse"), 256)
    stand_in = channels_last(case.input("features") * case.input("feature_gain"))

    @jax.jit
    def outputs(critic, x, stand_in):
        y = critic.from_rgb(x)
        blocks = [y := block(y) for block in critic.blocks]
        deviation = minibatch_deviation(y)
        extended = jnp.concatenate(
            [y, jnp.ones_like(y[..., :1]) * deviation[:, None, None, None]], -1
        )
        return {
            **{
                "convs_1": blocks[0],
                "convs_6": y,
                "stddev": deviation,
                "final_conv": critic.final_conv(extended),
            },
            **{"logits": critic(x)[:, None], "grad_x": jax.grad(lambda x: critic(x).sum())(x)},
            "r1": r1_penalty(critic, x).mean(),
            **{
                "stddev_batch8": minibatch_deviation(stand_in),
                "logits_batch8": critic.head(stand_in)[:, None],
            },
        }

    case.check(outputs(case.convert().part("discriminator"), x, stand_in))


def test_bfloat16_synthesis_is_within_two_percent(as_accelerator):
    generator = open_model("starter", ("stylegan2",)).part("generator")
    z = np.random.default_rng(0).standard_normal((2, 128), np.float32)
    draw = jax.jit(
        lambda generator, dtype: generator(generator.map(z), dtype=dtype), static_argnums=1
    )
    assert (
        0
        < relative_error(
            draw(generator, backend.compute_dtype()), np.asarray(draw(generator, jnp.float32))
        )
        < 0.02
    )
