"""Third-party weight files that come with a declared dependency or from the model hub, checked by hash."""

import importlib.util
from pathlib import Path

from jaxmorph import files
from jaxmorph.errors import InputError


def verified(path: Path, sha256: str) -> Path:
    if not path.is_file() or files.sha256(path) != sha256:
        raise InputError(f"{path}: missing, or not the file that jaxmorph was tested with; install it again")
    return path


def package_file(package: str, name: str, sha256: str) -> Path:
    """Finds the file without importing its package, which may need TensorFlow or pkg_resources."""
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise InputError(f"the package {package} is not installed; install jaxmorph with its dependencies")
    return verified(Path(spec.origin).parent / name, sha256)


def hub_file(repository: str, name: str, sha256: str) -> Path:
    import huggingface_hub

    try:
        path = huggingface_hub.try_to_load_from_cache(repository, name)
        if not isinstance(path, str):
            # Offline, the download would retry for 23 s; this fails at once.
            huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(repository, name), timeout=10)
            path = huggingface_hub.hf_hub_download(repository, name)
    except Exception as error:  # its HTTP client's errors share no base class
        raise InputError(
            f"{name}: could not be fetched from huggingface.co/{repository}; "
            f"get it elsewhere, run `jaxmorph convert {name} --out DIR`, and give DIR"
        ) from error
    return verified(Path(path), sha256)
