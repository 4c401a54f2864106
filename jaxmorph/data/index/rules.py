"""The version of the rules by which a data set becomes training examples.

Better checks choose other examples from the same files, but a run must end on the data that it
began with. So a work directory records the version that it began under, and keeps it.

    1   Release 0.2 and before. It knew fewer layouts, did not check who is who, found only
        upright faces, and held out a TFDS data set's last photos rather than its last people.
    2   Today's.

A change that makes unchanged files give other examples needs a new version.
"""

import contextlib
import contextvars
import shutil
from collections.abc import Iterator
from pathlib import Path

from jaxmorph.io import claims, files
from jaxmorph.io.status import STATUS
from jaxmorph.io.tables.named import read_table

FIRST = 1
LATEST = 2
FIRST_STATUS = ".first-status.csv"

_version = contextvars.ContextVar("version", default=LATEST)


@contextlib.contextmanager
def following(version: int) -> Iterator[None]:
    """Data sets that this thread opens within the block are read by that version's rules."""
    token = _version.set(version)
    try:
        yield
    finally:
        _version.reset(token)


def are_first() -> bool:
    return _version.get() == FIRST


def lasting_failures(folder: Path) -> dict[str, str]:
    """The cause for each input that release 0.2 could not use in `folder`, under the first rules.

    Today's face finder might succeed on them, and so add examples to a run that never had them.
    """
    if not are_first():
        return {}

    # The status is about to be rewritten, perhaps while some photos are away.
    kept = folder / FIRST_STATUS
    is_as_released = (folder / STATUS).is_file() and not (folder / claims.LEDGER).exists()
    if is_as_released:
        with files.staged(kept) as draft:
            shutil.copyfile(folder / STATUS, draft)
    if not kept.is_file():
        return {}
    return {row["path"]: row["reason"] for row in read_table(kept, ["path"]) if row["reason"]}
