from pathlib import Path
from typing import Any

from jaxmorph.api.arguments.inputs import check_output, choosing, for_pairs
from jaxmorph.api.arguments.thresholds import GivenThreshold, detector_for
from jaxmorph.data.index.pairs import pair_jobs, read_pairs
from jaxmorph.faces.finding.landmarks import Face, find_face
from jaxmorph.imaging.arrays import Photos
from jaxmorph.io.files import PathLike
from jaxmorph.io.jobs import Job, JobRunner, cached_finder
from jaxmorph.io.photos import to_bytes, write_photo
from jaxmorph.io.status import BatchResult
from jaxmorph.io.tables.cells import parse_share
from jaxmorph.methods.demorph.pipeline import Demorphed, Demorphing, check_factor
from jaxmorph.methods.matchers import MatcherReference


def demorph(
    document: Photos,
    live: Photos,
    method: str = "landmark",
    factor: float | None = None,
    force: bool = False,
    model: PathLike | None = None,
    threshold: GivenThreshold = None,
    out: PathLike | None = None,
    matcher: MatcherReference | None = None,
    overwrite: bool = False,
) -> Any:
    """The hidden contributor as a `Demorphed`, or a list for batches. `factor` is the live person's share.

    A document judged genuine, or somebody else's, comes back unchanged unless `force` or `factor` is given.
    With `out`, the picture is also saved.
    """
    check_factor(factor)
    check_output(out, document, live, overwrite)
    run = Demorphing(method, model, detector_for(matcher, threshold), force)

    def one(first: Face, second: Face) -> Demorphed:
        result = run(first, second, factor)
        if out is not None:
            notes = {
                "description": run.describe(result),
                "recipe": run.recipe,
                "results": result.summary(),
            }
            write_photo(Path(out), to_bytes(result.image), notes)
        return result

    return for_pairs(one, find_face, {"document": document, "live capture": live}, "Demorphing")


def demorph_pairs(
    pairs: PathLike,
    out: PathLike,
    method: str = "landmark",
    factor: float | None = None,
    force: bool = False,
    model: PathLike | None = None,
    threshold: GivenThreshold = None,
    matcher: MatcherReference | None = None,
    face: str | None = None,
    overwrite: bool = False,
) -> BatchResult:
    """Demorphs each row of a CSV with the columns `document` and `live`.

    A row's `use_factor` stands for `factor`. A morph CSV's own `factor` is the truth, and is not given away.
    `face` is `central` or `largest`, for photos that show several.
    """
    check_factor(factor)
    run = Demorphing(method, model, detector_for(matcher, threshold), force)
    recipe = run.recipe | {"use_factor": factor, "face": face}
    jobs = pair_jobs(read_pairs(Path(pairs), ("document", "live")), recipe, "use_factor")
    batch, read_face = (
        JobRunner(Path(out), jobs, [Path(pairs)], overwrite=overwrite),
        cached_finder(choosing(find_face, face)),
    )

    def one(job: Job, contents: list[bytes]) -> None:
        given = job.recipe["use_factor"]
        document, live = map(read_face, contents, job.inputs)
        result = run(
            document, live, None if given is None else parse_share(str(given), "factor", job.label)
        )
        batch.finish(job, to_bytes(result.image), run.describe(result), **result.summary())

    return batch.run(one, "Demorphing")
