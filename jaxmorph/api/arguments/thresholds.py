"""A threshold as callers give it: a number, or a file from `calibrate`."""

import os
from pathlib import Path

from jaxmorph.errors import InputError, check_threshold
from jaxmorph.io.files import PathLike
from jaxmorph.methods.detect.differential import Detector, open_detector
from jaxmorph.methods.matchers import Matcher, MatcherReference
from jaxmorph.methods.table import Opened
from jaxmorph.scores import threshold_files

GivenThreshold = float | PathLike | None


def threshold_of(
    given: GivenThreshold, reference: object, opened: Opened, is_similarity: bool
) -> float | None:
    """For the matcher or detector that was `opened` from `reference`."""
    if not isinstance(given, str | os.PathLike):
        check_threshold(given)
        return given
    from jaxmorph.evaluation.scoring.matchers import (
        model_name,  # with pandas, which a number need not wait for
    )

    kind = opened.about.get("kind", "")
    name = (
        model_name(reference)
        if isinstance(reference, str | os.PathLike)
        else getattr(reference, "__name__", kind)
    )
    threshold = threshold_files.threshold_for(Path(given), name, kind, opened.sha256, is_similarity)
    if threshold is None:
        raise InputError(f"{given}: has no threshold for {name}; `jaxmorph calibrate` sets one")
    return threshold.value


def detector_for(matcher: MatcherReference | Matcher | None, given: GivenThreshold) -> Detector:
    """A file's threshold brings the matcher that it was set under."""
    if not isinstance(given, str | os.PathLike):
        return open_detector(matcher, given)
    calibration = threshold_files.read_calibration(Path(given))
    if calibration is None:
        raise InputError(
            f"{given}: has no threshold for the detector; `jaxmorph calibrate` sets one"
        )
    if not calibration.is_current:
        raise InputError(f"{given}: {threshold_files.OUTDATED}")
    detector = open_detector(matcher or calibration.matcher, calibration.value)
    if detector.matcher.name != calibration.matcher:
        raise InputError(
            f"{given}: its threshold was set under {calibration.matcher}, not {detector.matcher.name}"
        )
    return detector
