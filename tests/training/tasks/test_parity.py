import jax
import numpy as np
import optax
import pytest
from jaxmorph.configs.restyle_id import get_config

from jaxmorph.training.distributed.parallel import Parallel, all_devices
from jaxmorph.training.optimization.ranger import ranger
from jaxmorph.training.tasks.restyle_id import ReStyleID
from jaxmorph.weights.families.inversion.restyle import encoder_table
from jaxmorph.weights.names import source_of, to_flax
from tests.support.parity import Case, channels_first


def to_torch(kernel):
    return np.moveaxis(kernel, (-1, -2), (0, 1)) if kernel.ndim > 1 else kernel


def by_torch_name(arrays, table):
    named = {}
    for name, value in arrays.items():
        sources, value = source_of(name, table), np.asarray(value)
        parts = (
            [value]
            if isinstance(sources, str)
            else value
            if value.ndim == 5
            else np.split(value, len(sources), -1)
        )
        for source, part in zip(np.atleast_1d(sources), parts, strict=True):
            named[f"encoder.{source}"] = to_torch(part)
    return named


@pytest.mark.parametrize("run", ["plain", "decay", "strong_decay"])
def test_ranger_matches_restyle(run):
    case = Case("ranger")
    params = {name: to_flax(value) for name, value in case.tensors().items()}
    optimizer = ranger(0.3, weight_decay=case.manifest["config"]["weight_decay"][run])
    state, update, history = optimizer.init(params), jax.jit(optimizer.update), []
    for step in range(14):
        steps, state = update(
            {name: to_flax(case.input(f"grad.{name}")[step]) for name in params}, state, params
        )
        history.append(params := optax.apply_updates(params, steps))
    case.check_some(
        {
            f"{run}.{name}": np.stack([to_torch(np.asarray(each[name])) for each in history])
            for name in params
        }
    )


def test_ranger_centralises_each_stacked_head_by_itself():
    gradients = np.random.default_rng(0).standard_normal((2, 3, 3, 4, 5), np.float32)
    params = {"stacked": gradients, "first": gradients[0], "second": gradients[1]}
    steps, _ = ranger(1.0).update(params, ranger(1.0).init(params), params)
    np.testing.assert_allclose(steps["stacked"], [steps["first"], steps["second"]], atol=1e-6)


def test_training_step_matches_restyle(both_forms):
    case, config = Case("restyle_train_step"), get_config("paper")
    config.loss.update(perceptual=0.0, identity=0.0, ms_ssim=0.0, mask="none")
    config.train_iterations = 2
    task = ReStyleID(config, Parallel(all_devices()), {"init_from": case.convert()})
    weights = task.initial_weights
    gradients, (buffers, last), terms, latents = jax.jit(task.iterate)(
        weights["params"],
        weights["buffers"],
        task.frozen,
        case.images("x"),
        case.images("y"),
        None,
        None,
    )

    table = encoder_table(task.encoder)
    gradients, buffers = by_torch_name(gradients, table), by_torch_name(buffers, table)
    norms = np.array(
        [np.linalg.norm(gradients[name].astype(float)) for name in case.manifest["grad_names"]]
    )
    outputs = {
        "losses": terms["loss"].mean(1),
        "latent_1": latents[0],
        "latent_2": latents[1],
        "grad_norms": norms,
    }
    outputs["image_2"] = channels_first(last.image)
    tensors = {f"grad.{name}": x for name, x in gradients.items()} | {
        f"after.{name}": x for name, x in buffers.items()
    }
    case.check_some({name: (outputs | tensors)[name] for name in case.expected})
    np.testing.assert_allclose(norms, case.expected["grad_norms"], rtol=1e-2, atol=1e-6)
