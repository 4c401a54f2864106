"""Measures compare, detect, demorph and trace on London, Caltech and LFW, or fits them there.

    python scripts/verdicts.py measure LONDON CALTECH LFW --cache DIR [--matcher sface]
    python scripts/verdicts.py fit LONDON CALTECH LFW --cache DIR

`measure` takes the test people, and `fit` all the others. `fit` prints the matchers' stored
thresholds, and the rules of `jaxmorph/methods/detect/differential_rules.py`.

LFW is a folder of photos for each person. The cache takes morphs and embeddings of these people,
so keep it private. Start a new one after changing how faces are found or morphed.
"""

import argparse
from pathlib import Path

import verdict_measures
from verdict_fitting import fit
from verdict_sets import lfw_people, listed_people
from verdict_trials import MATCHERS, Trials

from jaxmorph import backend
from jaxmorph.evaluation.scoring.cache import PictureCache
from jaxmorph.methods.detect.differential import open_detector

TABLES = ("matching", "detection", "shares", "restoration", "search")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=["measure", "fit"])
    for name in ("london", "caltech", "lfw"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--matcher", choices=MATCHERS, action="append", help="Default: both.")
    parser.add_argument("--table", choices=TABLES, action="append", help="Default: all.")
    return parser.parse_args()


def open_trials(arguments: argparse.Namespace) -> Trials:
    folder = arguments.cache.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    cache = PictureCache(folder / "cache.sqlite", "")

    split = "fit" if arguments.action == "fit" else "test"
    sets = [
        listed_people("London", arguments.london, split),
        listed_people("Caltech", arguments.caltech, split),
        lfw_people(arguments.lfw, split, cache),
    ]
    for people in sets:
        print(
            f"{people.name}: {len(people.photos)} people, {len(people.presenters)} with a capture"
        )
    return Trials(sets, cache, folder)


def main() -> None:
    arguments = parse_arguments()
    backend.tune_process()
    trials = open_trials(arguments)
    tables = arguments.table or TABLES

    for name in arguments.matcher or MATCHERS:
        matcher = trials.matchers[name]
        if arguments.action == "fit":
            fit(trials, matcher)
            continue

        detector = open_detector(matcher)
        if "matching" in tables:
            all_london = listed_people("all London", arguments.london, "all")
            verdict_measures.measure_matching(trials, matcher, all_london)
        if "detection" in tables:
            verdict_measures.measure_detection(trials, detector)
        if "shares" in tables:
            verdict_measures.measure_unequal_shares(trials, detector)
        if "restoration" in tables:
            verdict_measures.measure_restoration(trials, detector)
        if "search" in tables:
            verdict_measures.measure_search(trials, detector)


if __name__ == "__main__":
    main()
