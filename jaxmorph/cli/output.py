"""Results on standard output, for people or as JSON."""

import collections
import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import typer

from jaxmorph.errors import InputError
from jaxmorph.progress import note

if TYPE_CHECKING:
    from jaxmorph.io.status import BatchResult

MOST_LISTED = 10


def show(result: Mapping[str, Any], as_json: bool, text: str) -> None:
    """Prints `result` as one JSON object, or else `text`."""
    print(json.dumps(result) if as_json else text)


def summarise_names(names: Sequence[str]) -> str:
    """Lists a few tensors' names, or counts many by their first part."""
    if len(names) <= MOST_LISTED:
        return ", ".join(names)
    groups = collections.Counter(name.split(".")[0] for name in names)
    return ", ".join(f"{count} in {group}" for group, count in groups.most_common(MOST_LISTED))


def finish_batch(result: "BatchResult", verb: str, as_json: bool, listed: bool = False) -> None:
    """Reports a batch and ends the command, with exit code 1 if some inputs failed.

    Where the only input failed, that is simply bad input, unless it was `listed` in a file.
    """
    causes = list(result.failures.values())
    total = result.done + len(causes)
    if total == 1 and causes and not listed:
        raise InputError(causes[0])

    for cause in causes[:MOST_LISTED]:
        note(f"failed: {cause}")

    text = f"{verb} {result.done} of {total} into {result.folder}"
    if causes:
        text += f"; {result.status} lists the {len(causes)} that failed"
    summary = {"out": str(result.folder), "done": result.done, "failed": result.failures}
    show(summary, as_json, text)
    raise typer.Exit(1 if causes else 0)
