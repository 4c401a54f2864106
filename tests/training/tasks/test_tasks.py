"""The tasks beside ReStyle-ID and the demorphers."""

import importlib

import numpy as np
import pytest

import jaxmorph
from jaxmorph.losses import weighting
from jaxmorph.nn.variables import arrays
from jaxmorph.training.distributed.parallel import Parallel, all_devices
from jaxmorph.training.loop import train
from jaxmorph.training.program import Program
from jaxmorph.training.tasks import TASKS
from jaxmorph.weights.folder import Model, load_model, save_model
from tests.support.commands import metrics


def config_of(name, preset="test"):
    return importlib.import_module(f"jaxmorph.configs.{name}").get_config(preset)


def load_task(config):
    return TASKS[config.task].load(config, Parallel(all_devices()))


def train_and_resume(config, workdir, roles):
    """Takes two steps and then one more, which must move most arrays of each network in `roles`.

    Returns the last step's metrics.
    """
    config.optimizer.decay_share = 0.0
    config.total_steps = 2
    train(config, workdir)
    earlier = load_model(workdir / "model")

    config.total_steps = 3
    train(config, workdir)
    later = load_model(workdir / "model")

    assert later.kind == config.task
    assert [row["step"] for row in metrics(workdir)] == [1, 2, 3]
    for role in roles:
        before = arrays(earlier.part(role))
        after = arrays(later.part(role))
        assert np.mean([not np.array_equal(before[name], after[name]) for name in before]) > 0.5
    return metrics(workdir)[-1]


@pytest.fixture
def doomgan_config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("matcher")
    matcher = load_task(config_of("ocular_matcher")).matcher
    save_model(Model("ocular_matcher", {"matcher": matcher}), folder)

    config = config_of("doomgan")
    config.weights.matcher = str(folder)
    return config


def test_the_diffusion_autoencoder_learns(tiny_photos, tmp_path, fall_on_fixed_batch):
    config = config_of("diffae")
    config.data.root = str(tiny_photos)
    assert {"noise", "mean_colour"} <= train_and_resume(config, tmp_path, ["autoencoder"]).keys()
    assert fall_on_fixed_batch() > 0.02


@pytest.mark.parametrize(
    ("name", "changes", "role", "terms"),
    [
        ("ocular_landmarks", {}, "landmarks", {"pixel_error"}),
        ("iris_segmenter", {}, "segmenter", {"dice"}),
        ("ocular_matcher", {}, "matcher", {"accuracy", "validation_auc"}),
        pytest.param(
            "ocular_matcher", {"backbone": "vit"}, "matcher", {"accuracy"}, marks=pytest.mark.slow
        ),
    ],
)
def test_an_ocular_network_learns(
    name, changes, role, terms, labelled_faces, tmp_path, fall_on_fixed_batch
):
    config = config_of(name)
    config.update(changes)
    config.data.root = str(labelled_faces)
    assert terms <= train_and_resume(config, tmp_path, [role]).keys()
    assert fall_on_fixed_batch() > 0.002  # the landmark generator keeps the paper preset's low rate


def test_the_densenet_learns_and_detects(people, tmp_path, fall_on_fixed_batch):
    assert "balanced_error" in train_and_resume(config_of("mad_densenet"), tmp_path, ["detector"])
    assert fall_on_fixed_batch() > 0.02

    detection = jaxmorph.detect(people / "000/face0.png", model=tmp_path / "model")
    assert 0 < detection.morph_score < 1


@pytest.mark.slow
def test_doomgan_learns_with_all_its_losses(
    doomgan_config, labelled_faces, tmp_path, fall_on_fixed_batch
):
    doomgan_config.data.root = str(labelled_faces)
    reported = train_and_resume(doomgan_config, tmp_path, ["autoencoder", "critic"])
    assert {*weighting.INITIAL, "adversarial", "gradient_penalty"} <= reported.keys()
    assert fall_on_fixed_batch(held=["critic", "spectra", "loss_weights"]) > 0.02


