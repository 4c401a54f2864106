"""A person who has left the data set leaves the evaluation's folder: their morphs, demorphs and embeddings."""

from jaxmorph.evaluation.plan import Evaluation
from jaxmorph.io.jobs import forget_results
from jaxmorph.io.status import STATUS

PICTURE_FOLDERS = (
    "morphs",
    "self-morphs",
    "inversions",
    "demorphs",
)  # demorphs are made from morphs, so come last


def tidy(study: Evaluation) -> None:
    """What other settings made from the photos that are still there stays, for a later run."""
    pictures = set(study.cache.digests.values())
    for name in PICTURE_FOLDERS:
        for status in (study.folder / name).glob(f"*/{STATUS}"):
            forget_results(status.parent, pictures)
    study.cache.forget_others(pictures)
