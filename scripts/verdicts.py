"""Measures `compare`, `detect`, `demorph` and `trace` on the test people of London, Caltech and LFW, or fits them.

    python scripts/verdicts.py measure LONDON CALTECH LFW --cache DIR [--matcher sface]
    python scripts/verdicts.py fit LONDON CALTECH LFW --cache DIR

LFW is a folder of photos for each person. The cache takes morphs and embeddings of these people: keep it private.
`fit` never sees a test person. It prints the thresholds of `weights/convert.py` and `methods/detect/differential_rules.py`.
"""

import argparse
import dataclasses
import functools
from pathlib import Path

import numpy as np
import pandas as pd
import verdict_sets as sets
from sklearn.linear_model import LogisticRegression
from verdict_sets import CLEAN, CONDITIONS, Attempt, People

from jaxmorph import backend
from jaxmorph.evaluation.measures.differential import evidence_from
from jaxmorph.evaluation.scoring.cache import PictureCache
from jaxmorph.evaluation.scoring.matchers import NamedMatcher, open_named_matchers
from jaxmorph.faces.finding.landmarks import Face, find_face
from jaxmorph.io.photos import to_bytes
from jaxmorph.methods.demorph.pipeline import Demorphing
from jaxmorph.methods.detect.differential import SCORE_VERSION, Detector, open_detector
from jaxmorph.methods.detect.differential_rules import Rule
from jaxmorph.methods.detect.evidence import Evidence, Features, gather_evidence
from jaxmorph.methods.detect.tracing import Enrolled, Tracer
from jaxmorph.methods.detect.verdicts import VERDICTS
from jaxmorph.metrics.detection import detection_curve
from jaxmorph.metrics.rates import Threshold

STRANGERS, GALLERY_SIZE, MOST_RESTORED, MOST_TRACED = 300, 1000, 300, 400
SMALL_SET_WEIGHT = 0.5  # London and Caltech are of one sitting, which no real gate is
# What each cut may cost on any one set of the fitting people.
FALSE_ALARMS = {"London": 0.0, "Caltech": 0.0, "LFW": 0.03}
MISSED_MORPHS, MISSED_STRANGERS = 0.02, 0.02


@dataclasses.dataclass
class Bench:
    gallery: PictureCache
    judges: dict[str, NamedMatcher]
    people: list[People]
    folder: Path

    @functools.cached_property
    def attempts(self) -> dict[str, list[Attempt]]:
        """Each set's genuine documents and morphs."""
        attempts = {}
        for people in self.people:
            pairs = sets.look_alikes(
                people, self.judges["dlib"], self.judges["sface"], self.gallery
            )
            morphs = sets.morph_attempts(people, pairs, self.gallery, self.folder / "morphs")
            attempts[people.name] = sets.genuine_attempts(people) + morphs
        return attempts

    def evidence(
        self, attempts: list[Attempt], matcher: str, condition: str
    ) -> list[Evidence | None]:
        recogniser = self.judges[matcher].embedder
        assert recogniser is not None

        def gather(document: Face, live: Face) -> Evidence:
            return gather_evidence(*CONDITIONS[condition](document, live), recogniser)

        name = ("evidence", SCORE_VERSION, recogniser.sha256, condition)
        found = self.gallery.measure(
            name, [(each.document, each.live) for each in attempts], gather, condition
        )
        return [fields and evidence_from(fields) for fields in found]

    def table(
        self, people: People, attempts: list[Attempt], matcher: str, condition: str = CLEAN
    ) -> pd.DataFrame:
        """Without the attempts in which no face is found, or whose two photos are one: `detect` refuses those."""
        table = pd.DataFrame(attempts).assign(set=people.name, condition=condition)
        table["evidence"] = pd.Series(self.evidence(attempts, matcher, condition), dtype=object)
        table["truth"] = table["kind"].where(table["kind"].isin(["genuine", "stranger"]), "morph")
        usable = [each is not None and not each.is_same_photo for each in table["evidence"]]
        if not all(usable):
            print(
                f"{people.name}, {matcher}, {condition}: {usable.count(False)} of {len(usable)} are refused"
            )
        return table[usable]


def sample(attempts: list[Attempt], most: int) -> list[Attempt]:
    return [
        attempts[index]
        for index in sorted(np.random.default_rng(0).permutation(len(attempts))[:most])
    ]