def test_doomgan_learns_with_parts_switched_off(
    doomgan_config, synthetic_eyes, tmp_path, fall_on_fixed_batch
):
    config = doomgan_config
    config.data.root = str(synthetic_eyes)
    config.data.validation_images = 4
    config.total_steps = 2
    config.optimizer.decay_share = 0.0
    config.landmarks = False
    config.loss.update(adversarial=0.0, identity=False, identity_difference=False, ms_ssim=False)
    train(config, tmp_path)

    reported = metrics(tmp_path)[-1]
    assert {"reconstruction", "perceptual", "validation_ssim"} <= reported.keys()
    assert not {"adversarial", "identity", "ms_ssim"} & reported.keys()
    assert reported["reconstruction_weight"] + reported["perceptual_weight"] == pytest.approx(1)
    weights = arrays(load_model(tmp_path / "model").part("autoencoder"))
    assert not any("landmark" in name for name in weights)
    assert fall_on_fixed_batch(held=["loss_weights"]) > 0.02


def test_doomgans_whole_step_lowers_for_cuda_and_tpu(doomgan_config, as_accelerator):
    task = load_task(doomgan_config)
    program = Program(task, task.parallel, seed=0)
    batch = {name: np.stack([blank] * 4) for name, blank in task.blank_example().items()}
    step = program.jitted(task.train_step)
    traced = step.trace(program.abstract_state, program.frozen, batch, np.uint32(1))

    _, reported = traced.out_info
    assert {*weighting.INITIAL, "adversarial", "gradient_penalty"} <= reported.keys()
    assert "xbf16>" in traced.lower(lowering_platforms=("cuda", "tpu")).as_text()


def test_styledemorpher_asks_for_a_trained_restyle_id(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(jaxmorph.InputError, match=r"train configs/restyle_id\.py:paper") as refusal:
        train(config_of("styledemorpher", "paper"), "run")
    assert "restyle_psp" not in str(refusal.value)


def test_ocular_configs_ask_for_data_and_name_the_papers_files(tmp_path):
    with pytest.raises(jaxmorph.InputError, match="eye images or face photos"):
        train(config_of("iris_segmenter", "starter"), tmp_path)

    published_files = r"(?s)4 inputs.*Ocular_LM_Generator.*resnet50_arcface.*vgg19"
    with pytest.raises(jaxmorph.InputError, match=published_files):
        train(config_of("doomgan", "paper"), tmp_path)


@pytest.fixture
def plain_stylegan2(tiny_photos):
    """An 8 px StyleGAN2 without the augmentation and the regularisers, which compile slowly."""
    config = config_of("stylegan2")
    config.data.root = str(tiny_photos)
    config.model.channels = (8, 8)
    config.augment.target = 0.0
    config.path.weight = 0.0
    config.r1.weight = 0.0
    return config


def test_each_of_stylegan2s_networks_learns(plain_stylegan2, tmp_path, fall_on_fixed_batch):
    reported = train_and_resume(plain_stylegan2, tmp_path, ["generator", "discriminator"])
    assert {"discriminator", "validation_loss"} <= reported.keys()
    generator = load_model(tmp_path / "model").part("generator")
    assert np.abs(generator.w_average[...]).max() > 0

    assert fall_on_fixed_batch("discriminator", held=["generator"]) > 0.02
    assert fall_on_fixed_batch(held=["discriminator", "discriminator_optimizer"]) > 0.02


def test_stylegan2s_regularisers_are_lazy():
    task = load_task(config_of("stylegan2"))
    steps = range(1, 18)
    assert [step for step in steps if task.r1_step in task.updates(step)] == [1, 17]
    assert [step for step in steps if task.path_step in task.updates(step)] == [1, 5, 9, 13, 17]


@pytest.mark.slow
def test_stylegan2_resumes_exactly_and_its_export_can_be_trained_on(plain_stylegan2, tmp_path):
    def trained(name, steps):
        plain_stylegan2.total_steps = steps
        train(plain_stylegan2, tmp_path / name)
        return load_model(tmp_path / name / "model")

    trained("resumed", steps=2)
    resumed = trained("resumed", steps=4)
    assert resumed.sha256 == trained("unbroken", steps=4).sha256

    plain_stylegan2.init_from = str(tmp_path / "resumed/model")
    further = trained("further", steps=4)
    assert further.about["trained_with"]["models"] == {"init_from": resumed.sha256}
