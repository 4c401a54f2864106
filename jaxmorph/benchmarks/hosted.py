"""Jobs as the commands run them: on one device, with the host's work between its programs."""

import itertools
from collections.abc import Callable

import numpy as np

from jaxmorph.benchmarks import stand_ins
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face, find_face
from jaxmorph.imaging.ranges import to_bytes
from jaxmorph.imaging.warp import resize
from jaxmorph.io.threads import in_threads
from jaxmorph.methods.inversion import Inverter
from jaxmorph.methods.morph.diffusion import WaFusionMorpher
from jaxmorph.weights.catalogue import open_model
from jaxmorph.weights.kinds import ENCODER_KINDS, STARTER

HostedJob = Callable[[], object]


def wafusion(batch: int) -> HostedJob:
    """From two aligned 512 px photos to their morph, by the default solver."""
    morpher = WaFusionMorpher(stand_ins.model("diffae", stand_ins.random_values))
    seeds = itertools.count()

    def new_face() -> Face:
        """The morpher remembers faces, so none may come twice."""
        photo = np.random.default_rng(next(seeds)).integers(0, 256, (512, 512, 3), np.uint8)
        return Face.prepared(photo, np.zeros((68, 2)))

    def morph_one(_: int) -> np.ndarray:
        return morpher(new_face(), new_face(), 0.5)

    return lambda: in_threads(morph_one, range(batch), "Morphing")


def alignment(batch: int) -> HostedJob:
    """Finding the face and its landmarks in a 1024 px photo, and aligning it at 256 px."""
    inverter = Inverter(open_model(STARTER, ENCODER_KINDS))
    average_face = inverter.synthesise(inverter.generator.w_average[...][None])[0]
    photo = resize(to_bytes(average_face), 1024, 1024)

    def align_one(_: int) -> object:
        return align(find_face(photo, ""), 256)

    return lambda: in_threads(align_one, range(batch), "Aligning")
