"""The works that `bench` times or estimates: paper-size networks, without their weights."""

import collections
import dataclasses
import functools
import importlib
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from ml_collections import ConfigDict

from jaxmorph import backend
from jaxmorph.benchmarks import stand_ins
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face, find_face
from jaxmorph.imaging.warp import resize
from jaxmorph.io.photos import to_bytes
from jaxmorph.io.threads import in_threads
from jaxmorph.methods.demorph.dmfp import DmfpDemorpher
from jaxmorph.methods.demorph.styledemorpher import StyleDemorpher
from jaxmorph.methods.inversion import Inverter
from jaxmorph.methods.morph.diffusion import WaFusionMorpher, paths
from jaxmorph.methods.morph.ocular import morph_batch
from jaxmorph.models.diffae import diffusion
from jaxmorph.models.inversion import restyle
from jaxmorph.nn.variables import kernels_as
from jaxmorph.training.distributed.parallel import Parallel
from jaxmorph.training.task import Program
from jaxmorph.training.tasks import TASKS
from jaxmorph.weights.catalogue import open_model
from jaxmorph.weights.folder import Model
from jaxmorph.weights.kinds import ENCODER_KINDS, STARTER

COUNTED_STEPS = 1680  # a multiple of the usual intervals of lazy regularisers


class Call(NamedTuple):
    """One jitted program, on inputs that are already on the devices."""

    function: Any
    arguments: tuple
    share: float = 1.0  # of the steps that run it
    carries_state: bool = False  # its first result is the next call's first argument


@dataclasses.dataclass(frozen=True)
class Setting:
    parallel: Parallel
    batch: int  # over all devices
    fill: stand_ins.Fill

    def call(self, function: Callable, networks: Any, *rows: np.ndarray) -> list[Call]:
        """`function(networks, *rows)`, with each device working on its own rows."""
        mesh, by_row = self.parallel.mesh, self.parallel.by_row.spec
        specs = (self.parallel.replicated.spec, *[by_row] * len(rows))
        each = jax.shard_map(function, mesh=mesh, in_specs=specs, out_specs=by_row, check_vma=False)
        return [
            Call(
                jax.jit(each),
                (self.parallel.put_everywhere(networks), *self.parallel.put_rows(rows)),
            )
        ]

    def network(self, name: str) -> Any:
        """As the methods hold it."""
        return kernels_as(backend.compute_dtype(), stand_ins.network(name, self.fill))

    def noise(self, *shape: int) -> np.ndarray:
        return np.random.default_rng(0).uniform(-1, 1, (self.batch, *shape)).astype(np.float32)

    def photos(self, *count: int) -> np.ndarray:
        return to_bytes(self.noise(*count, 256, 256, 3))


# Training


def step_calls(program: Program, state: Any) -> list[Call]:
    """Each update of a training step, on made-up examples."""
    random = np.random.default_rng(0)
    rows = {}
    for name, blank in program.task.blank_example().items():
        highest = 256 if blank.dtype == np.uint8 else 1
        rows[name] = random.uniform(
            0, highest, (program.task.config.batch_size, *blank.shape)
        ).astype(blank.dtype)
    arguments = state, program.frozen, program.parallel.put_rows(rows), np.uint32(1)
    runs = collections.Counter(
        update for step in range(COUNTED_STEPS) for update in program.task.updates(step + 1)
    )
    return [
        Call(program.jitted(update), arguments, count / COUNTED_STEPS, True)
        for update, count in runs.items()
    ]


def paper_program(setting: Setting, task: str, **changes: Any) -> Program:
    config: ConfigDict = importlib.import_module(f"jaxmorph.configs.{task}").get_config("paper")
    config.update(batch_size=setting.batch, total_steps=1, **changes)
    inputs = stand_ins.inputs_of(config, setting.fill)
    return Program(TASKS[task](config, setting.parallel, inputs), setting.parallel, seed=0)


