"""`status.csv`, which says what became of each input of a command."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxmorph.io.claims import Claim
from jaxmorph.io.tables.named import write_table

STATUS = "status.csv"


@dataclasses.dataclass
class BatchResult:
    """What a command that works through many inputs has done.

    Attributes:
        folder: Where the results are.
        done: How many inputs have a result.
        failures: The cause for each input that has none.
    """

    folder: Path
    done: int
    failures: dict[str, str]

    @property
    def status(self) -> Path:
        """The table with a row for each input."""
        return self.folder / STATUS


def write_status(
    claim: Claim, rows: Sequence[Mapping[str, Any]], earlier: Sequence[Mapping[str, Any]] = ()
) -> BatchResult:
    """Writes the `status.csv` of the claimed folder, and sums up `rows`.

    Each row names its input as `path`, and has a `reason` if it failed. The `earlier` rows, of
    other runs into the same folder, are written first and not counted.
    """
    completed = [_with_status(row) for row in rows]
    with claim.writing(claim.folder / STATUS) as draft:
        write_table(draft, [*earlier, *completed])

    done = sum(row["status"] == "ok" for row in completed)
    failures = {row["path"]: row["reason"] for row in completed if row["status"] == "failed"}
    return BatchResult(claim.folder, done, failures)


def _with_status(row: Mapping[str, Any]) -> dict[str, Any]:
    """Puts the three columns that every row has first."""
    status = "failed" if row.get("reason") else "ok"
    return {"path": "", "status": status, "reason": "", **row}
