"""The timed works: paper-size networks with random weights."""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxmorph import backend
from jaxmorph.configs import dmfp, doomgan, restyle_id, styledemorpher
from jaxmorph.faces.alignment import align
from jaxmorph.faces.landmarks import Face, find_face
from jaxmorph.imaging.photos import to_bytes
from jaxmorph.imaging.warp import resize
from jaxmorph.methods.diffusion_morph import DEFAULT_STEPS, WaFusionMorpher
from jaxmorph.methods.dmfp import DmfpDemorpher
from jaxmorph.methods.inversion import Inverter
from jaxmorph.methods.ocular_morph import morph_batch
from jaxmorph.methods.styledemorpher import StyleDemorpher
from jaxmorph.models import restyle
from jaxmorph.models.variables import initialize
from jaxmorph.threads import in_threads
from jaxmorph.training.parallel import Parallel
from jaxmorph.training.task import Program
from jaxmorph.training.tasks import TASKS
from jaxmorph.weights.catalogue import open_model
from jaxmorph.weights.folder import NETWORKS, Model
from jaxmorph.weights.kinds import ENCODER_KINDS, STARTER


class Compiled(NamedTuple):
    """One program, on inputs that are already on the devices."""

    function: Any  # jitted
    arguments: tuple
    carries_state: bool = False  # its first result is the next call's first argument


class Hosted(NamedTuple):
    """What the commands run: several programs on one device, and the host's work between them."""

    call: Callable[[], Any]
    arithmetic: Callable[[], Any] | None = None  # the same products and convolutions, where `call` cannot be traced


def _random(name: str) -> Any:
    network_class, sizes_class = NETWORKS[name]
    return initialize(network_class(sizes_class()), seed=0)


def _model(**parts: str) -> Model:
    return Model("random", {role: _random(name) for role, name in parts.items()})


def _noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)


def _photos(*count: int, side: int = 256) -> np.ndarray:
    return to_bytes(_noise(*count, side, side, 3))


def _forward(parallel: Parallel, name: str, function: Callable, *inputs: np.ndarray) -> Compiled:
    return Compiled(jax.jit(function), (parallel.put_everywhere(_random(name)), *parallel.put_rows(inputs)))


def _program(parallel: Parallel, config: ConfigDict, batch: int, inputs: dict[str, Model]) -> Program:
    config.update(batch_size=batch, total_steps=1)
    return Program(TASKS[config.task](config, parallel, inputs), parallel, seed=0)


def _step(program: Program, **rows: np.ndarray) -> Compiled:
    (update,) = program.task.updates(1)
    arguments = program.start(), program.frozen, program.parallel.put_rows(rows), np.uint32(1)
    return Compiled(program.jitted(update), arguments, carries_state=True)


def synthesis(parallel: Parallel, batch: int) -> Compiled:
    """StyleGAN2 from W+ to 1024 px."""
    return _forward(
        parallel, "generator", lambda network, w: network(w, dtype=backend.compute_dtype()), _noise(batch, 18, 512)
    )


def inversion(parallel: Parallel, batch: int) -> Compiled:
    """Five ReStyle iterations, from a 256 px photo to its latent and 1024 px image."""

    @jax.jit
    def function(encoder: Any, generator: Any, start: Any, images: jax.Array) -> tuple[jax.Array, jax.Array]:
        w = restyle.find_latents(encoder, generator, start, images, 5, backend.compute_dtype())
        return w, generator(w, dtype=backend.compute_dtype())

    generator = _random("generator")
    start = restyle.average_estimate(generator, 256, backend.compute_dtype())
    networks = parallel.put_everywhere((_random("encoder"), generator, start))
    return Compiled(function, (*networks, parallel.put_rows(_noise(batch, 256, 256, 3))))


def _loss_networks(config: ConfigDict, full: bool) -> dict[str, Model]:
    inputs = {"matcher": _model(matcher="arcface"), "lpips": _model(lpips="lpips")}
    config.loss.mask = "parser" if full else "none"
    return (
        inputs | {"parser": _model(parser="bisenet"), "detector": open_model("mtcnn", ("mtcnn",))} if full else inputs
    )


def paper_program(parallel: Parallel, batch: int, full: bool) -> Program:
    config = restyle_id.get_config("paper")
    return _program(
        parallel, config, batch, {"generator": _model(generator="generator"), **_loss_networks(config, full)}
    )


def train_step(parallel: Parallel, batch: int, full: bool = False) -> Compiled:
    """ReStyle-ID: five iterations, four losses, one update. `full` adds MTCNN and the face parser."""
    return _step(paper_program(parallel, batch, full), image=_photos(batch))


def styledemorpher_step(parallel: Parallel, batch: int) -> Compiled:
    config = styledemorpher.get_config("paper")
    inputs = {"encoder": _model(encoder="encoder", generator="generator"), **_loss_networks(config, full=False)}
    photos = dict.fromkeys(("document", "live", "target"), _photos(batch))
    return _step(
        _program(parallel, config, batch, inputs),
        **photos,
        w=_noise(batch, 18, 512),
        is_morph=np.ones(batch, np.float32),
    )