def _step(task: str, **changes: Any) -> Callable[[Setting], list[Call]]:
    def make(setting: Setting) -> list[Call]:
        program = paper_program(setting, task, **changes)
        return step_calls(
            program, program.abstract_state if setting.fill is stand_ins.zeros else program.start()
        )

    return make


FIXED_CROP = {"loss": {"mask": "none"}, "weights": {"parser": "", "detector": ""}}
NO_PAIRS = {"loss": {"pairs": False, "identity_difference": False}}


# Inference


def synthesis(setting: Setting) -> list[Call]:
    """StyleGAN2 from W+ to 1024 px."""
    generator = setting.network("generator")
    return setting.call(
        lambda network, w: network(w, dtype=backend.compute_dtype()),
        generator,
        setting.noise(18, 512),
    )


def inversion(setting: Setting, kind: str = "restyle") -> list[Call]:
    """From a 256 px photo to its latent and 1024 px image. ReStyle takes five iterations."""
    dtype = backend.compute_dtype()

    def invert(networks: tuple, images: Array) -> tuple[Array, Array]:
        encoder, generator, start = networks
        w = restyle.find_latents(encoder, generator, start, images, encoder.sizes.iterations, dtype)
        return w, generator(w, dtype=dtype)

    parts = kernels_as(dtype, stand_ins.model(kind, setting.fill).parts)
    start = restyle.Reconstruction(
        np.zeros((1, 18, 512), np.float32), np.zeros((1, 256, 256, 3), np.float32)
    )  # type: ignore[arg-type]
    return setting.call(
        invert, (parts["encoder"], parts["generator"], start), setting.noise(256, 256, 3)
    )


def demorphing(setting: Setting, method: Any, kind: str) -> list[Call]:
    """From two aligned photos to the accomplice at 1024 px."""

    def demorph(parts: dict, *rows: Array) -> Any:
        return method(Model(kind, parts)).demorph_batch(*rows)

    parts = kernels_as(backend.compute_dtype(), stand_ins.model(kind, setting.fill).parts)
    factors = np.full(setting.batch, 0.5, np.float32)
    return setting.call(demorph, parts, setting.photos(), setting.photos(), factors)


def diffae_call(setting: Setting) -> list[Call]:
    """The UNet, once."""

    def predict_noise(unet: Any, x_t: Array, z_sem: Array) -> Array:
        return unet(x_t.astype(backend.compute_dtype()), np.array([500]), z_sem)

    unet = setting.network("diffae").unet
    return setting.call(predict_noise, unet, setting.noise(256, 256, 3), setting.noise(512))


def wafusion_networks(setting: Setting) -> list[Call]:
    """What the device does for a morph: two semantic codes, two ways to the noise and one back."""
    dtype = backend.compute_dtype()

    def morph(network: Any, a: Array, b: Array) -> Array:
        def follow(path: diffusion.Path, x: Array, z_sem: Array) -> Array:
            def predict(x: Array, t: Array) -> Array:
                return network.unet(x.astype(dtype), t, z_sem)

            return diffusion.follow(predict, diffusion.Position(x, x, x), path, len(path.t)).x

        up, down = paths("second-order", (None, None), None, network.sizes.depth)
        codes = jax.lax.map(network.encoder, jax.numpy.stack([a, b]).astype(dtype))
        noises = jax.lax.map(lambda z_sem: follow(up, (a + b) / 2, z_sem), codes)
        return follow(down, noises.mean(0), codes.mean(0))

    images = setting.noise(256, 256, 3)
    return setting.call(morph, setting.network("diffae"), images, images)


def doomgan_morph(setting: Setting) -> list[Call]:
    """Two encodings and a decoding."""
    rows = (
        setting.photos(2),
        256 * setting.noise(2, 19, 2) ** 2,
        np.full(setting.batch, 0.5, np.float32),
    )
    network = setting.network("doomgan")
    return setting.call(lambda network, *rows: morph_batch(network, 2.0, *rows), network, *rows)


