"""Writes a score file again in another format."""

from pathlib import Path

from jaxmorph.scores.directions import LOW_MEANS_MORPH, statement_path
from jaxmorph.scores.reading import ScoreFile
from jaxmorph.scores.writing import claim_and_write, score_texts


def write_converted(scores: ScoreFile, out: Path, form: str, overwrite: bool) -> None:
    """Writes the scores in `form`, with their direction."""
    direction = scores.direction
    # Low means morph in bob's files without their saying so, and a plain file must say it.
    if direction is None and scores.form == "bob" and form == "plain":
        direction = LOW_MEANS_MORPH

    texts = score_texts(out, scores.table, form, direction)
    claim_and_write(texts, overwrite, inputs=[scores.path, statement_path(scores.path)])
