import importlib

import jax.numpy as jnp
import numpy as np
import pytest

import jaxmorph
from jaxmorph.losses import weighting
from jaxmorph.losses.identity import arcface_loss
from jaxmorph.nn.variables import arrays
from jaxmorph.training.distributed.parallel import Parallel, all_devices
from jaxmorph.training.loop import train
from jaxmorph.training.program import Program
from jaxmorph.training.tasks import TASKS
from jaxmorph.weights.folder import Model, load_model, save_model
from tests.support.commands import metrics


def config_of(name, preset="test"):
    return importlib.import_module(f"jaxmorph.configs.{name}").get_config(preset)


@pytest.fixture(scope="module")
def tiny_matcher(tmp_path_factory):
    task = TASKS["ocular_matcher"].load(config_of("ocular_matcher"), Parallel(all_devices()))
    save_model(
        Model("ocular_matcher", {"matcher": task.matcher}),
        folder := tmp_path_factory.mktemp("matcher"),
    )
    return str(folder)


@pytest.mark.parametrize(
    ("name", "changes", "terms"),
    [
        ("diffae", {}, {"noise", "mean_colour"}),
        ("ocular_landmarks", {}, {"pixel_error"}),
        ("iris_segmenter", {}, {"dice"}),
        ("ocular_matcher", {}, {"accuracy", "validation_auc"}),
        ("ocular_matcher", {"backbone": "vit"}, {"accuracy"}),
        ("doomgan", {}, {*weighting.INITIAL, "adversarial", "gradient_penalty", "validation_ssim"}),
        ("mad_densenet", {}, {"balanced_error"}),
    ],
)
def test_a_config_trains_resumes_and_exports(
    name, changes, terms, request, tiny_matcher, people, tmp_path
):
    config = config_of(name)
    config.update(changes, total_steps=2)
    config.optimizer.decay_share = 0.0
    config.data.root = config.data.root or str(request.getfixturevalue("few_sitters"))
    if name == "doomgan":
        config.weights.matcher = tiny_matcher
    train(config, tmp_path)
    first, config.total_steps = load_model(tmp_path / "model"), 3
    train(config, tmp_path)
    second, rows = load_model(tmp_path / "model"), metrics(tmp_path)
    assert (
        [row["step"] for row in rows] == [1, 2, 3]
        and terms <= rows[-1].keys()
        and second.kind == name
    )
    for role in second.parts.keys() - {"landmarks"} if name == "doomgan" else second.parts:
        before, after = arrays(first.part(role)), arrays(second.part(role))
        assert np.mean([not np.array_equal(before[key], after[key]) for key in before]) > 0.5
    if name == "mad_densenet":
        assert (
            0 < jaxmorph.detect(people / "000/face0.png", model=tmp_path / "model").morph_score < 1
        )


def test_doomgans_ablations_drop_their_terms_and_its_step_lowers_for_accelerators(
    tiny_matcher, as_accelerator
):
    def traced(**loss):
        config = config_of("doomgan")
        config.weights.matcher, config.landmarks = tiny_matcher, not loss
        config.loss.update(loss)
        program = Program(
            task := TASKS["doomgan"].load(config, parallel := Parallel(all_devices())), parallel, 0
        )
        rows = {
            "images": np.zeros((4, 2, 32, 32, 3), np.uint8),
            "landmarks": np.zeros((4, 2, 19, 2), np.float32),
        }
        return program.jitted(task.train_step).trace(
            program.abstract_state, program.frozen, rows, np.uint32(1)
        )

    state, terms = traced(
        adversarial=0.0, identity=False, identity_difference=False, ms_ssim=False
    ).out_info
    assert not {"adversarial", "identity", "ms_ssim"} & terms.keys() and not any(
        "landmark" in name for name in state["autoencoder"]
    )
    assert "xbf16>" in traced().lower(lowering_platforms=("cuda", "tpu")).as_text()


def test_ocular_configs_ask_for_data_and_name_the_papers_files(tmp_path):
    with pytest.raises(jaxmorph.InputError, match="eye images or face photos"):
        train(config_of("iris_segmenter", "starter"), tmp_path)
    with pytest.raises(
        jaxmorph.InputError, match=r"(?s)4 inputs.*Ocular_LM_Generator.*resnet50_arcface.*vgg19"
    ):
        train(config_of("doomgan", "paper"), tmp_path)


def test_loss_weights_stay_bounded_when_a_loss_vanishes():
    weights = weighting.initial_weights(["reconstruction", "identity"])
    for _ in range(200):
        weights = weighting.adjusted(
            weights, {"reconstruction": 0.0, "identity": 0.2, "adversarial": -1e-8}
        )
    assert [float(weight) for weight in weights.values()] == pytest.approx([0.8, 0.2], abs=1e-3)


def test_the_arcface_margin_is_added_to_the_true_classs_angle():
    loss = arcface_loss(
        jnp.array([[np.cos(0.3), np.sin(0.3)]]), 2 * jnp.eye(2), jnp.array([0]), 0.5, 4.0
    )["loss"]
    assert float(loss[0]) == pytest.approx(
        np.log1p(np.exp(4 * (np.sin(0.3) - np.cos(0.8)))), rel=1e-5
    )
