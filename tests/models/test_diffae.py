import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxmorph.methods.morph.diffusion import Autoencoder
from jaxmorph.models.diffae import diffusion
from tests.support.activations import with_activations
from tests.support.parity import Case

UNAVERAGED_WEIGHTS = r"state_dict\.model\..*"


@jax.jit
def activations(network, images, x_t, t):
    """By the names that the original code gives them."""
    z_sem, encoder = with_activations(lambda encoder: encoder(images), network.encoder)
    noise, unet = with_activations(lambda unet: unet(x_t, t, z_sem), network.unet)

    named = {
        "z_sem": z_sem,
        "eps": noise,
        "act.encoder.input_blocks.3": encoder["down.stages.2.__call__"][0],
        "act.encoder.middle_block": encoder["down.middle.__call__"][0],
        "act.time_embed.time_embed": unet["embed_time"][0],
        "act.input_blocks.0": unet["down.stem.__call__"][0],
        "act.middle_block": unet["down.middle.__call__"][0],
    }
    for index in range(len(network.unet.down.stages)):
        named[f"act.input_blocks.{index + 1}"] = unet[f"down.stages.{index}.__call__"][0]
    for index in range(len(network.unet.up)):
        named[f"act.output_blocks.{index}"] = unet[f"up.{index}.__call__"][0]
    return named


def network_outputs(case, network, images):
    outputs = activations(network, images, case.images("x_t"), case.input("t"))
    return {name: x for name, x in outputs.items() if name in case.expected}


def ddim_autoencoder(network, steps, taken=None):
    """An autoencoder that takes only the first `taken` of its `steps` in each direction."""
    paths = []
    for towards_noise in (True, False):
        path = diffusion.ddim_path(steps, towards_noise)
        paths.append(jax.tree.map(lambda column: column[:taken], path))
    return Autoencoder(network, *paths)


def sampler_outputs(network, images, z_sem):
    ten_steps = ddim_autoencoder(network, 10)
    first_step = ddim_autoencoder(network, 10, taken=1)
    twenty_steps = ddim_autoencoder(network, 20)

    x_T = np.asarray(ten_steps.to_noise(images, z_sem))
    shares = (3 / 9, 7 / 9)
    mixed_z = np.stack([(1 - share) * z_sem[0] + share * z_sem[1] for share in shares])
    mixed_noise = np.stack([diffusion.slerp(x_T[0], x_T[1], share) for share in shares])
    return {
        "encode_step1": first_step.to_noise(images, z_sem),
        "x_T": x_T,
        "decode_step1": first_step.to_images(x_T, z_sem),
        "decoded": (ten_steps.to_images(x_T, z_sem) + 1) / 2,
        "interp_z": mixed_z,
        "interp_x_T": mixed_noise,
        "interp_decoded": (twenty_steps.to_images(mixed_noise, mixed_z) + 1) / 2,
    }


@pytest.mark.slow
def test_the_published_size_matches_the_original(both_forms):
    case = Case("diffae_ffhq256")
    network = case.convert(UNAVERAGED_WEIGHTS).part("autoencoder")
    case.check(network_outputs(case, network, case.images("image")))


def test_the_small_network_and_the_sampler_match_the_original(both_forms):
    case = Case("diffae_small")
    network = case.convert(UNAVERAGED_WEIGHTS).part("autoencoder")
    images = case.images("image_a", "image_b")

    outputs = network_outputs(case, network, images)
    outputs |= sampler_outputs(network, images, np.asarray(outputs["z_sem"]))
    outputs["alphas_cumprod"] = diffusion.ALPHA_BAR
    for count in (10, 20, 100, 250):
        outputs[f"timesteps_{count}"] = diffusion.ddim_timesteps(count)

    noise = case.images("noise")
    t = case.input("loss_t")
    x_t = diffusion.add_noise(images, noise, t)
    error = activations(network, images, x_t, t)["eps"] - noise
    outputs["loss_x_t"] = x_t
    outputs["loss"] = np.square(error).mean((1, 2, 3))
    case.check(outputs)


@pytest.mark.parametrize("towards_noise", [True, False])
def test_the_fast_solver_is_of_second_order(towards_noise):
    """For Gaussian pixels, the best estimate of the noise and the exact path are both known."""
    pixel_spread = 0.2

    def variance(alpha_bar):
        return alpha_bar * pixel_spread**2 + 1 - alpha_bar

    def predict_noise(x, t):
        alpha_bar = jnp.asarray(diffusion.ALPHA_BAR, np.float32)[t.astype(int)]
        return (1 - alpha_bar) ** 0.5 * x / variance(alpha_bar)

    def error(count, first_order=False):
        """A pixel that starts one standard deviation out should end there too."""
        path = diffusion.second_order_path(count, towards_noise, depth=990)
        if first_order:
            path = path._replace(image_trend=0 * path.t, noise_trend=0 * path.t)
        x = np.float32(variance(path.signal[:1] ** 2) ** 0.5)
        end = diffusion.follow(predict_noise, diffusion.Position(x, x, x), path, count).x[0]
        return abs(end / variance(path.next_signal[-1] ** 2) ** 0.5 - 1)

    assert error(60) < error(30) / 3
    assert error(30) < error(30, first_order=True) / 3


def test_slerp_of_equal_arrays_is_that_array():
    x = np.random.default_rng(0).standard_normal((8, 8, 3), np.float32)
    np.testing.assert_allclose(diffusion.slerp(x, x, 0.3), x, rtol=1e-6)
