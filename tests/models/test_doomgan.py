import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import jaxmorph
from jaxmorph.faces.eye_finder import network_input
from jaxmorph.io.photos import to_signed
from jaxmorph.losses.adversarial import r1_penalty
from jaxmorph.losses.ms_ssim import EXPONENTS
from jaxmorph.losses.perceptual import feature_error
from jaxmorph.methods.morph.ocular import morph_batch
from jaxmorph.models.ocular.doomgan.heatmaps import heatmaps
from jaxmorph.nn.layers import imagenet_normalised
from tests.support.parity import Case


def drawn(landmarks, sigma):
    maps = heatmaps(landmarks, 256, sigma)
    return jnp.einsum("bky,bkx->byxk", maps.down, maps.across)


def released_ms_ssim_loss(x, y):
    """The release's own form, which training here does not use: padded, whole SSIM at every scale, one mean."""
    product, x, y = 1.0, np.asarray(x, float), np.asarray(y, float)
    for exponent in EXPONENTS:
        a, b, squares, cross = (
            gaussian_filter(z, 1.5, mode="constant", radius=5, axes=(1, 2))
            for z in (x, y, x * x + y * y, x * y)
        )
        ssim = (
            (2 * a * b + 1e-4)
            * (2 * (cross - a * b) + 9e-4)
            / (a * a + b * b + 1e-4)
            / (squares - a * a - b * b + 9e-4)
        )
        product *= ssim.mean() ** exponent
        x, y = (z.reshape(len(z), z.shape[1] // 2, 2, -1, 2, 3).mean((2, 4)) for z in (x, y))
    return 1 - product


@jax.jit
def training_outputs(network, critic, images, landmarks, mix):
    maps, code = heatmaps(landmarks, 256, 2.0), network.encode(images, landmarks)
    image = network.generator(code)
    between = mix[:, None, None, None] * (images - image) + image
    norm = jnp.sqrt(
        r1_penalty(lambda x: critic.patch_scores(x, maps)[-1], between)
    )  # the release penalises one map
    return {
        **{
            "heatmaps": drawn(landmarks, 2.0),
            "z": code[:, :200],
            "landmark_features": code[:, 200:],
            "image": image,
        },
        **{
            f"critic_{index}": scores
            for index, scores in enumerate(critic.patch_scores(images, maps))
        },
        **{"gradient_norm": norm, "gradient_penalty": jnp.square(norm - 1).mean()},
        "act.e.model.12": network.encoder.attended(images, maps),
        "act.g.main.7": list(network.generator.features(code))[1],
        "act.d.model.3.0": critic.attention(list(critic.features(images, maps))[1]),
    }


@pytest.mark.parametrize("name", ["doomgan_small", "doomgan"])
def test_doomgan_matches_the_release(name):
    case = Case(name)
    model, images = case.convert(), case.images("image_a", "image_b")
    network = jax.device_put(model.part("autoencoder"))
    outputs = training_outputs(
        network,
        model.part("critic"),
        images,
        case.input("landmarks").reshape(2, 19, 2),
        case.input("gp_mix"),
    )
    outputs["ms_ssim_loss"] = released_ms_ssim_loss(
        ((images + outputs["image"]) / 2 + 1) / 2, (images + 1) / 2
    )

    photos, points = (
        np.stack([case.input("photo_a"), case.input("photo_b")]),
        case.input("morph_landmarks").reshape(2, 19, 2),
    )
    alpha = np.float32(case.input("alpha"))[None]
    code = np.append(1 - alpha, alpha)[None] @ jax.jit(type(network).encode)(
        network, to_signed(photos), points, 4.0
    )
    morph, usual = (
        morph_batch(network, sigma, photos[None], 256 * points[None], alpha) for sigma in (4.0, 2.0)
    )
    outputs |= {
        "morph_heatmaps": drawn(points, 4.0),
        "morph_z": code[:, :200],
        "morph_landmark_features": code[:, 200:],
    }
    case.check(
        outputs
        | {"morph": morph, "morph_sigma2": usual, "morph_png": np.floor((morph + 1) * 127.5)}
    )


def test_files_that_do_not_belong_together_are_explained(tmp_path):
    paths = Case("doomgan_small").write(tmp_path)
    with pytest.raises(jaxmorph.InputError, match="needs its e_, g_ and le_ files"):
        jaxmorph.convert(paths[:2], tmp_path / "model")
    jaxmorph.convert(paths[:3], tmp_path / "model")
    with pytest.raises(jaxmorph.InputError, match="together with Ocular_LM_Generator"):
        jaxmorph.morph("a.png", "b.png", "doomgan", model=tmp_path / "model")
    with pytest.raises(jaxmorph.InputError, match=r"different epochs \(400, 450\)"):
        jaxmorph.convert(
            [paths[0].rename(tmp_path / "e_epoch_400.pth"), *paths[1:]], tmp_path / "model"
        )


def test_the_landmark_generator_matches_the_release():
    case = Case("doomgan_landmarks")
    images = to_signed(
        np.stack([network_input(case.input(f"photo_{name}"), 256) for name in "abc"])
    )
    hidden, points = jax.jit(lambda network, x: (network.features(x), network(x).reshape(3, -1)))(
        case.convert().part("landmarks"), images
    )
    case.check(
        {
            "preprocessed": imagenet_normalised(images),
            "fc1": hidden,
            "points": points,
            "gan_landmarks": points[:, :38] / 256,
        }
    )


def test_the_ocular_arcface_matches_torchvision():
    case = Case("doomgan_arcface")

    @jax.jit
    def outputs(matcher, x):
        maps, embedding = matcher.features(x)
        return {
            "act.maxpool": maps[0],
            "act.layer2": maps[2],
            "act.layer4": maps[4],
            "act.fc": matcher.head(maps[4]),
            "embedding": embedding,
        }

    case.check(outputs(case.convert().part("matcher"), case.images("image_a", "image_b")))


def test_vgg19_matches_torchvision():
    case = Case("vgg19_features")
    images = case.images("image", "target")
    maps = jax.jit(lambda network, x: network(x))(case.convert().part("features"), images)
    outputs = dict(
        zip(
            ("relu1_2", "relu2_2", "relu3_4", "relu4_4", "relu5_4"),
            (x[:1] for x in maps),
            strict=True,
        )
    )
    outputs["layer_l1"] = [np.abs(x[0] - x[1]).mean() for x in maps]
    outputs["layer_mse"] = [feature_error([x[:1]], [x[1:]])[0] for x in maps]
    case.check(
        outputs
        | {
            "doomgan_released_loss": 5
            * np.abs(np.diff(np.maximum(imagenet_normalised(images), 0), axis=0)).mean()
        }
    )
