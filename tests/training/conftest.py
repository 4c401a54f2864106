import jax
import numpy as np
import pytest
from jaxmorph.configs import ocular_landmarks, restyle_id

import jaxmorph
from jaxmorph.models.stylegan2.generator import Generator, GeneratorSizes
from jaxmorph.nn.variables import initialize
from jaxmorph.training.program import Program
from jaxmorph.weights.folder import Model, save_model

FIXED_BATCH_STEPS = 30


@pytest.fixture(autouse=True)
def quick_compilation():
    """Tiny models spend their time compiling, so their machine code is left unoptimised."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture(scope="session")
def tiny_generator(made_once):
    """The model folder of an untrained 16 px generator."""

    def fill(folder):
        sizes = GeneratorSizes((8, 8, 8), latent=8, mapping_layers=1)
        generator = initialize(Generator(sizes), seed=0)
        for conv in generator.convs:  # so that each row's random key matters
            conv.noise_strength.set_value(conv.noise_strength[...] + 0.3)
        save_model(Model("stylegan2", {"generator": generator}), folder)

    return made_once("tiny_generator", fill)


@pytest.fixture(scope="session")
def tiny_photos(made_once, people):
    """Eight people prepared at 16 px, of whom seven are trained on. Copy it before changing it."""

    def fill(folder):
        jaxmorph.prepare(people, folder, size=16, align=False)

    return made_once("tiny_photos", fill)


@pytest.fixture
def config(tiny_generator, tiny_photos):
    """Four steps of a tiny ReStyle-ID."""
    config = restyle_id.get_config("test")
    config.weights.generator = str(tiny_generator)
    config.image_size = 16
    config.data.root = str(tiny_photos)
    return config


@pytest.fixture
def cheap_config(synthetic_eyes):
    """Four steps of the task that is quickest to compile, for tests of the loop itself."""
    config = ocular_landmarks.get_config("test")
    config.optimizer.decay_share = 0.0  # so that runs of any length share a compiled step
    config.data.root = str(synthetic_eyes)
    config.data.validation_images = 4
    return config


@pytest.fixture(scope="session")
def tiny_overrides(tiny_generator, tiny_photos):
    """The command-line arguments that make `restyle_id.py:test` into `config`."""
    return [
        f"--config.weights.generator={tiny_generator}",
        "--config.image_size=16",
        f"--config.data.root={tiny_photos}",
    ]


@pytest.fixture
def fall_on_fixed_batch(monkeypatch):
    """After a run, `fall_on_fixed_batch()` gives the share by which its loss can be lowered.

    It trains afresh on the run's last batch alone, with the same random numbers at every step, and
    with the step that the run has compiled. `term` names another metric than the loss. The state's
    entries in `held` do not learn, as a network's adversary must not.
    """
    last = {}
    take_step = Program.step

    def step(program, state, batch, number):
        last.update(program=program, batch=batch)
        return take_step(program, state, batch, number)

    monkeypatch.setattr(Program, "step", step)

    def fall(term="loss", held=()):
        program = last["program"]
        assert not program.task.config.optimizer.decay_share, "the rate would fall below 0"
        state = program.start()
        at_start = {name: jax.tree.map(np.array, state[name]) for name in held}

        losses = []
        for _ in range(FIXED_BATCH_STEPS):
            state, reported = take_step(program, state, last["batch"], 1)
            losses.append(float(reported[term]))
            for name, entry in at_start.items():  # copied, since a step overwrites its state
                copy = jax.tree.map(np.array, entry)
                state[name] = jax.device_put(copy, program.shardings[name])
        return (losses[0] - losses[-1]) / abs(losses[0])

    return fall
