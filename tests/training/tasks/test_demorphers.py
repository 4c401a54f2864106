import collections

import numpy as np
import pytest
from jaxmorph.configs import dmfp, styledemorpher

import jaxmorph
from jaxmorph.methods.inversion import Inverter
from jaxmorph.training.loop import train
from jaxmorph.training.tasks.styledemorpher import Attempts
from jaxmorph.weights.folder import load_model
from tests.support.commands import metrics


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    options = {"size": 128, "morphs": "landmark", "factors": "0.2,0.8", "neighbours": 1}
    return jaxmorph.prepare("synthetic:12", tmp_path_factory.mktemp("database"), **options).folder


@pytest.mark.parametrize("recipe", [styledemorpher, dmfp])
def test_a_demorpher_trains_resumes_from_its_caches_and_runs(
    recipe, database, people, tmp_path, monkeypatch
):
    config = recipe.get_config("test")
    config.data.root, config.total_steps, config.optimizer.decay_share = str(database), 2, 0.0
    train(config, tmp_path)
    first = load_model(tmp_path / "model")
    with monkeypatch.context() as patched:
        for name in ("latents", "features", "synthesise"):
            patched.delattr(Inverter, name)
        config.total_steps = 4
        train(config, tmp_path)
    assert [row["step"] for row in metrics(tmp_path)] == [1, 2, 3, 4] and load_model(
        tmp_path / "model"
    ).sha256 != first.sha256
    result = jaxmorph.demorph(
        people / "000/face0.png", people / "001/face1.png", config.task, model=tmp_path / "model"
    )
    assert result.demorphed and result.image.shape == (128, 128, 3)
    with pytest.raises(jaxmorph.InputError, match=f"holds a {config.task} model"):
        jaxmorph.demorph(
            "a.png",
            "b.png",
            ({"dmfp", "styledemorpher"} - {config.task}).pop(),
            model=tmp_path / "model",
        )


def test_attempts_have_the_right_target_in_the_right_shares():
    row = {
        "document": "AB",
        "live": "A'",
        "criminal": "A",
        "accomplice": "B",
        "accomplice_live": "B'",
    }
    names = {name: name for name in row.values()}
    attempts, random = Attempts([row], names, names, names, 0.2, 0.1, 0.3), np.random.default_rng(0)
    drawn = (attempts(0, random) for _ in range(4000))
    counts = collections.Counter(
        (e["document"], e["live"], e["target"], e["w"], bool(e["is_morph"])) for e in drawn
    )
    expected = {
        ("A", "A'", "A", "A", False): 0.1,
        ("AB", "B'", "A", "AB", True): 0.3,
        ("AB", "A", "B", "AB", True): 0.6 * 0.2,
        ("AB", "A'", "B", "AB", True): 0.6 * 0.8,
    }
    assert {kind: count / 4000 for kind, count in counts.items()} == pytest.approx(
        expected, abs=0.025
    )
