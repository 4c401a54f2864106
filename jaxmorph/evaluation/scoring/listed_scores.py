"""The user's own system as a matcher.

Its scores come in a copy of `comparisons.csv`, with a column `similarity` or `distance` added.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.evaluation.scoring.cache import PictureCache
from jaxmorph.io import files
from jaxmorph.io.tables.cells import parse_numbers
from jaxmorph.io.tables.named import has_columns, read_table

COMPARISONS = "scores/comparisons.csv"
# For each column of paths, the column that says what those pictures held when they were scored.
DIGEST_COLUMNS = {"a": "a_contents", "b": "b_contents"}


def digest_of(cache: PictureCache, path: str) -> str:
    """A picture's cell in a digest column. It is empty for a picture that is missing."""
    try:
        # The prefix keeps a spreadsheet from taking it for a number.
        return f"sha256:{cache.digest(path)[:16]}"
    except InputError:
        return ""


class ListedScores:
    """A file of scores. Each holds only for as long as its two pictures stay as they were."""

    def __init__(self, path: Path) -> None:
        if has_columns(path, ("a", "b", "distance", "similarity")):
            raise InputError(f"{path}: has both a similarity and a distance column; keep one")
        self.path = path
        self.is_similarity = not has_columns(path, ("a", "b", "distance"))

        self._scores: dict[tuple[str, str], float] = {}
        self._digests: dict[str, str] = {}
        self._read("similarity" if self.is_similarity else "distance")
        self.sha256 = files.sha256(path)
        self._paths_by_digest = {digest: picture for picture, digest in self._digests.items()}

        self._missing: set[tuple[str, str]] = set()
        self._outdated: set[tuple[str, str]] = set()

    def _read(self, column: str) -> None:
        # The file is read twice, so that its rows need not all be in memory.
        required = ("a", "b", column)
        cells = [row[column] for row in read_table(self.path, required, gaps=True)]
        scores = parse_numbers(cells, lambda index: f"{self.path}: row {index + 1}").tolist()

        for row, score in zip(read_table(self.path, required, gaps=True), scores, strict=True):
            self._digests |= _digests_in(row)
            if np.isnan(score):
                continue
            if self._scores.setdefault((row["a"], row["b"]), score) != score:
                raise InputError(f"{self.path}: has two scores for {row['a']} against {row['b']}")

    def fill_in_digests(self, cache: PictureCache, comparisons: Path) -> None:
        """Supplies the digests of a file whose user has deleted those columns.

        Its scores are taken to be of the pictures in `comparisons` as it was when the file was
        first given. The cache remembers them for later runs.
        """
        listed = {path for pair in self._scores for path in pair}
        lacking = listed - self._digests.keys()
        if not lacking:
            return

        def digests_of_last_run() -> dict[str, str]:
            digests: dict[str, str] = {}
            if comparisons.is_file():
                for row in read_table(comparisons, ("a", "b")):
                    digests |= _digests_in(row)
            # Paths can hold people's names, so the cache gets only their fingerprints.
            return {
                files.fingerprint(path): digests.get(path) or digest_of(cache, path)
                for path in lacking
            }

        first_seen = cache.cached(("pictures of", self.sha256), [], digests_of_last_run)
        for path in lacking:
            self._digests[path] = first_seen.get(files.fingerprint(path), "")

    def scores(self, cache: PictureCache, a: Sequence[str], b: Sequence[str]) -> np.ndarray:
        """The score of each `a[i]` against `b[i]`, or NaN if the file has none that still holds."""
        # For each picture that is there, its path in the file. One that has moved keeps its scores.
        listed_as = {}
        changed = set()
        for path in {*a, *b}:
            digest = digest_of(cache, path) if path else ""
            if not digest:
                continue
            if path not in self._digests:
                listed_as[path] = self._paths_by_digest.get(digest, path)
                continue
            listed_as[path] = path
            if self._digests[path] != digest:
                changed.add(path)

        values = np.full(len(a), np.nan)
        for index, (first, second) in enumerate(zip(a, b, strict=True)):
            if first not in listed_as or second not in listed_as:
                continue
            score = self._scores.get((listed_as[first], listed_as[second]))
            if score is None:
                self._missing.add((first, second))
            elif first in changed or second in changed:
                self._outdated.add((first, second))
            else:
                values[index] = score
        return values

    def gaps(self) -> dict[str, int]:
        """The numbers of the comparisons so far that were `missing` or `outdated`."""
        return {"missing": len(self._missing), "outdated": len(self._outdated)}

    def why_none(self) -> str:
        """The refusal of a file that scores none of the run's morphs."""
        cause = "the pictures have changed since" if self._outdated else "it names other pictures"
        return (
            f"{self.path}: scores none of this run's morphs, as {cause}; "
            f"run without it, and copy {COMPARISONS}"
        )


def _digests_in(row: Mapping[str, str]) -> dict[str, str]:
    return {row[side]: row[column] for side, column in DIGEST_COLUMNS.items() if row.get(column)}