def dmfp_step(parallel: Parallel, batch: int) -> Compiled:
    program = _program(
        parallel, dmfp.get_config("paper"), batch, {"encoder": _model(encoder="encoder", generator="generator")}
    )
    features = _noise(batch, 16, 16, 512).astype(np.float16)
    return _step(program, morph=features, reference=features, label=np.zeros(batch, np.int32))


def demorphing(parallel: Parallel, batch: int, method: Any, **network: str) -> Hosted:
    """From two aligned photos to the accomplice at 1024 px."""
    demorpher, photos = method(_model(encoder="encoder", generator="generator", **network)), _photos(batch)
    return Hosted(lambda: demorpher.demorph_batch(photos, photos, np.full(batch, 0.5, np.float32)))


def _predict_noise(network: Any, x_t: Any, z_sem: Any) -> jax.Array:
    return network.unet(x_t.astype(backend.compute_dtype()), np.array([500]), z_sem)


def diffae_call(parallel: Parallel, batch: int) -> Compiled:
    return _forward(parallel, "diffae", _predict_noise, _noise(batch, 256, 256, 3), _noise(batch, 512))


def wafusion(parallel: Parallel, batch: int) -> Hosted:
    """From two aligned 512 px photos to their morph, by the default solver."""
    model = _model(autoencoder="diffae")
    morpher, (up, down), counter = WaFusionMorpher(model), DEFAULT_STEPS["second-order"], itertools.count()

    def one(_: int) -> np.ndarray:  # every photo is new, so that nothing is remembered
        photos = np.random.default_rng(next(counter)).integers(0, 256, (2, 512, 512, 3), np.uint8)
        a, b = (Face.prepared(photo, np.zeros((68, 2))) for photo in photos)
        return morpher(a, b, 0.5)

    def arithmetic() -> jax.Array:
        calls = (2 * up + down) * batch
        return _predict_noise(
            model.part("autoencoder"), jax.numpy.zeros((calls, 256, 256, 3)), jax.numpy.zeros((calls, 512))
        )

    return Hosted(lambda: in_threads(one, range(batch), "Morphing"), arithmetic)


def doomgan_step(parallel: Parallel, batch: int, pairs: bool = False) -> Compiled:
    """The critic's step with its penalty, then the autoencoder's. `pairs` adds the morph and its identity terms."""
    config = doomgan.get_config("paper")
    config.loss.update(pairs=pairs, identity_difference=pairs)
    landmarks = open_model(STARTER, ("ocular_landmarks",))
    inputs = {"matcher": _model(matcher="resnet"), "vgg": _model(features="vgg19"), "landmarks": landmarks}
    return _step(
        _program(parallel, config, batch, inputs), images=_photos(batch, 2), landmarks=_noise(batch, 2, 19, 2) ** 2
    )


def doomgan_morph(parallel: Parallel, batch: int) -> Compiled:
    """Two encodings and a decoding."""
    inputs = _photos(batch, 2), 256 * _noise(batch, 2, 19, 2) ** 2, np.full(batch, 0.5, np.float32)
    return _forward(parallel, "doomgan", lambda network, *rows: morph_batch(network, 2.0, *rows), *inputs)


def matching(parallel: Parallel, batch: int) -> Compiled:
    """ArcFace IR-SE50 on 112 px crops, in float32 as scores always are."""
    embed = jax.default_matmul_precision("highest")(lambda network, crops: network(crops))
    return _forward(parallel, "arcface", embed, _noise(batch, 112, 112, 3))


def alignment(parallel: Parallel, batch: int) -> Hosted:
    """On the host: finding the face and its landmarks in a 1024 px photo, and aligning it at 256 px."""
    inverter = Inverter(open_model(STARTER, ENCODER_KINDS))
    photo = resize(to_bytes(inverter.synthesise(inverter.generator.w_average[...][None])[0]), 1024, 1024)
    return Hosted(
        lambda: in_threads(lambda _: align(find_face(photo, ""), 256), range(batch), "Aligning"), lambda: None
    )


class Work(NamedTuple):
    make: Callable[[Parallel, int], Compiled | Hosted]
    batch: int = 8  # for each accelerator
    hosted: bool = False


WORKS = {
    "synthesis": Work(synthesis),
    "inversion": Work(inversion),
    "train_step": Work(train_step),
    "train_step_full": Work(functools.partial(train_step, full=True)),
    "styledemorpher_step": Work(styledemorpher_step),
    "dmfp_step": Work(dmfp_step),
    "styledemorpher": Work(functools.partial(demorphing, method=StyleDemorpher, demorpher="encoder"), hosted=True),
    "dmfp": Work(functools.partial(demorphing, method=DmfpDemorpher, predictor="dmfp"), hosted=True),
    "diffae_call": Work(diffae_call, 16),
    "wafusion": Work(wafusion, 64, hosted=True),  # in batches of 16, which take several times as many threads to fill
    "doomgan_step": Work(doomgan_step, 64),
    "doomgan_step_pairs": Work(functools.partial(doomgan_step, pairs=True), 64),
    "doomgan_morph": Work(doomgan_morph, 64),
    "matching": Work(matching, 64),
    "alignment": Work(alignment, 64, hosted=True),
}
