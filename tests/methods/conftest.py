import pytest

from jaxmorph.io.photos import read_photo
from jaxmorph.io.tables.named import read_table


@pytest.fixture(scope="session")
def sitters(london):
    """Real photos of two women among the London set's training people: `a`, `a_live` and `b`."""
    paths = {}
    for row in read_table(london / "images.csv", ["path"]):
        if row["split"] == "train" and row["gender"] == "female":
            paths.setdefault(row["subject"], {})[row["expression"]] = london / row["path"]

    first, second = list(paths.values())[:2]
    return {
        "a": read_photo(first["neutral"]),
        "a_live": read_photo(first["smiling"]),
        "b": read_photo(second["neutral"]),
    }
