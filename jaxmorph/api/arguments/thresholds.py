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
    given: GivenThreshold, reference: MatcherReference | None, opened: Opened, is_similarity: bool
) -> float | None:
    """The number for the matcher or single-image detector that was `opened` from `reference`."""
    if not isinstance(given, str | os.PathLike):
        check_threshold(given)
        return given

    kind = opened.about.get("kind", "")
    name = _name_in_files(reference, kind)
    threshold = threshold_files.threshold_for(Path(given), name, kind, opened.sha256, is_similarity)
    if threshold is None:
        raise InputError(f"{given}: has no threshold for {name}; `jaxmorph calibrate` sets one")
    return threshold.value


def _name_in_files(reference: MatcherReference | None, kind: str) -> str:
    """What `calibrate` calls a matcher or a detector."""
    # Imported here because it brings in pandas, which a threshold that is a number does not need.
    from jaxmorph.evaluation.scoring.matchers import model_name

    if isinstance(reference, str | os.PathLike):
        return model_name(reference)
    return getattr(reference, "__name__", kind)


def detector_for(matcher: MatcherReference | Matcher | None, given: GivenThreshold) -> Detector:
    """The differential detector. A file's threshold brings the matcher that it was set under."""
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
            f"{given}: its threshold was set under {calibration.matcher}, "
            f"not {detector.matcher.name}"
        )
    return detector
