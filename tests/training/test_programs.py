"""What the compiled steps are made of."""

import re

import jax
import jax.extend
import jax.numpy as jnp
import numpy as np
from jaxmorph.configs import stylegan2

from jaxmorph.nn.convolution import conv2d
from jaxmorph.training.distributed.parallel import Parallel, all_devices
from jaxmorph.training.program import Program
from jaxmorph.training.tasks import TASKS


def traced_updates(config, **options):
    parallel = Parallel(all_devices(), **options)
    task = TASKS[config.task].load(config, parallel)
    program, size = Program(task, parallel, 0), task.image_size
    arguments = (
        program.abstract_state,
        program.frozen,
        {"image": np.zeros((4, size, size, 3), np.uint8)},
        np.uint32(1),
    )
    return [program.jitted(update).trace(*arguments) for update in task.updates(1)]


def equations(jaxpr, in_loop=False):
    for equation in jaxpr.eqns:
        yield equation, in_loop
        for inner in jax.extend.core.jaxprs_in_params(equation.params):
            yield from equations(inner, in_loop or equation.primitive.name == "scan")


def test_gradients_are_reduced_once_and_only_batch_statistics_in_the_loops(config):
    (step,) = traced_updates(config, accumulation=2)
    reduced = [
        (v.aval.shape, looped)
        for e, looped in equations(step.jaxpr)
        if e.primitive.name == "psum"
        for v in e.invars
    ]
    assert {len(shape) for shape, looped in reduced if looped} == {2}
    kernels = [leaf for leaf in jax.tree.leaves(step.out_info[0]["params"]) if leaf.ndim > 2]
    assert sum(len(shape) > 2 for shape, _ in reduced) == len(kernels)


def test_remat_keeps_less_for_the_gradient():
    def loss(kernel):
        return jnp.tanh(jnp.sin(jnp.exp(conv2d(jnp.ones((1, 8, 8, 4)), kernel)))).sum(), ()

    kernel = jnp.ones((1, 1, 4, 4)) / 8
    plain, remat = (Parallel(all_devices(), remat=flag).grad(loss) for flag in (False, True))
    counts = [
        [
            sum(e.primitive.name == name for e, _ in equations(jax.make_jaxpr(f)(kernel)))
            for f in (plain, remat)
        ]
        for name in ("exp", "conv_general_dilated")
    ]
    assert counts[0] == [1, 2] and counts[1][1] <= counts[1][0]
    np.testing.assert_allclose(remat(kernel)[0], plain(kernel)[0], rtol=1e-5)


def test_sharding_the_state_divides_its_large_arrays():
    mesh = jax.sharding.AbstractMesh((4,), ("batch",))
    state = {"kernel": np.zeros((3, 3, 32, 64)), "odd": np.zeros((9, 999)), "bias": np.zeros(64)}
    shardings = Parallel(mesh, shard_state=True).state_shardings(state)
    assert [shardings[name].shard_shape(x.shape) for name, x in state.items()] == [
        (3, 3, 32, 16),
        (9, 999),
        (64,),
    ]


def test_the_accelerator_path_lowers_for_cuda_and_tpu_in_bfloat16(config, as_accelerator):
    config.weights.update(matcher="dlib", detector="mtcnn")
    config.loss.update(identity=0.1, perceptual=0.8)
    gan = stylegan2.get_config("test")
    gan.model.channels = (8, 8)
    for step in traced_updates(config) + traced_updates(gan):
        text = step.lower(lowering_platforms=("cuda", "tpu")).as_text()
        assert re.search(r"stablehlo.convolution.*xbf16>", text) and "tf.aliasing_output" in text
        assert {leaf.dtype for leaf in jax.tree.leaves(step.out_info)} <= {
            np.dtype("float32"),
            np.dtype("int32"),
        }
