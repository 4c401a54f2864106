"""The forms, batches and precision of a GPU or TPU, run on the CPU."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxmorph import backend
from jaxmorph.io.photos import read_photo, to_signed
from jaxmorph.methods.morph import diffusion as diffusion_morph
from jaxmorph.methods.morph.ocular import morph_batch
from jaxmorph.models.diffae import diffusion
from jaxmorph.weights.catalogue import open_model
from tests.support.parity import relative_error


def test_the_diffusion_loop_lowers_and_its_network_keeps_to_two_percent(people, as_accelerator):
    network = open_model("starter", ("diffae",)).part("autoencoder")
    image, t = to_signed(read_photo(people / "000/face0.png")[None, ::2, ::2]), np.array([300])
    x_t = diffusion.add_noise(
        image, np.random.default_rng(0).standard_normal(image.shape, np.float32), t
    )
    predict = jax.jit(lambda network, image, x_t: network.unet(x_t, t, network.encoder(image)))
    rough, exact = (
        predict(network, image.astype(dtype), x_t.astype(dtype))
        for dtype in (jnp.bfloat16, jnp.float32)
    )
    assert 0 < relative_error(rough, exact) < 0.02
    arguments = (
        network.unet,
        np.zeros((1, 128), np.float32),
        diffusion.Position(x_t, x_t, x_t),
        diffusion.ddim_path(5, True),
    )
    traced = diffusion_morph._follow.trace(*arguments, 5, backend.compute_dtype())
    assert "xbf16>" in traced.lower(lowering_platforms=("cuda", "tpu")).as_text()


def test_a_doomgan_morph_keeps_to_two_percent(people, request):
    network = open_model("starter", ("doomgan",)).part("autoencoder")
    photos = np.stack([read_photo(people / f"00{index}/face{index}.png") for index in range(2)])[
        None
    ]
    arguments = (
        network,
        2.0,
        photos,
        np.random.default_rng(0).uniform(40, 90, (1, 2, 19, 2)),
        np.array([0.5]),
    )
    exact = np.asarray(morph_batch(*arguments))
    request.getfixturevalue("as_accelerator")
    assert 0 < relative_error(morph_batch(*arguments), exact) < 0.02
