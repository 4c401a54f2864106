import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import jaxmorph
from jaxmorph.faces.eye_finder import network_input
from jaxmorph.imaging.ranges import to_signed
from jaxmorph.losses.adversarial import r1_penalty
from jaxmorph.losses.ms_ssim import EXPONENTS
from jaxmorph.losses.perceptual import feature_error
from jaxmorph.methods.morph.ocular import morph_batch
from jaxmorph.models.ocular.doomgan.heatmaps import heatmaps
from jaxmorph.nn.norms import imagenet_normalised
from tests.support.activations import with_activations
from tests.support.parity import Case

SIDE = 256
LATENT = 200
LANDMARKS = 19
TRAINING_SIGMA = 2.0
SCRIPT_SIGMA = 4.0  # the release's morphing script draws wider heatmaps than its training


def released_ms_ssim_loss(x, y):
    """The release's own form, which our training does not use.

    Its window is padded, it takes the whole SSIM at every scale, and it averages over the batch.
    """

    def window_mean(images):
        return gaussian_filter(images, 1.5, mode="constant", radius=5, axes=(1, 2))

    def halved(images):
        return images.reshape(len(images), images.shape[1] // 2, 2, -1, 2, 3).mean((2, 4))

    x = np.asarray(x, float)
    y = np.asarray(y, float)
    product = 1.0
    for exponent in EXPONENTS:
        mean_x = window_mean(x)
        mean_y = window_mean(y)
        variances = window_mean(x * x + y * y) - mean_x**2 - mean_y**2
        covariance = window_mean(x * y) - mean_x * mean_y
        luminance = (2 * mean_x * mean_y + 1e-4) / (mean_x**2 + mean_y**2 + 1e-4)
        structure = (2 * covariance + 9e-4) / (variances + 9e-4)
        product *= (luminance * structure).mean() ** exponent
        x = halved(x)
        y = halved(y)
    return 1 - product


@jax.jit
def training_outputs(network, critic, images, landmarks, mix):
    maps = heatmaps(landmarks, SIDE, TRAINING_SIGMA)
    image, in_network = with_activations(
        lambda network: network.generator(network.encode(images, landmarks)), network
    )
    scores, in_critic = with_activations(lambda critic: critic.patch_scores(images, maps), critic)
    code = in_network["encode"][0]

    # The release penalises the gradient of the last map of scores alone.
    between = mix[:, None, None, None] * (images - image) + image
    norm = jnp.sqrt(r1_penalty(lambda x: critic.patch_scores(x, maps)[-1], between))

    outputs = {
        "heatmaps": maps.drawn(),
        "z": code[:, :LATENT],
        "landmark_features": code[:, LATENT:],
        "image": image,
        "gradient_norm": norm,
        "gradient_penalty": jnp.square(norm - 1).mean(),
        "act.e.model.12": in_network["encoder.attention.__call__"][0],
        "act.g.main.7": in_network["generator.attention.__call__"][0],
        "act.d.model.3.0": in_critic["attention.__call__"][0],
    }
    for scale, patches in enumerate(scores):
        outputs[f"critic_{scale}"] = patches
    return outputs


def morphing_outputs(case, network):
    photos = np.stack([case.input("photo_a"), case.input("photo_b")])
    points = case.input("morph_landmarks").reshape(2, LANDMARKS, 2)
    alpha = np.float32(case.input("alpha"))[None]

    def morph_with(sigma):
        return morph_batch(network, sigma, photos[None], SIDE * points[None], alpha)

    codes = jax.jit(type(network).encode)(network, to_signed(photos), points, SCRIPT_SIGMA)
    mixed = np.append(1 - alpha, alpha)[None] @ codes
    morph = morph_with(SCRIPT_SIGMA)
    return {
        "morph_heatmaps": heatmaps(points, SIDE, SCRIPT_SIGMA).drawn(),
        "morph_z": mixed[:, :LATENT],
        "morph_landmark_features": mixed[:, LATENT:],
        "morph": morph,
        "morph_sigma2": morph_with(TRAINING_SIGMA),
        "morph_png": np.floor((morph + 1) * 127.5),
    }


@pytest.mark.parametrize("name", ["doomgan_small", pytest.param("doomgan", marks=pytest.mark.slow)])
def test_doomgan_matches_the_release(name, both_forms):
    case = Case(name)
    model = case.convert()
    network = jax.device_put(model.part("autoencoder"))
    images = case.images("image_a", "image_b")
    landmarks = case.input("landmarks").reshape(2, LANDMARKS, 2)

    mix = case.input("gp_mix")
    outputs = training_outputs(network, model.part("critic"), images, landmarks, mix)
    halfway = (images + outputs["image"]) / 2
    outputs["ms_ssim_loss"] = released_ms_ssim_loss((halfway + 1) / 2, (images + 1) / 2)
    case.check(outputs | morphing_outputs(case, network))


def test_files_that_do_not_belong_together_are_explained(tmp_path):
    paths = Case("doomgan_small").write(tmp_path)
    folder = tmp_path / "model"

    with pytest.raises(jaxmorph.InputError, match="needs its e_, g_ and le_ files"):
        jaxmorph.convert(paths[:2], folder)

    jaxmorph.convert(paths[:3], folder)
    with pytest.raises(jaxmorph.InputError, match="together with Ocular_LM_Generator"):
        jaxmorph.morph("a.png", "b.png", "doomgan", model=folder)

    earlier_encoder = paths[0].rename(tmp_path / "e_epoch_400.pth")
    with pytest.raises(jaxmorph.InputError, match=r"different epochs \(400, 450\)"):
        jaxmorph.convert([earlier_encoder, *paths[1:]], folder)


def test_the_landmark_generator_matches_the_release(both_forms):
    case = Case("doomgan_landmarks")
    photos = [network_input(case.input(f"photo_{name}"), SIDE) for name in "abc"]

    @jax.jit
    def outputs(network, images):
        points = network(images).reshape(len(images), -1)
        return {
            "preprocessed": imagenet_normalised(images),
            "fc1": network.features(images),
            "points": points,
            "gan_landmarks": points[:, : 2 * LANDMARKS] / SIDE,
        }

    case.check(outputs(case.convert().part("landmarks"), to_signed(np.stack(photos))))


def test_the_ocular_arcface_matches_torchvision(both_forms):
    case = Case("doomgan_arcface")

    @jax.jit
    def outputs(matcher, images):
        maps, embedding = matcher.features(images)
        return {
            "act.maxpool": maps[0],
            "act.layer2": maps[2],
            "act.layer4": maps[4],
            "act.fc": matcher.head(maps[4]),
            "embedding": embedding,
        }

    case.check(outputs(case.convert().part("matcher"), case.images("image_a", "image_b")))


def test_vgg19_matches_torchvision(both_forms):
    case = Case("vgg19_features")
    images = case.images("image", "target")
    maps = jax.jit(lambda network, x: network(x))(case.convert().part("features"), images)

    names = ("relu1_2", "relu2_2", "relu3_4", "relu4_4", "relu5_4")
    outputs = {name: pair[:1] for name, pair in zip(names, maps, strict=True)}
    outputs["layer_l1"] = [np.abs(pair[0] - pair[1]).mean() for pair in maps]
    outputs["layer_mse"] = [feature_error([pair[:1]], [pair[1:]])[0] for pair in maps]

    # By mistake, the release's perceptual loss applies VGG's five ReLUs and no convolution.
    rectified = np.maximum(imagenet_normalised(images), 0)
    outputs["doomgan_released_loss"] = 5 * np.abs(rectified[0] - rectified[1]).mean()
    case.check(outputs)
