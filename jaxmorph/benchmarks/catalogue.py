"""Every benchmark by name."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from jaxmorph.benchmarks import hosted, inference
from jaxmorph.benchmarks.calls import Call, Setting
from jaxmorph.benchmarks.hosted import HostedJob
from jaxmorph.benchmarks.steps import FIXED_CROP, NO_PAIRS, paper_step
from jaxmorph.methods.demorph.dmfp import DmfpDemorpher
from jaxmorph.methods.demorph.styledemorpher import StyleDemorpher


class Benchmark(NamedTuple):
    """What `bench` times under one name: jitted calls, or a job that includes the host's work."""

    calls: Callable[[Setting], list[Call]] | None  # None where only the host works
    batch: int = 8  # for each accelerator
    hosted: Callable[[int], HostedJob] | None = None  # timed in place of the calls


def _demorpher(demorpher_class: type, kind: str) -> Benchmark:
    return Benchmark(partial(inference.demorphing, demorpher_class=demorpher_class, kind=kind))


def _network(name: str, batch: int = 64) -> Benchmark:
    return Benchmark(partial(inference.at_full_precision, name=name), batch)


def _step(task: str, batch: int = 8, **changes: Any) -> Benchmark:
    return Benchmark(partial(paper_step, task=task, **changes), batch)


BENCHMARKS = {
    # Methods
    "synthesis": Benchmark(inference.synthesis),
    "inversion": Benchmark(partial(inference.inversion, kind="restyle")),
    "psp_inversion": Benchmark(partial(inference.inversion, kind="psp")),
    "e2style_inversion": Benchmark(partial(inference.inversion, kind="e2style")),
    "styledemorpher": _demorpher(StyleDemorpher, "styledemorpher"),
    "dmfp": _demorpher(DmfpDemorpher, "dmfp"),
    "diffae_call": Benchmark(inference.diffae_call, batch=16),
    "wafusion": Benchmark(inference.wafusion, batch=16, hosted=hosted.wafusion),
    "doomgan_morph": Benchmark(inference.doomgan_morph, batch=64),
    "alignment": Benchmark(None, batch=64, hosted=hosted.alignment),
    # Matchers, detectors and measures
    "matching": _network("arcface"),
    "sface": _network("sface"),
    "dlib": _network("dlib"),
    "facenet": _network("facenet"),
    "mobilefacenet": _network("mobilefacenet"),
    "resnet": _network("resnet"),
    "vit": _network("vit"),
    "densenet": _network("densenet"),
    "eye_landmarks": _network("eye_landmarks"),
    "iris_unet": _network("iris_unet", batch=16),
    # Training
    "train_step": _step("restyle_id", batch=8, **FIXED_CROP),
    "train_step_full": _step("restyle_id"),
    "styledemorpher_step": _step("styledemorpher", batch=8, **FIXED_CROP),
    "dmfp_step": _step("dmfp"),
    "stylegan2_step": _step("stylegan2", batch=4),
    "diffae_step": _step("diffae", batch=16),
    "doomgan_step": _step("doomgan", batch=64, **NO_PAIRS),
    "doomgan_step_pairs": _step("doomgan", batch=64),
    "ocular_matcher_step": _step("ocular_matcher", batch=64),
    "ocular_landmarks_step": _step("ocular_landmarks", batch=64),
    "iris_segmenter_step": _step("iris_segmenter", batch=16),
    "mad_densenet_step": _step("mad_densenet", batch=32),
}
