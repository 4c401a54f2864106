"""Ranger and a whole ReStyle step, against the outputs of ReStyle's own code."""

import functools

import jax
import numpy as np
import optax
import pytest
from jaxmorph.configs import restyle_id

from jaxmorph import backend
from jaxmorph.training.distributed.parallel import Parallel, all_devices
from jaxmorph.training.optimization.ranger import STACKED_KERNEL_RANK, ranger
from jaxmorph.training.tasks.restyle_id import ReStyleIdTask
from jaxmorph.weights.families.inversion.restyle import encoder_table
from jaxmorph.weights.names import source_of, to_flax
from tests.support.parity import Case, channels_first

RANGER_STEPS = 14  # past the start of rectification, and two of Lookahead's steps


@pytest.fixture
def quick_compilation():
    """Overrides the folder's fixture: parity is checked on the code that a run would use."""


def to_torch(kernel):
    """`[..., inputs, outputs]` -> `[outputs, inputs, ...]`."""
    kernel = np.asarray(kernel)
    return np.moveaxis(kernel, (-1, -2), (0, 1)) if kernel.ndim > 1 else kernel


def by_torch_name(arrays, table):
    """Our encoder's arrays as the original's, where one of ours may hold several heads'."""
    named = {}
    for name, value in arrays.items():
        value = np.asarray(value)
        sources = np.atleast_1d(source_of(name, table))
        is_stacked = value.ndim == STACKED_KERNEL_RANK
        parts = list(value) if is_stacked else np.split(value, len(sources), axis=-1)
        for source, part in zip(sources, parts, strict=True):
            named[f"encoder.{source}"] = to_torch(part)
    return named


@pytest.mark.parametrize("run", ["plain", "decay", "strong_decay"])
def test_ranger_matches_restyle(run):
    case = Case("ranger")
    params = {name: to_flax(value) for name, value in case.tensors().items()}
    optimizer = ranger(0.3, weight_decay=case.manifest["config"]["weight_decay"][run])
    state = optimizer.init(params)
    update = jax.jit(optimizer.update)

    history = {name: [] for name in params}
    for step in range(RANGER_STEPS):
        gradients = {name: to_flax(case.input(f"grad.{name}")[step]) for name in params}
        changes, state = update(gradients, state, params)
        params = optax.apply_updates(params, changes)
        for name, value in params.items():
            history[name].append(to_torch(value))

    case.check_some({f"{run}.{name}": np.stack(values) for name, values in history.items()})


def test_ranger_centralises_each_stacked_head_by_itself():
    stacked = np.random.default_rng(0).standard_normal((2, 3, 3, 4, 5), np.float32)
    gradients = {"stacked": stacked, "first": stacked[0], "second": stacked[1]}
    optimizer = ranger(1.0)
    changes, _ = jax.jit(optimizer.update)(gradients, optimizer.init(gradients), gradients)
    np.testing.assert_allclose(changes["stacked"], [changes["first"], changes["second"]], atol=1e-6)


def stand_in_for_an_accelerator(monkeypatch):
    """Two operations that XLA compiles poorly for a CPU, which otherwise never meets them."""

    def summed_as_a_tree(arrays, zeros, add, axes):
        return [array.sum(axes) for array in arrays]

    # A CPU adds a joint reduction's terms one by one, which loses digits of the batch statistics.
    monkeypatch.setattr(jax.lax, "reduce", summed_as_a_tree)
    # Inside a loop, it takes tens of times as long over the gradients that JAX derives.
    monkeypatch.setattr(jax.lax, "scan", functools.partial(jax.lax.scan, unroll=True))


@pytest.mark.slow
def test_training_step_matches_restyle(both_forms, monkeypatch):
    if jax.default_backend() == "cpu" and not backend.on_cpu():
        stand_in_for_an_accelerator(monkeypatch)
    case = Case("restyle_train_step")
    config = restyle_id.get_config("paper")
    config.loss.update(perceptual=0.0, identity=0.0, ms_ssim=0.0, mask="none")
    config.train_iterations = 2
    task = ReStyleIdTask(config, Parallel(all_devices()), {"init_from": case.convert()})

    weights = task.initial_weights
    result = jax.jit(task.iterate)(
        weights["params"], weights["buffers"], task.frozen, case.images("x"), case.images("y")
    )

    table = encoder_table(task.encoder)
    gradients = by_torch_name(result.gradients, table)
    buffers = by_torch_name(result.last.buffers, table)
    norms = [np.linalg.norm(gradients[name].astype(float)) for name in case.manifest["grad_names"]]
    outputs = {
        "losses": result.terms["loss"].mean(1),
        "latent_1": result.latents[0],
        "latent_2": result.latents[1],
        "image_2": channels_first(result.last.estimate.image),
        "grad_norms": np.array(norms),
    }
    outputs |= {f"grad.{name}": value for name, value in gradients.items()}
    outputs |= {f"after.{name}": value for name, value in buffers.items()}

    case.check_some({name: outputs[name] for name in case.expected})
    np.testing.assert_allclose(norms, case.expected["grad_norms"], rtol=1e-2, atol=1e-6)