def _judging(name: str) -> Callable[[Setting], list[Call]]:
    """A network whose output decides or is reported, and so runs in float32 on every device."""

    def make(setting: Setting) -> list[Call]:
        network = stand_ins.network(name, setting.fill)
        side = getattr(network, "crop_size", None) or network.sizes.resolution
        judge = backend.full_precision()(lambda network, crops: network(crops))
        return setting.call(judge, network, setting.noise(side, side, 3))

    return make


# What the commands run on one device, with the host's work between its programs


def wafusion(batch: int) -> Callable[[], Any]:
    """From two aligned 512 px photos to their morph, by the default solver."""
    morpher, counter = (
        WaFusionMorpher(stand_ins.model("diffae", stand_ins.random_values)),
        itertools.count(),
    )

    def one(_: int) -> np.ndarray:  # every photo is new, so that nothing is remembered
        photos = np.random.default_rng(next(counter)).integers(0, 256, (2, 512, 512, 3), np.uint8)
        a, b = (Face.prepared(photo, np.zeros((68, 2))) for photo in photos)
        return morpher(a, b, 0.5)

    return lambda: in_threads(one, range(batch), "Morphing")


def alignment(batch: int) -> Callable[[], Any]:
    """Finding the face and its landmarks in a 1024 px photo, and aligning it at 256 px."""
    inverter = Inverter(open_model(STARTER, ENCODER_KINDS))
    photo = resize(
        to_bytes(inverter.synthesise(inverter.generator.w_average[...][None])[0]), 1024, 1024
    )
    return lambda: in_threads(lambda _: align(find_face(photo, ""), 256), range(batch), "Aligning")


class Work(NamedTuple):
    calls: Callable[[Setting], list[Call]] | None  # none for the host's own work
    batch: int = 8  # for each accelerator
    hosted: Callable[[int], Callable[[], Any]] | None = None  # timed in place of the calls


WORKS = {
    "synthesis": Work(synthesis),
    "inversion": Work(inversion),
    "psp_inversion": Work(functools.partial(inversion, kind="psp")),
    "e2style_inversion": Work(functools.partial(inversion, kind="e2style")),
    "styledemorpher": Work(
        functools.partial(demorphing, method=StyleDemorpher, kind="styledemorpher")
    ),
    "dmfp": Work(functools.partial(demorphing, method=DmfpDemorpher, kind="dmfp")),
    "diffae_call": Work(diffae_call, 16),
    "wafusion": Work(wafusion_networks, 16, wafusion),
    "doomgan_morph": Work(doomgan_morph, 64),
    "matching": Work(_judging("arcface"), 64),
    **{
        name: Work(_judging(name), 64)
        for name in ("sface", "dlib", "facenet", "mobilefacenet", "resnet", "vit")
    },
    **{name: Work(_judging(name), 64) for name in ("densenet", "eye_landmarks")},
    "iris_unet": Work(_judging("iris_unet"), 16),
    "alignment": Work(None, 64, alignment),
    "train_step": Work(_step("restyle_id", **FIXED_CROP)),
    "train_step_full": Work(_step("restyle_id")),
    "styledemorpher_step": Work(_step("styledemorpher", **FIXED_CROP)),
    "dmfp_step": Work(_step("dmfp")),
    "stylegan2_step": Work(_step("stylegan2"), 4),
    "diffae_step": Work(_step("diffae"), 16),
    "doomgan_step": Work(_step("doomgan", **NO_PAIRS), 64),
    "doomgan_step_pairs": Work(_step("doomgan"), 64),
    "ocular_matcher_step": Work(_step("ocular_matcher"), 64),
    "ocular_landmarks_step": Work(_step("ocular_landmarks"), 64),
    "iris_segmenter_step": Work(_step("iris_segmenter"), 16),
    "mad_densenet_step": Work(_step("mad_densenet"), 32),
}
