"""`status.csv`, which says what became of each input of a command."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxmorph.io.claims import Claim
from jaxmorph.io.tables.named import write_table

STATUS = "status.csv"


@dataclasses.dataclass
class BatchResult:
    folder: Path
    done: int
    failures: dict[str, str]  # the cause, by input

    @property
    def status(self) -> Path:
        return self.folder / STATUS


def write_status(
    claim: Claim, rows: Sequence[dict[str, Any]], earlier: Sequence[dict[str, Any]] = ()
) -> BatchResult:
    """Each row names its input as `path`, and has a `reason` if it failed. `earlier` rows are other batches'."""
    rows = [
        {"path": "", "status": "failed" if row.get("reason") else "ok", "reason": ""} | row
        for row in rows
    ]
    with claim.writing(claim.folder / STATUS) as draft:
        write_table(draft, [*earlier, *rows])
    failures = {row["path"]: row["reason"] for row in rows if row["status"] == "failed"}
    return BatchResult(claim.folder, sum(row["status"] == "ok" for row in rows), failures)
