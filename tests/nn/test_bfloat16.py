"""An accelerator's forms in bfloat16, against float32, on the trained starter models."""

import dataclasses
import importlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree

from jaxmorph import backend
from jaxmorph.benchmarks import stand_ins
from jaxmorph.imaging.ranges import to_bytes
from jaxmorph.imaging.resize import resize_area
from jaxmorph.methods.morph.ocular import morph_batch
from jaxmorph.models.diffae import diffusion
from jaxmorph.models.inversion import restyle
from jaxmorph.nn.variables import kernels_as
from jaxmorph.training.distributed.parallel import Parallel, all_devices
from jaxmorph.training.tasks import TASKS
from jaxmorph.weights.catalogue import open_model
from tests.support.parity import relative_error

pytestmark = pytest.mark.usefixtures("as_accelerator")


def starter(kind, role):
    """As the methods hold it, with its kernels in the type of `JAXMORPH_PRECISION`."""
    return kernels_as(backend.compute_dtype(), open_model("starter", (kind,)).part(role))


@pytest.fixture(scope="module")
def faces():
    """`[4, 128, 128, 3]` in [-1, 1]."""
    z = np.random.default_rng(0).standard_normal((4, 128), np.float32)
    draw = jax.jit(lambda generator: generator(generator.map(z, truncation=0.8)))
    return np.clip(draw(starter("stylegan2", "generator")), -1, 1)


def synthesis(faces, dtype):
    z = np.random.default_rng(1).standard_normal((2, 128), np.float32)
    draw = jax.jit(lambda generator: generator(generator.map(z), dtype=dtype))
    return draw(starter("stylegan2", "generator"))


def inversion(faces, dtype):
    @jax.jit
    def invert(encoder, generator, images):
        start = restyle.average_reconstruction(generator, 128, dtype)
        w = restyle.find_latents(encoder, generator, start, images, 5, dtype)
        return generator(w, dtype=dtype)

    return invert(starter("restyle", "encoder"), starter("restyle", "generator"), faces[:2])


def diffae_call(faces, dtype):
    image = resize_area(faces[:1], 64)
    t = np.array([300])
    noise = np.random.default_rng(0).standard_normal(image.shape, np.float32)
    x_t = diffusion.add_noise(image, noise, t)
    predict = jax.jit(lambda network, image, x_t: network.unet(x_t, t, network.encoder(image)))
    return predict(starter("diffae", "autoencoder"), image.astype(dtype), x_t.astype(dtype))


def doomgan_morph(faces, dtype):
    landmarks = np.random.default_rng(0).uniform(40, 90, (1, 2, 19, 2))
    network = starter("doomgan", "autoencoder")
    jax.clear_caches()  # it reads its type from JAXMORPH_PRECISION when it is traced
    return morph_batch(network, 2.0, to_bytes(faces[None, :2]), landmarks, np.array([0.5]))


@pytest.mark.parametrize(
    "output",
    [synthesis, pytest.param(inversion, marks=pytest.mark.slow), diffae_call, doomgan_morph],
)
def test_outputs_keep_within_two_percent(output, faces, monkeypatch, record_property):
    rough = output(faces, jnp.bfloat16)
    monkeypatch.setenv("JAXMORPH_PRECISION", "float32")
    with backend.full_precision():
        exact = np.asarray(output(faces, jnp.float32))

    error = relative_error(rough, exact)
    record_property("relative_error", float(error))
    assert 0 < error < 0.02


@dataclasses.dataclass(frozen=True)
class Recording(Parallel):
    """Keeps the gradients of the step that is being traced."""

    gradients: list = dataclasses.field(default_factory=list)

    def mean_gradient(self, *arguments):
        result = super().mean_gradient(*arguments)
        self.gradients.append(ravel_pytree(result[0])[0])
        return result


def first_gradients(config, images):
    """The gradient of each network that the task's first step trains."""
    parallel = Recording(jax.sharding.Mesh(all_devices().devices[:1], (backend.BATCH_AXIS,)))
    task = TASKS[config.task](config, parallel, stand_ins.inputs_of(config, stand_ins.zeros))
    random = np.random.default_rng(0)
    batch = {"key": jax.random.split(jax.random.key(0), len(images))}
    for name, blank in task.blank_example().items():
        if blank.dtype == np.uint8:
            photos = resize_area(images, blank.shape[-2])
            is_pair = blank.ndim == 4
            batch[name] = jnp.stack([photos, photos[::-1]], axis=1) if is_pair else photos
        else:
            batch[name] = random.uniform(0.3, 0.7, (len(images), *blank.shape)).astype(blank.dtype)

    @jax.jit
    def gradients(weights, frozen, batch):
        task.train_step(task.start(weights), frozen, batch)
        return parallel.gradients

    with backend.precision_for(task.dtype):
        return jax.device_get(gradients(task.initial_weights, task.frozen, batch))


@pytest.mark.slow
@pytest.mark.parametrize(
    "task", ["restyle_id", "diffae", pytest.param("doomgan", marks=pytest.mark.full_size)]
)
def test_a_steps_gradient_keeps_its_direction(task, faces, record_property):
    config = importlib.import_module(f"jaxmorph.configs.{task}").get_config("starter")
    config.update(batch_size=len(faces), precision="bfloat16")
    if task == "doomgan":
        config.loss.update(pairs=False, identity_difference=False)
    rough = first_gradients(config, faces)
    config.precision = "float32"
    exact = first_gradients(config, faces)

    cosines = [
        float(a @ b / np.linalg.norm(a) / np.linalg.norm(b))
        for a, b in zip(rough, exact, strict=True)
    ]
    record_property("cosines", cosines)
    assert min(cosines) > 0.99
