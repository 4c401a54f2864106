import jax
import numpy as np
import pytest

from jaxmorph.imaging.haar import haar, inverse_haar
from jaxmorph.methods.morph.diffusion import Autoencoder
from jaxmorph.models.diffae import diffusion
from jaxmorph.models.diffae.autoencoder import Condition
from tests.support.parity import Case, channels_last


@jax.jit
def activations(network, images, x_t, t):
    z_sem, encoded = network.encoder(images), network.encoder.down(images)
    condition = Condition(network.unet.embed_time(t), z_sem, None)
    kept = network.unet.down(x_t, condition)
    named = {f"act.input_blocks.{index}": x for index, x in enumerate(kept)} | {
        "act.middle_block": kept[-1]
    }
    named |= {
        f"act.output_blocks.{index}": x
        for index, x in enumerate(network.unet.way_up(kept, condition))
    }
    named |= {"act.encoder.input_blocks.3": encoded[3], "act.encoder.middle_block": encoded[-1]}
    return named | {
        "z_sem": z_sem,
        "act.time_embed.time_embed": condition.time,
        "eps": network.unet(x_t, t, z_sem),
    }


def network_outputs(case, network, images):
    outputs = activations(network, images, case.images("x_t"), case.input("t"))
    return {name: x for name, x in outputs.items() if name in case.expected}


def test_the_published_size_matches_the_original():
    case = Case("diffae_ffhq256")
    case.check(
        network_outputs(
            case, case.convert(r"state_dict\.model\..*").part("autoencoder"), case.images("image")
        )
    )


def test_the_small_network_and_the_sampler_match_the_original():
    case = Case("diffae_small")
    network, images = (
        case.convert(r"state_dict\.model\..*").part("autoencoder"),
        case.images("image_a", "image_b"),
    )
    outputs = network_outputs(case, network, images)
    z_sem, shares = np.asarray(outputs["z_sem"]), (3 / 9, 7 / 9)

    def codec(count, taken=None):
        return Autoencoder(
            network,
            *(
                diffusion.Path(*(part[:taken] for part in diffusion.ddim_path(count, up)))
                for up in (True, False)
            ),
        )

    x_T = np.asarray(codec(10).to_noise(images, z_sem))
    mixed_z = np.stack([(1 - share) * z_sem[0] + share * z_sem[1] for share in shares])
    mixed_noise = np.stack([diffusion.slerp(*x_T, share) for share in shares])
    noise, t = case.images("noise"), case.input("loss_t")
    noised = diffusion.add_noise(images, noise, t)
    outputs |= {
        f"timesteps_{count}": diffusion.ddim_timesteps(count) for count in (10, 20, 100, 250)
    }
    outputs |= {
        "alphas_cumprod": diffusion.ALPHA_BAR,
        "x_T": x_T,
        "interp_z": mixed_z,
        "interp_x_T": mixed_noise,
    }
    outputs |= {
        "encode_step1": codec(10, 1).to_noise(images, z_sem),
        "decode_step1": codec(10, 1).to_images(x_T, z_sem),
    }
    outputs["decoded"] = (codec(10).to_images(x_T, z_sem) + 1) / 2
    outputs["interp_decoded"] = (codec(20).to_images(mixed_noise, mixed_z) + 1) / 2
    error = activations(network, images, noised, t)["eps"] - noise
    case.check(outputs | {"loss_x_t": noised, "loss": np.square(error).mean((1, 2, 3))})


@pytest.mark.parametrize("towards_noise", [True, False])
def test_the_fast_solver_is_of_second_order(towards_noise):
    """For Gaussian pixels the best noise estimate and the exact path are both known."""
    spread = 0.2

    def variance(level):
        return level * spread**2 + 1 - level

    def predict(x, t):
        level = jax.numpy.asarray(diffusion.ALPHA_BAR, np.float32)[t.astype(int)]
        return (1 - level) ** 0.5 * x / variance(level)

    def error(count, first_order=False):
        path = diffusion.second_order_path(count, towards_noise, 990)
        path = (
            path._replace(image_trend=0 * path.t, noise_trend=0 * path.t) if first_order else path
        )
        x = np.float32(variance(path.signal[:1] ** 2) ** 0.5)
        end = diffusion.follow(predict, diffusion.Position(x, x, x), path, count).x[0]
        return abs(end / variance(path.next_signal[-1] ** 2) ** 0.5 - 1)

    assert error(60) < error(30) / 3 and error(30) < error(30, first_order=True) / 3


def test_slerp_of_equal_arrays_is_that_array():
    x = np.random.default_rng(0).standard_normal((8, 8, 3), np.float32)
    np.testing.assert_allclose(diffusion.slerp(x, x, 0.3), x, rtol=1e-6)


def test_haar_matches_pywavelets():
    case, names = Case("haar"), ("cA", "cH", "cV", "cD")
    own, other = haar(case.images("image")[0]), haar(case.images("other")[0])
    given = np.stack([channels_last(case.input(f"band_{name}"))[0] for name in names])
    outputs = {
        "inverse": inverse_haar(given),
        "fused": inverse_haar(np.stack([given[0], *(own + other)[1:] / 2])),
    }
    case.check(
        {name: x[None] for name, x in (outputs | dict(zip(names, own, strict=True))).items()}
    )
