"""The user's own system as a matcher: a copy of `comparisons.csv`, with a column `similarity` or `distance` added."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.evaluation.scoring.cache import PictureCache
from jaxmorph.io import files
from jaxmorph.io.tables.cells import parse_numbers
from jaxmorph.io.tables.named import has_columns, read_table

COMPARISONS = "scores/comparisons.csv"
DIGESTS = ("a_contents", "b_contents")


def digest_of(gallery: PictureCache, path: str) -> str:
    """Empty for a missing picture. The prefix keeps a spreadsheet from taking it for a number."""
    try:
        return f"sha256:{gallery.digest(path)[:16]}"
    except InputError:
        return ""


class ListedScores:
    """A score holds for the pictures as they were when it was made. The columns `DIGESTS` say how that was."""

    def __init__(self, path: Path) -> None:
        self.path, self.is_similarity = path, not has_columns(path, ("a", "b", "distance"))
        if has_columns(path, ("a", "b", "distance", "similarity")):
            raise InputError(f"{path}: has both a similarity and a distance column; keep one")
        column = "similarity" if self.is_similarity else "distance"
        self._scores: dict[tuple[str, str], float] = {}
        self._digests: dict[str, str] = {}
        cells = [row[column] for row in read_table(path, ("a", "b", column), gaps=True)]
        scores = parse_numbers(cells, lambda index: f"{path}: row {index + 1}").tolist()
        for row, score in zip(read_table(path, ("a", "b", column), gaps=True), scores, strict=True):
            if (
                not np.isnan(score)
                and self._scores.setdefault((row["a"], row["b"]), score) != score
            ):
                raise InputError(f"{path}: has two scores for {row['a']} against {row['b']}")
            self._digests |= _digests_in(row)
        self.sha256 = files.sha256(path)
        self._paths_by_digest = {digest: path for path, digest in self._digests.items()}
        self._missing, self._outdated = set[tuple[str, str]](), set[tuple[str, str]]()

    def date_by(self, gallery: PictureCache, comparisons: Path) -> None:
        """A file without `DIGESTS` is of the pictures of the run before it was first given. The gallery remembers."""
        undated = {path for pair in self._scores for path in pair} - self._digests.keys()

        def earlier() -> dict[str, str]:
            digests: dict[str, str] = {}
            for row in read_table(comparisons, ("a", "b")) if comparisons.is_file() else ():
                digests |= _digests_in(row)
            return {
                files.fingerprint(path): digests.get(path) or digest_of(gallery, path)
                for path in undated
            }

        if undated:
            first_seen = gallery.kept(("pictures of", self.sha256), [], earlier)
            self._digests |= {path: first_seen.get(files.fingerprint(path), "") for path in undated}

    def scores(self, gallery: PictureCache, a: Sequence[str], b: Sequence[str]) -> np.ndarray:
        """NaN where there is none, or none that still holds. A picture that has only moved keeps its scores."""
        now = {path: digest_of(gallery, path) for path in {*a, *b} if path}
        changed = {
            path for path, digest in now.items() if self._digests.get(path, digest) != digest
        }
        names = {
            path: self._paths_by_digest.get(now[path], path)
            for path in now
            if path not in self._digests
        }
        values = np.full(len(a), np.nan)
        for index, (first, second) in enumerate(zip(a, b, strict=True)):
            if not (now.get(first) and now.get(second)):
                continue
            listed = self._scores.get((names.get(first, first), names.get(second, second)))
            if listed is None:
                self._missing.add((first, second))
            elif first in changed or second in changed:
                self._outdated.add((first, second))
            else:
                values[index] = listed
        return values

    def gaps(self) -> dict[str, int]:
        return {"missing": len(self._missing), "outdated": len(self._outdated)}

    def why_none(self) -> str:
        cause = "the pictures have changed since" if self._outdated else "it names other pictures"
        return f"{self.path}: scores none of this run's morphs, as {cause}; run without it, and copy {COMPARISONS}"


def _digests_in(row: dict[str, str]) -> dict[str, str]:
    return {
        row[side]: row[column]
        for side, column in zip("ab", DIGESTS, strict=True)
        if row.get(column)
    }
