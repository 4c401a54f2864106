import pytest

from jaxmorph.data.index.layouts import document_first, open_photos
from jaxmorph.io.photos import read_photo


@pytest.fixture(scope="session")
def sitters(london):
    """Two women among the London set's training people."""
    rows = (
        row
        for row in open_photos(london).rows()
        if (row["split"], row["gender"]) == ("train", "female")
    )
    first, second, *_ = document_first(rows).values()
    return {
        name: read_photo(london / row["path"])
        for name, row in zip(("a", "a_live", "b"), [*first, second[0]], strict=True)
    }
