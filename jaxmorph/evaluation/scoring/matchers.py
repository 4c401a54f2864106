"""The matchers of a run. They score tables of pictures, and every comparison is recorded."""

import base64
import dataclasses
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxmorph.data.checks.inspection import IDENTITY_LIMITS, Inspection, Inspector, View, mark_of, view_of
from jaxmorph.errors import InputError
from jaxmorph.evaluation.scoring.cache import PictureCache, numbers
from jaxmorph.evaluation.scoring.listed_scores import ListedScores
from jaxmorph.io import files
from jaxmorph.io.threads import in_threads
from jaxmorph.methods.matchers import Matcher, MatcherReference, open_matcher
from jaxmorph.progress import note
from jaxmorph.weights.kinds import STARTER

CHUNK = 50_000
USUAL = {
    False: ("dlib", "sface"),
    True: (STARTER, "starter-vit"),
}  # the second is in no starter's loss


@dataclasses.dataclass
class NamedMatcher:
    name: str
    is_similarity: bool
    sha256: str
    about: Mapping[str, Any]
    embedder: Matcher | None = None
    listed: ListedScores | None = None

    @property
    def column(self) -> str:
        return f"score of {self.name}"

    def embeddings(self, gallery: PictureCache, paths: Sequence[str]) -> np.ndarray:
        assert self.embedder is not None
        found = gallery.measure(
            ("embedding", self.sha256),
            [[path] for path in paths],
            self.embedder.embed,
            f"Matching by {self.name}",
        )
        return numbers(found).reshape(len(paths), -1)

    def scores(self, gallery: PictureCache, a: Sequence[str], b: Sequence[str]) -> np.ndarray:
        if not len(a):
            return np.zeros(0)
        if self.listed is not None:
            return self.listed.scores(gallery, a, b)
        assert self.embedder is not None
        codes, paths = pd.factorize(np.concatenate([a, b]))
        embeddings, pairs = self.embeddings(gallery, list(paths)), codes.reshape(2, -1).T
        return np.concatenate(
            [
                self.embedder.scores(*embeddings[pairs[at : at + CHUNK].T])
                for at in range(0, len(pairs), CHUNK)
            ]
        )

    def was_in_loss_of(self, about: Mapping[str, Any]) -> bool:
        """Ocular matchers are all of one kind, so they are told apart by their hashes."""
        record, kind = about.get("trained_with", {}), self.about.get("kind")
        return self.sha256 in record.get("models", {}).values() or (
            kind != "ocular_matcher" and kind in record.get("matchers", ())
        )


def open_named_matchers(references: Sequence[MatcherReference], eye: str) -> list[NamedMatcher]:
    if not references:
        first, second = USUAL[bool(eye)]
        try:
            return open_named_matchers([first, second], eye)
        except InputError as error:
            note(f"{error} as --matcher. Going on without it.")
            return open_named_matchers([first], eye)
    judges = [_open(reference, eye) for reference in references]
    labels = [f"{index} {judge.name}" for index, judge in enumerate(judges)]
    for judge, name in zip(
        judges, files.distinct_names([judge.name for judge in judges], labels), strict=True
    ):
        judge.name = name
    return judges


def model_name(reference: files.PathLike) -> str:
    """A folder's or file's name; for a work directory's model, the work directory's."""
    path = Path(reference).resolve()
    return path.parent.name if path.name in ("model", "best_model") else path.name.split(".onnx")[0]


def _open(reference: MatcherReference, eye: str) -> NamedMatcher:
    if not callable(reference) and Path(reference).suffix.lower() in (".csv", ".tsv", ".txt"):
        return _from_scores(Path(reference))
    opened = open_matcher(reference, eye or "left")
    if bool(opened.method.eye) != bool(eye):
        if opened.about:
            raise InputError(
                f"{reference}: is a matcher of {'eyes' if opened.method.eye else 'faces'}, unlike this run"
            )
        opened = dataclasses.replace(opened, method=opened.method.for_eyes(eye))
    if callable(reference):  # nothing says whether it has changed since the last run
        name, sha256 = (
            getattr(reference, "__name__", "function").strip("<>"),
            f"a function, {uuid.uuid4()}",
        )
    else:
        name, sha256 = model_name(reference), opened.sha256
    return NamedMatcher(name, opened.method.metric == "cosine", sha256, opened.about, opened.method)


def _from_scores(path: Path) -> NamedMatcher:
    listed = ListedScores(path)
    return NamedMatcher(path.stem, listed.is_similarity, listed.sha256, {}, listed=listed)


class MatcherSet:
    def __init__(self, judges: list[NamedMatcher], gallery: PictureCache) -> None:
        self.members, self.gallery, self.records = judges, gallery, list[pd.DataFrame]()

    def compare(self, kind: str, table: pd.DataFrame, a: str = "a", b: str = "b") -> pd.DataFrame:
        """`table`, with each judge's scores of the pictures in its columns `a` and `b`. A failure is NaN."""
        paths = {"a": table[a].to_numpy(object), "b": table[b].to_numpy(object)}
        scores = {
            judge.column: judge.scores(self.gallery, paths["a"], paths["b"])
            for judge in self.members
        }  # type: ignore[arg-type]
        self.records.append(pd.DataFrame({"kind": kind, **paths, **scores}))
        return table.assign(**scores)

    def was_measured(
        self, judge: NamedMatcher, table: pd.DataFrame, scores: np.ndarray, a: str = "a"
    ) -> np.ndarray:
        """A picture in which no face is found has failed. One that is missing, or that nobody scored, was not tried."""
        has_failed = table[a].isin(self.gallery.faceless).to_numpy() & (judge.listed is None)
        return ~np.isnan(scores) | has_failed

    def auditor(self) -> Inspector:
        """By the best matcher here whose scores are understood, or else by dlib's. It keeps every embedding."""
        gallery, kinds = self.gallery, {judge.about.get("kind"): judge for judge in self.members}
        kind = next((kind for kind in IDENTITY_LIMITS if kind in kinds), "dlib")
        first = [] if gallery.eye else [kinds.get(kind) or _open(kind, "")]
        judges = [*first, *(judge for judge in self.members if judge.embedder)]

        def view(path: str) -> tuple[bool, tuple[int, ...], str]:
            is_side_view, thumbnail = view_of(gallery.found(path))
            return is_side_view, thumbnail.shape, base64.b64encode(thumbnail.tobytes()).decode()

        def look(path: str) -> Inspection | str:
            try:
                is_side_view, shape, pixels = gallery.kept("view", [path], lambda: view(path))
            except InputError as error:
                return str(error)
            # All at once, while the photo is decoded.
            embeddings = [judge.embeddings(gallery, [path])[0] for judge in judges]
            if path in gallery.failures:
                return gallery.failures.pop(path)
            thumbnail = np.frombuffer(base64.b64decode(pixels), np.uint8).reshape(shape)
            return Inspection(mark_of(path), View(is_side_view, thumbnail), embeddings[0] if first else None)

        return Inspector(
            lambda paths: in_threads(look, paths, "Checking photos"),
            IDENTITY_LIMITS[kind] if first else None,
        )