def of_kind(attempts: list[Attempt], genuine: bool) -> list[Attempt]:
    return [each for each in attempts if (each.kind == "genuine") == genuine]


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.to_string(float_format='{:.2f}'.format)}", flush=True)


def bona_fide_scores(bench: Bench, people: People, matcher: str) -> tuple[np.ndarray, np.ndarray]:
    """Each document against its owner's other photos, and against every photo of everyone else."""
    judge, owners = (
        bench.judges[matcher],
        np.repeat(np.arange(len(people.photos)), list(map(len, people.photos.values()))),
    )
    assert judge.embedder is not None
    embeddings = judge.embeddings(
        bench.gallery, [path for photos in people.photos.values() for path in photos]
    )
    documents = np.searchsorted(owners, np.arange(len(people.photos)))
    scores = np.array(
        [judge.embedder.scores(embeddings[document], embeddings) for document in documents]
    )
    scores[np.arange(len(documents)), documents] = np.nan
    is_own = owners == owners[documents, None]
    return scores[is_own & ~np.isnan(scores)], scores[~is_own]


def fit(bench: Bench, matcher: str) -> None:
    judge = bench.judges[matcher]
    lfw = bench.people[-1]
    _, non_mated = bona_fide_scores(bench, lfw, matcher)
    for rate in (1e-3, 1e-4, 1e-5):
        value = Threshold.at_rate(non_mated, rate, judge.is_similarity).value
        print(
            f"{matcher}: {value:.3f} at a false match rate of {rate:g} among LFW's {len(lfw.photos)}"
        )
    cuts = []
    for people in bench.people:
        strangers = bench.table(people, sets.stranger_attempts(people, STRANGERS), matcher)[
            "evidence"
        ]
        scores = np.array([each.match_score for each in strangers])
        cuts.append(Threshold.at_rate(scores, MISSED_STRANGERS, judge.is_similarity).value)
    print(f"{matcher}: strangers' thresholds {np.round(cuts, 3)}")

    tables = []
    for people in bench.people:
        genuine, morphs = (of_kind(bench.attempts[people.name], each) for each in (True, False))
        tables.append(
            bench.table(people, genuine + sample(morphs, max(len(genuine), 200)), matcher)
        )
        for condition in sets.HARDSHIPS if people.name != "LFW" else ():
            tables.append(
                bench.table(people, sample(genuine, 25) + sample(morphs, 25), matcher, condition)
            )
    table = pd.concat(tables)
    features, is_morph = (
        np.array([each.features for each in table["evidence"]]),
        (table["truth"] == "morph").to_numpy(),
    )
    mean, spread = features.mean(0), features.std(0)
    model = LogisticRegression().fit(
        (features - mean) / spread, is_morph, np.where(table["set"] == "LFW", 1, SMALL_SET_WEIGHT)
    )
    weights = np.round(model.coef_[0] / spread, 3)
    rule = Rule(
        Features(*weights.tolist()), round(float(model.intercept_[0] - mean @ weights), 3), 0, 0, 0
    )

    table["score"] = [rule.score(each.features) for each in table["evidence"]]
    clean = table[~is_morph & (table["condition"] == CLEAN)].groupby("set")["score"]
    morph_threshold = (
        np.ceil(1000 * max(scores.quantile(1 - FALSE_ALARMS[name]) for name, scores in clean))
        / 1000
    )
    genuine_threshold = table[is_morph].groupby("set")["score"].quantile(MISSED_MORPHS).min()
    stranger_threshold = max(cuts) if judge.is_similarity else min(cuts)
    values = np.round([genuine_threshold, morph_threshold, stranger_threshold], 3).tolist()
    rule = Rule(rule.weights, rule.bias, *values)
    print(f'"{matcher}": {rule},')
    assert judge.embedder is not None
    show("On the fitting people", verdict_rates(judged(table, Detector(judge.embedder, rule))))


def judged(table: pd.DataFrame, detector: Detector) -> pd.DataFrame:
    verdicts = list(map(detector.judge, table["evidence"]))
    return table.assign(
        verdict=[each.verdict for each in verdicts], score=[each.morph_score for each in verdicts]
    )


