"""One file per config: its networks, its loss and its pure step."""

from jaxmorph.training.task import Task
from jaxmorph.training.tasks.diffae import DiffusionAutoencoder
from jaxmorph.training.tasks.dmfp import FactorPrediction
from jaxmorph.training.tasks.doomgan import DoomGanTask
from jaxmorph.training.tasks.iris_segmenter import IrisSegmenter
from jaxmorph.training.tasks.mad_densenet import MadDenseNet
from jaxmorph.training.tasks.ocular_landmarks import OcularLandmarks
from jaxmorph.training.tasks.ocular_matcher import OcularMatcher
from jaxmorph.training.tasks.restyle_id import ReStyleID
from jaxmorph.training.tasks.styledemorpher import StyleDemorpher
from jaxmorph.training.tasks.stylegan2 import StyleGAN2

TASKS: dict[str, type[Task]] = {
    "restyle_id": ReStyleID,
    "stylegan2": StyleGAN2,
    "styledemorpher": StyleDemorpher,
    "dmfp": FactorPrediction,
    "diffae": DiffusionAutoencoder,
    "doomgan": DoomGanTask,
    "ocular_landmarks": OcularLandmarks,
    "ocular_matcher": OcularMatcher,
    "iris_segmenter": IrisSegmenter,
    "mad_densenet": MadDenseNet,
}
