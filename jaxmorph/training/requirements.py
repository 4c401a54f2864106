"""The models and data that a config names: whether they are there, and loading them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ml_collections import ConfigDict

from jaxmorph.data.sources.prepared import is_stored_at_path, split_root
from jaxmorph.errors import InputError
from jaxmorph.weights.catalogue import open_model
from jaxmorph.weights.folder import Model
from jaxmorph.weights.kinds import OCULAR_KINDS, STARTER, is_name

PUBLISHED_FILES = {
    "generator": "stylegan2-ffhq-config-f.pt",
    "trunk": "model_ir_se50.pth",
    "matcher": "model_ir_se50.pth",
    "lpips": "alexnet-owt-7be5be79.pth alex.pth",
    "parser": "79999_iter.pth",
}
PUBLISHED_FOR_TASK = {
    "styledemorpher": {"encoder": "restyle_psp_ffhq_encode.pt"},
    "dmfp": {"encoder": "psp_ffhq_encode.pt"},
    "doomgan": {
        "matcher": "resnet50_arcface.pth",
        "vgg": "vgg19-dcbb9e9d.pth",
        "landmarks": "Ocular_LM_Generator.pth",
    },
}


def weights_in_use(config: ConfigDict) -> dict[str, str]:
    """`init_from` brings its own generator, trunk and encoder."""
    replaced = ("generator", "trunk", "encoder") if config.init_from else ()
    return {
        role: reference
        for role, reference in config.weights.items()
        if reference and role not in replaced
    }


def load_inputs(config: ConfigDict, kinds: Mapping[str, Sequence[str]]) -> dict[str, Model]:
    """The models that the config names, by field. `kinds` says which kinds each field takes."""
    references = weights_in_use(config) | (
        {"init_from": config.init_from} if config.init_from else {}
    )
    return {role: open_model(reference, kinds[role]) for role, reference in references.items()}


def describe_inputs(inputs: Mapping[str, Model]) -> dict[str, str]:
    return {
        f"model {role}": f"{model.kind} ({model.sha256[:12]})" for role, model in inputs.items()
    }


def generator_reference(config: ConfigDict) -> str:
    """The model that synthetic people are drawn from."""
    return (
        config.init_from
        or config.weights.get("generator")
        or config.weights.get("encoder")
        or STARTER
    )


def check_present(config: ConfigDict, looks_at_paths: bool = True) -> None:
    """Lists everything that is missing at once."""
    missing = _missing_paths(config) if looks_at_paths else []
    if not config.data.root and config.task in OCULAR_KINDS:
        missing.append(
            "data.root is not set; give --config.data.root=DIR, a data set of eye images or face photos"
        )
    elif not config.data.root and config.preset in ("paper", "scale"):
        missing.append(
            "data.root is not set; run `jaxmorph prepare PHOTOS --out DIR` and give --config.data.root=DIR"
        )
    if missing:
        raise InputError(
            missing[0]
            if len(missing) == 1
            else "\n  ".join([f"{len(missing)} inputs are missing:", *missing])
        )


def data_entries(config: ConfigDict) -> list[str]:
    return split_root(config.data.root or "synthetic")


def _missing_paths(config: ConfigDict) -> list[str]:
    published = PUBLISHED_FILES | PUBLISHED_FOR_TASK.get(config.task, {})
    missing = [
        f"weights.{role}={reference}: no such folder"
        + (
            f"; run `jaxmorph convert {published[role]} --out {reference}`"
            if role in published
            else ""
        )
        for role, reference in weights_in_use(config).items()
        if not is_name(reference) and not Path(reference).exists()
    ]
    if config.init_from and not is_name(config.init_from) and not Path(config.init_from).exists():
        missing.append(f"init_from={config.init_from}: no such folder")
    return missing + [
        f"data.root={entry}: no such file or folder; run `jaxmorph prepare PHOTOS --out {entry}`"
        for entry in data_entries(config)
        if is_stored_at_path(entry) and not (entry and Path(entry).expanduser().exists())
    ]