def verdict_rates(
    table: pd.DataFrame, by: tuple[str, ...] = ("condition", "set", "truth")
) -> pd.DataFrame:
    groups = table.groupby(list(by), sort=False)["verdict"]
    rates = 100 * groups.value_counts(normalize=True).unstack().reindex(columns=VERDICTS).fillna(0)
    return rates.assign(attempts=groups.size())


def measure_matcher(bench: Bench, matcher: str, london: People) -> None:
    judge, rows = bench.judges[matcher], {}
    threshold = Threshold(judge.about["threshold"]["value"], judge.is_similarity)
    groups = [
        People(
            f"all London, {group}",
            {name: london.photos[name] for name in london.photos if london.groups[name] == group},
            {},
        )
        for group in sorted(set(london.groups.values()))
    ]
    for people in (*bench.people, dataclasses.replace(london, name="all London"), *groups):
        if len(people.photos) > 3:
            mated, non_mated = map(threshold.matches, bona_fide_scores(bench, people, matcher))
            rows[people.name] = (
                len(people.photos),
                100 * non_mated.mean(),
                non_mated.sum(),
                len(non_mated),
                100 * (~mated).mean(),
            )
    columns = ["people", "FMR %", "false matches", "of", "FNMR %"]
    show(f"{matcher} at {threshold.value}", pd.DataFrame.from_dict(rows, "index", columns=columns))


def measure_detector(bench: Bench, matcher: str, detector: Detector) -> None:
    tables = []
    for people in bench.people:
        attempts = bench.attempts[people.name]
        tables.append(
            bench.table(people, attempts + sets.stranger_attempts(people, STRANGERS), matcher)
        )
        few = sample(of_kind(attempts, True), 250) + sample(of_kind(attempts, False), 250)
        tables.append(bench.table(people, few, matcher, "mirrored"))
        for condition in sets.HARDSHIPS if people.name != "LFW" else ():
            tables.append(
                bench.table(
                    people,
                    of_kind(attempts, True) + sample(of_kind(attempts, False), 40),
                    matcher,
                    condition,
                )
            )
    table = judged(pd.concat(tables), detector)
    is_hard = table["condition"].isin(sets.HARDSHIPS)
    show(f"Verdicts by {matcher}, %", verdict_rates(table[~is_hard]))
    show("On London and Caltech together", verdict_rates(table[is_hard], ("condition", "truth")))
    clean = table[(table["condition"] == CLEAN) & (table["truth"] != "stranger")]
    show("By method", verdict_rates(clean[clean["truth"] == "morph"], ("set", "kind")))
    for name, rows in clean.groupby(np.where(clean["set"] == "LFW", "LFW", "London and Caltech")):
        bare = -detector.matcher.sign * np.array([each.match_score for each in rows["evidence"]])
        is_morph = (rows["truth"] == "morph").to_numpy()
        rates = [
            detection_curve(each[is_morph], each[~is_morph]).equal_error_rate()
            for each in (rows["score"].to_numpy(), bare)
        ]
        print(f"D-EER on {name}: {rates[0]:.1%}; of the matcher's bare score, {rates[1]:.1%}")


def measure_restoration(bench: Bench, matcher: str, detector: Detector) -> None:
    """A restoration matches the accomplice's document and not the live capture. A failure counts against it."""
    run, rows = Demorphing("landmark", None, detector, force=False), {}
    recognisers = {name: judge.embedder for name, judge in bench.judges.items() if judge.embedder}

    def outcomes(condition: str, document: Face, live: Face, accomplice: Face) -> list[float]:
        result = run(*CONDITIONS[condition](document, live), None)
        output, values = (
            find_face(to_bytes(result.image), document.label),
            [result.factor or np.nan],
        )
        for recogniser in recognisers.values():
            references = [recogniser.embed(face) for face in (accomplice, live)]
            for embedding in map(recogniser.embed, (output, document)):
                matches = [
                    recogniser.compare(embedding, reference).match for reference in references
                ]
                values.append(100 * (matches == [True, False]))
        return values

    for people in bench.people:
        morphs = sample(of_kind(bench.attempts[people.name], False), MOST_RESTORED)
        for condition in (CLEAN, "mirrored", "side light") if people.name != "LFW" else (CLEAN,):
            chosen = morphs if condition == CLEAN else sample(morphs, 60)
            groups = [(each.document, each.live, people.photos[each.other][0]) for each in chosen]
            name = ("restoration", run.recipe, detector.rule[1:], condition)
            found = bench.gallery.measure(
                name, groups, functools.partial(outcomes, condition), "Demorphing"
            )
            values = np.array([each or [np.nan, 0, 0, 0, 0] for each in found])
            rows[people.name, condition] = *np.nanmean(values, 0), len(values), found.count(None)
    columns = [
        "factor",
        *(f"{name}{how}" for name in recognisers for how in ("", ", doing nothing")),
        "attempts",
        "failed",
    ]
    show(
        f"Restored when {matcher} steers, % by each judge",
        pd.DataFrame.from_dict(rows, "index", columns=columns),
    )


