"""Third-party weight files that come with a declared dependency, checked by hash."""

import importlib.util
from pathlib import Path

from jaxmorph.errors import InputError
from jaxmorph.io import files


def verified(path: Path, sha256: str) -> Path:
    """`path`, once its contents are known to have this hash."""
    if not path.is_file() or files.sha256(path) != sha256:
        raise InputError(
            f"{path}: missing, or not the file that jaxmorph was tested with; install it again"
        )
    return path


def package_file(package: str, name: str, sha256: str) -> Path:
    """The file at the relative path `name` in an installed package.

    The package is not imported, since that may need TensorFlow or pkg_resources.
    """
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise InputError(
            f"the package {package} is not installed; install jaxmorph with its dependencies"
        )
    return verified(Path(spec.origin).parent / name, sha256)
