"""What the compiled steps are made of. They are traced or lowered here, and never run."""

import re

import jax
import jax.extend
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AbstractMesh
from jaxmorph.configs import stylegan2

from jaxmorph.backend import BATCH_AXIS
from jaxmorph.nn.convolution import conv2d
from jaxmorph.training.distributed.parallel import Parallel, all_devices
from jaxmorph.training.program import Program
from jaxmorph.training.tasks import TASKS


def equations(jaxpr, in_loop=False):
    """Every operation at any depth, and whether it is inside a loop."""
    for equation in jaxpr.eqns:
        yield equation, in_loop
        for inner in jax.extend.core.jaxprs_in_params(equation.params):
            yield from equations(inner, in_loop or equation.primitive.name == "scan")


def test_gradients_are_reduced_once_and_only_batch_statistics_in_the_loops(config):
    two_devices = Parallel(AbstractMesh((2,), (BATCH_AXIS,)), accumulation=2)
    task = TASKS[config.task].load(config, two_devices)
    state = jax.eval_shape(task.start, task.initial_weights)
    batch = {"image": jnp.zeros((4, 16, 16, 3)), "key": jax.random.split(jax.random.key(0), 4)}
    step = jax.make_jaxpr(task.train_step)(state, task.frozen, batch)

    in_loops = []
    outside_loops = []
    for equation, in_loop in equations(step.jaxpr):
        if equation.primitive.name == "psum":
            shapes = [operand.aval.shape for operand in equation.invars]
            (in_loops if in_loop else outside_loops).extend(shapes)

    # A batch norm sends its mean and its mean square together, as `[2, channels]`.
    buffers = state["buffers"]
    statistics = {(2, *buffers[name].shape) for name in buffers if name.endswith("running_mean")}
    assert statistics
    assert set(in_loops) == statistics

    # The scalars are the metrics.
    gradients = [shape for shape in outside_loops if shape != ()]
    assert sorted(gradients) == sorted(param.shape for param in state["params"].values())


@pytest.mark.parametrize(("precision", "products"), [("float32", "highest"), ("bfloat16", None)])
def test_a_step_in_float32_asks_for_exact_products(cheap_config, precision, products):
    cheap_config.precision = precision
    parallel = Parallel(all_devices())
    program = Program(TASKS[cheap_config.task].load(cheap_config, parallel), parallel, seed=0)

    step = program._on_raw_batches(lambda *_: jax.config.jax_default_matmul_precision)
    frozen = jax.tree.leaves(program.task.frozen)
    assert step({}, frozen, {"image": np.zeros((1, 4, 4, 3))}, 0) == products


def test_remat_computes_all_but_the_convolutions_again():
    def loss(kernel):
        features = conv2d(jnp.ones((1, 8, 8, 4)), kernel)
        return jnp.tanh(jnp.sin(jnp.exp(features))).sum(), ()

    kernel = jnp.ones((1, 1, 4, 4)) / 8
    plain = Parallel(all_devices()).grad(loss)
    remat = Parallel(all_devices(), remat=True).grad(loss)

    def count(operation, gradient):
        jaxpr = jax.make_jaxpr(gradient)(kernel)
        return sum(equation.primitive.name == operation for equation, _ in equations(jaxpr))

    assert count("exp", plain) == 1
    assert count("exp", remat) == 2
    assert count("conv_general_dilated", remat) <= count("conv_general_dilated", plain)
    np.testing.assert_allclose(remat(kernel)[0], plain(kernel)[0], rtol=1e-5)


def test_sharding_the_state_divides_its_large_arrays():
    parallel = Parallel(AbstractMesh((4,), (BATCH_AXIS,)), shard_state=True)
    state = {"kernel": np.zeros((3, 3, 32, 64)), "odd": np.zeros((9, 999)), "bias": np.zeros(64)}
    shardings = parallel.state_shardings(state)

    on_one_device = {name: shardings[name].shard_shape(state[name].shape) for name in state}
    assert on_one_device == {"kernel": (3, 3, 32, 16), "odd": (9, 999), "bias": (64,)}


def assert_lowers_in_bfloat16(config):
    """Every update computes in bfloat16, reuses the state's memory, and keeps float32."""
    parallel = Parallel(all_devices())
    task = TASKS[config.task].load(config, parallel)
    program = Program(task, parallel, seed=0)
    batch = {name: np.stack([blank] * 4) for name, blank in task.blank_example().items()}
    arguments = (program.abstract_state, program.frozen, batch, np.uint32(1))

    for update in task.updates(1):
        traced = program.jitted(update).trace(*arguments)
        text = traced.lower(lowering_platforms=("cuda", "tpu")).as_text()
        assert re.search(r"stablehlo.convolution.*xbf16>", text)
        assert "tf.aliasing_output" in text
        output_types = {leaf.dtype.name for leaf in jax.tree.leaves(traced.out_info)}
        assert output_types <= {"float32", "int32"}


def test_restyle_id_lowers_for_cuda_and_tpu(config, as_accelerator):
    config.weights.update(matcher="dlib", detector="mtcnn")
    config.loss.update(identity=0.1, perceptual=0.8)
    assert_lowers_in_bfloat16(config)


@pytest.mark.slow
def test_stylegan2_and_its_regularisers_lower_for_cuda_and_tpu(as_accelerator):
    config = stylegan2.get_config("test")
    config.model.channels = (8, 8)
    assert_lowers_in_bfloat16(config)
