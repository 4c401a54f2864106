"""Make, detect, undo and measure face morphs, in JAX."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxmorph.api.comparing import compare as compare
    from jaxmorph.api.demorphing import demorph as demorph
    from jaxmorph.api.demorphing import demorph_pairs as demorph_pairs
    from jaxmorph.api.detecting import detect as detect
    from jaxmorph.api.evaluating import calibrate as calibrate
    from jaxmorph.api.evaluating import evaluate as evaluate
    from jaxmorph.api.evaluating import fit_detector as fit_detector
    from jaxmorph.api.inverting import invert as invert
    from jaxmorph.api.inverting import invert_files as invert_files
    from jaxmorph.api.measuring import convert_scores as convert_scores
    from jaxmorph.api.measuring import mad as mad
    from jaxmorph.api.measuring import map_matrix as map_matrix
    from jaxmorph.api.measuring import mmpmr as mmpmr
    from jaxmorph.api.morphing import find_eye as find_eye
    from jaxmorph.api.morphing import morph as morph
    from jaxmorph.api.morphing import morph_pairs as morph_pairs
    from jaxmorph.api.preparing import prepare as prepare
    from jaxmorph.api.tracing import enrol as enrol
    from jaxmorph.api.tracing import trace as trace
    from jaxmorph.api.weights import add_weights as add_weights
    from jaxmorph.api.weights import convert as convert
    from jaxmorph.errors import InputError as InputError
    from jaxmorph.imaging.arrays import Failure as Failure
    from jaxmorph.imaging.arrays import Photo as Photo

_HOMES = {
    "InputError": "errors",
    **dict.fromkeys(("Photo", "Failure"), "imaging.arrays"),
    "add_weights": "api.weights",
    "compare": "api.comparing",
    "convert": "api.weights",
    "prepare": "api.preparing",
    **dict.fromkeys(("demorph", "demorph_pairs"), "api.demorphing"),
    **dict.fromkeys(("evaluate", "calibrate", "fit_detector"), "api.evaluating"),
    **dict.fromkeys(("map_matrix", "mmpmr", "mad", "convert_scores"), "api.measuring"),
    **dict.fromkeys(("trace", "enrol"), "api.tracing"),
    "find_eye": "api.morphing",
    "detect": "api.detecting",
    **dict.fromkeys(("invert", "invert_files"), "api.inverting"),
    **dict.fromkeys(("morph", "morph_pairs"), "api.morphing"),
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the command line starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxmorph' has no attribute {name!r}")
    return getattr(importlib.import_module(f"jaxmorph.{_HOMES[name]}"), name)
