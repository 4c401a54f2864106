"""The paper presets at full size, on checkpoints built from the parity manifests: `pytest -m full_size -n 0`."""

import shutil

import pytest

import jaxmorph
from jaxmorph.weights.folder import load_model
from tests.support.commands import finish, metrics, start, train_command
from tests.support.parity import Case

pytestmark = pytest.mark.full_size

LOSS = {"matcher": "arcface_irse50", "lpips": "lpips_alex", "parser": "bisenet_face_parsing"}
LOSS_TERMS = {"l2", "perceptual", "identity", "ms_ssim", "crop_fallback"}


@pytest.fixture(scope="module")
def faces(london, tmp_path_factory):
    lines = (london / "images.csv").read_text().splitlines()
    table = tmp_path_factory.mktemp("list") / "some.csv"
    table.write_text(
        "\n".join(
            [lines[0], *[f"{london}/{line}" for line in lines if line.endswith("train")][:24]]
        )
    )
    return jaxmorph.prepare(
        table, tmp_path_factory.mktemp("faces"), morphs="splice", neighbours=1
    ).folder


@pytest.mark.parametrize(
    ("config", "cases", "terms"),
    [
        (
            "restyle_id",
            {"generator": "stylegan2_ffhq1024", "trunk": "arcface_irse50", **LOSS},
            LOSS_TERMS,
        ),
        (
            "styledemorpher",
            {"encoder": "restyle_psp_ffhq", **LOSS},
            {*LOSS_TERMS, "inverse_identity"},
        ),
        ("dmfp", {"encoder": "psp_ffhq"}, {"exact"}),
        ("dmfp", {"encoder": "e2style_ffhq"}, {"exact"}),
    ],
)
def test_the_paper_preset_takes_steps(config, cases, terms, faces, tmp_path):
    settings = {
        "data.root": faces,
        "batch_size": 1,
        "total_steps": 2,
        "log_every": 1,
        "data.validation_images": 1,
    }
    if config == "styledemorpher":  # each photo costs five 1024 px images to cache
        settings["data.root"] = shutil.copytree(faces, tmp_path / "faces")
        header, *rows = (faces / "morphs.csv").read_text().splitlines()
        few = [
            next(row for row in rows if row.endswith(split)) for split in ("train", "validation")
        ]
        (tmp_path / "faces/morphs.csv").write_text("\n".join([header, *few]))
    for role, case in cases.items():
        jaxmorph.convert(Case(case).write(tmp_path), tmp_path / role)
        settings[f"weights.{role}"] = tmp_path / role
    overrides = [f"--config.{name}={value}" for name, value in settings.items()]
    print(
        finish(
            start(
                train_command(tmp_path / "run", *overrides, config=f"{config}.py:paper"), tiny=False
            ),
            seconds=1800,
        )
    )
    first, second = metrics(tmp_path / "run")
    print(second)
    assert (
        terms <= second.keys() and second["gradient_norm"] > 0 and second["loss"] != first["loss"]
    )
    assert load_model(tmp_path / "run/model").part("generator").sizes.resolution == 1024
    shutil.rmtree(tmp_path)  # gigabytes


@pytest.mark.parametrize(
    ("config", "cases", "settings", "term"),
    [
        ("diffae", {"init_from": "diffae_ffhq256"}, {}, "noise"),
        (
            "doomgan",
            {
                "weights.matcher": "doomgan_arcface",
                "weights.vgg": "vgg19_features",
                "weights.landmarks": "doomgan_landmarks",
            },
            {},
            "gradient_penalty",
        ),
        ("ocular_landmarks", {}, {}, "pixel_error"),
        ("iris_segmenter", {}, {}, "dice"),
        ("ocular_matcher", {}, {"batch_size": 2, "data.validation_images": 8}, "accuracy"),
        (
            "ocular_matcher",
            {},
            {"batch_size": 2, "data.validation_images": 8, "init_from": "vit"},
            "accuracy",
        ),
        ("mad_densenet", {}, {"batch_size": 2}, "balanced_error"),
    ],
)
def test_the_other_paper_presets_take_steps(
    config, cases, settings, term, few_sitters, tmp_path, monkeypatch
):
    """The matchers and the detector start from the model hub."""
    monkeypatch.delenv("HF_HUB_OFFLINE")
    settings = {
        "data.root": few_sitters,
        "batch_size": 1,
        "total_steps": 2,
        "log_every": 1,
        "data.validation_images": 1,
    } | settings
    for field, case in cases.items():
        jaxmorph.convert(Case(case).write(tmp_path), tmp_path / field)
        settings[field] = tmp_path / field
    overrides = [f"--config.{name}={value}" for name, value in settings.items()]
    print(
        finish(
            start(
                train_command(tmp_path / "run", *overrides, config=f"{config}.py:paper"), tiny=False
            ),
            seconds=1800,
        )
    )
    first, second = metrics(tmp_path / "run")
    assert (
        term in second
        and second["loss"] != first["loss"]
        and load_model(tmp_path / "run/model").kind == config
    )
    shutil.rmtree(tmp_path)