def measure_trace(bench: Bench, matcher: str, detector: Detector) -> None:
    """Each person is enrolled by one photo that is in no document, where they have one."""
    rows = []
    for people in bench.people:
        names = sorted(people.photos, key=lambda name: len(people.photos[name]) < 2)[:GALLERY_SIZE]
        paths = [people.photos[name][-1] for name in names]
        embeddings = bench.judges[matcher].embeddings(bench.gallery, paths).astype(np.float32)
        tracer = Tracer(Enrolled(names, paths, embeddings, detector.matcher), detector)

        def search(
            document: Face, live: Face | None = None, tracer: Tracer = tracer
        ) -> tuple[str, list[str]]:
            result = tracer(document, live, 6)
            return result.verdict, [each.subject for each in result.candidates]

        morphs, genuine = (of_kind(bench.attempts[people.name], each) for each in (False, True))
        # A genuine capture that is the enrolled photo would hide the search's false alarms.
        unenrolled = [each for each in genuine if each.live not in paths]
        for given, bona_fide in (("document and capture", unenrolled), ("document", genuine)):
            chosen = sample(morphs, MOST_TRACED) + sample(bona_fide, MOST_TRACED // 2)
            groups = [
                (each.document, each.live) if "capture" in given else (each.document,)
                for each in chosen
            ]
            name = ("trace", detector.recipe, detector.rule[1:], tuple(tracer.scale), people.name)
            for attempt, result in zip(
                chosen, bench.gallery.measure(name, groups, search, "Tracing"), strict=True
            ):
                verdict, candidates = result or ("refused", [])
                if given == "document":  # the criminal is a contributor too
                    candidates = [
                        each
                        for each in candidates
                        if each != attempt.presenter or attempt.kind == "genuine"
                    ]
                truth = "genuine" if attempt.kind == "genuine" else "morph"
                ranks = [100 * (attempt.other in candidates[:rank]) for rank in (1, 5)]
                rows.append((given, people.name, truth, verdict, *ranks))
    table = pd.DataFrame(rows, columns=["condition", "set", "truth", "verdict", "rank 1", "rank 5"])
    ranks = table.groupby(["condition", "set", "truth"])[["rank 1", "rank 5"]].mean()
    show(f"Traced by {matcher}, %", verdict_rates(table).join(ranks))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=["measure", "fit"])
    for name in ("london", "caltech", "lfw"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument(
        "--matcher", choices=["sface", "dlib"], action="append", help="Default: both."
    )
    arguments = parser.parse_args()

    backend.tune_process()
    folder, split = arguments.cache.resolve(), "fit" if arguments.action == "fit" else "test"
    folder.mkdir(parents=True, exist_ok=True)
    gallery = PictureCache(folder / "cache.sqlite", "")
    people = [
        sets.listed_people("London", arguments.london, split),
        sets.listed_people("Caltech", arguments.caltech, split),
        sets.lfw_people(arguments.lfw, split, gallery),
    ]
    bench = Bench(
        gallery,
        {judge.name: judge for judge in open_named_matchers(["dlib", "sface"], "")},
        people,
        folder,
    )
    for each in people:
        probed = sum(len(own) > 1 for own in each.photos.values())
        print(f"{each.name}: {len(each.photos)} people, {probed} with two photos or more")
    for matcher in arguments.matcher or ["sface", "dlib"]:
        if arguments.action == "fit":
            fit(bench, matcher)
            continue
        measure_matcher(bench, matcher, sets.listed_people("London", arguments.london, "all"))
        for measure in (measure_detector, measure_restoration, measure_trace):
            measure(bench, matcher, open_detector(matcher))


if __name__ == "__main__":
    main()
