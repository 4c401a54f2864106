"""The models and data that a config names: whether they are there, and loading them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from jaxmorph.data.sources.prepared import is_stored_at_path, split_root
from jaxmorph.errors import InputError
from jaxmorph.weights.catalogue import open_model
from jaxmorph.weights.folder import Model
from jaxmorph.weights.kinds import OCULAR_KINDS, STARTER, is_name

# The published file that each field of `config.weights` is converted from, to advise the user.
PUBLISHED_FILES = {
    "generator": "stylegan2-ffhq-config-f.pt",
    "trunk": "model_ir_se50.pth",
    "matcher": "model_ir_se50.pth",
    "lpips": "alexnet-owt-7be5be79.pth alex.pth",
    "parser": "79999_iter.pth",
}
PUBLISHED_FOR_TASK = {
    "dmfp": {"encoder": "psp_ffhq_encode.pt"},
    "doomgan": {
        "matcher": "resnet50_arcface.pth",
        "vgg": "vgg19-dcbb9e9d.pth",
        "landmarks": "Ocular_LM_Generator.pth",
    },
}
# The published ReStyle is the StyleDemorpher paper's baseline, and so cannot stand in for this.
UNPUBLISHED_ENCODER = (
    "; ReStyle-ID has no published weights, so train configs/restyle_id.py:paper first, "
    "and give its model as --config.weights.encoder=DIR"
)
# The fields of `config.weights` whose networks a model in `init_from` brings along.
BROUGHT_BY_INIT_FROM = ("generator", "trunk", "encoder")
# The fields whose models are face or eye matchers.
MATCHER_FIELDS = ("matcher", "trunk")


def weights_in_use(config: ConfigDict) -> dict[str, str]:
    """The fields of `config.weights` that the run will load, with their folders or names."""
    unused = BROUGHT_BY_INIT_FROM if config.init_from else ()
    return {
        role: reference
        for role, reference in config.weights.items()
        if reference and role not in unused
    }


def load_inputs(config: ConfigDict, kinds: Mapping[str, Sequence[str]]) -> dict[str, Model]:
    """The models that the config names, by field. `kinds` says which kinds each field takes."""
    references = weights_in_use(config)
    if config.init_from:
        references["init_from"] = config.init_from
    return {role: open_model(reference, kinds[role]) for role, reference in references.items()}


def describe_inputs(inputs: Mapping[str, Model]) -> dict[str, str]:
    """What the run's record keeps of its models."""
    return {
        f"model {role}": f"{model.kind} ({model.sha256[:12]})" for role, model in inputs.items()
    }


def trained_with(inputs: Mapping[str, Model], people: Iterable[str]) -> dict[str, Any]:
    """What a model has learned from, itself or through the models that it builds on.

    An evaluation reads this to tell whether its people or its matchers were seen in training.
    """
    all_people = set(people)
    matchers = {model.kind for role, model in inputs.items() if role in MATCHER_FIELDS}
    for model in inputs.values():
        earlier = model.about.get("trained_with", {})
        all_people.update(earlier.get("people", ()))
        matchers.update(earlier.get("matchers", ()))

    return {
        "people": sorted(all_people),
        "matchers": sorted(matchers),
        "models": {role: model.sha256 for role, model in inputs.items()},
    }


def generator_reference(config: ConfigDict) -> str:
    """The model that synthetic people are drawn from."""
    candidates = (config.init_from, config.weights.get("generator"), config.weights.get("encoder"))
    for reference in candidates:
        if reference:
            return reference
    return STARTER


def data_entries(config: ConfigDict) -> list[str]:
    """The data sets that `data.root` lists. Without any, a run trains on synthetic people."""
    return split_root(config.data.root or "synthetic")


def check_present(config: ConfigDict, looks_at_paths: bool = True) -> None:
    """Refuses a config whose inputs are not there, and lists all of them at once."""
    missing = []
    if looks_at_paths:
        missing += _missing_models(config)
        missing += _missing_data(config)

    if not config.data.root and config.task in OCULAR_KINDS:
        missing.append(
            "data.root is not set; "
            "give --config.data.root=DIR, a data set of eye images or face photos"
        )
    elif not config.data.root and config.preset in ("paper", "scale"):
        missing.append(
            "data.root is not set; "
            "run `jaxmorph prepare PHOTOS --out DIR` and give --config.data.root=DIR"
        )

    if len(missing) == 1:
        raise InputError(missing[0])
    if missing:
        raise InputError("\n  ".join([f"{len(missing)} inputs are missing:", *missing]))


def _missing_models(config: ConfigDict) -> list[str]:
    def is_missing(reference: str) -> bool:
        return not is_name(reference) and not Path(reference).exists()

    published = PUBLISHED_FILES | PUBLISHED_FOR_TASK.get(config.task, {})
    missing = []
    for role, reference in weights_in_use(config).items():
        if is_missing(reference):
            message = f"weights.{role}={reference}: no such folder"
            if role in published:
                message += f"; run `jaxmorph convert {published[role]} --out {reference}`"
            elif (config.task, role) == ("styledemorpher", "encoder"):
                message += UNPUBLISHED_ENCODER
            missing.append(message)

    if config.init_from and is_missing(config.init_from):
        missing.append(f"init_from={config.init_from}: no such folder")
    return missing


def _missing_data(config: ConfigDict) -> list[str]:
    missing = []
    for entry in data_entries(config):
        exists = entry != "" and Path(entry).expanduser().exists()
        if is_stored_at_path(entry) and not exists:
            missing.append(
                f"data.root={entry}: no such file or folder; "
                f"run `jaxmorph prepare PHOTOS --out {entry}`"
            )
    return missing
