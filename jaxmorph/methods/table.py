"""Every method by name, and opening one with its model. A method's code is imported only when it is opened."""

import dataclasses
import functools
import pkgutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from jaxmorph.errors import InputError
from jaxmorph.io.files import PathLike
from jaxmorph.methods.protocols import Demorpher, Morpher
from jaxmorph.progress import note
from jaxmorph.weights.kinds import CONFIG, ENCODER_KINDS, STARTER, is_name

Tool = TypeVar("Tool")
SIZES = range(32, 4097)
DIFFUSION = {
    "solver": str,
    "encode_steps": int,
    "decode_steps": int,
    "depth": int,
    "averaging": bool,
}


@dataclasses.dataclass
class Method(Generic[Tool]):
    home: str  # its class, in this package: made from a model if the method has `kinds`, and from its options
    kinds: tuple[str, ...] = ()
    options: Mapping[str, type] = dataclasses.field(default_factory=dict)
    keeps_a_frame: bool = False  # of one person, so that the order of the two matters

    @property
    def is_ocular(self) -> bool:
        return "eye" in self.options


MORPHERS: dict[str, Method[Morpher]] = {
    "landmark": Method("morph.landmark:LandmarkMorpher", (), {"size": int, "shape_alpha": float}),
    "splice": Method(
        "morph.splice:SpliceMorpher",
        (),
        {"shape_alpha": float, "swap_parts": bool},
        keeps_a_frame=True,
    ),
    "stylegan": Method("morph.stylegan:StyleGanMorpher", ENCODER_KINDS),
    "diffae": Method("morph.diffusion:DiffAeMorpher", ("diffae",), DIFFUSION),
    "wafusion": Method(
        "morph.diffusion:WaFusionMorpher",
        ("diffae",),
        DIFFUSION | {"levels": int, "all_bands": bool},
    ),
    "doomgan": Method(
        "morph.ocular:DoomGanMorpher", ("doomgan",), {"eye": str, "heatmap_sigma": float}
    ),
    "ocular-landmark": Method(
        "morph.ocular:OcularLandmarkMorpher",
        ("ocular_landmarks", "doomgan"),
        {"eye": str, "size": int, "groups": str, "cloning": bool},
        keeps_a_frame=True,
    ),
}
DEMORPHERS: dict[str, Method[Demorpher]] = {
    "landmark": Method("demorph.landmark:LandmarkDemorpher"),
    "ferrara": Method("demorph.ferrara:FerraraDemorpher"),
    "styledemorpher": Method("demorph.styledemorpher:StyleDemorpher", ("styledemorpher",)),
    "dmfp": Method("demorph.dmfp:DmfpDemorpher", ("dmfp",)),
}


@dataclasses.dataclass(frozen=True)
class Opened(Generic[Tool]):
    method: Tool
    sha256: str = ""  # of its model
    about: Mapping[str, Any] = dataclasses.field(default_factory=dict)


class MethodChoice(NamedTuple):
    """A method as a list names it: `wafusion`, or with options, `wafusion:levels=2:no-averaging`."""

    label: str
    name: str
    options: dict[str, Any]


def look_up(table: Mapping[str, Method[Tool]], name: str) -> Method[Tool]:
    if name not in table:
        raise InputError(f"method {name!r}: choose from {', '.join(table)}")
    return table[name]


def parse_choice(
    text: str, table: Mapping[str, Method], extra: Mapping[str, type] | None = None
) -> MethodChoice:
    name, *settings = (part.strip() for part in text.lower().split(":"))
    types, options = {**look_up(table, name).options, **(extra or {})}, dict[str, Any]()
    for setting in settings:
        key, _, value = setting.partition("=")
        option = key.replace("-", "_").removeprefix("no_")
        if option not in types or (types[option] is bool) == bool(value):
            forms = [
                each.replace("_", "-") + "=VALUE" * (kind is not bool)
                for each, kind in types.items()
            ]
            raise InputError(f"{text}: {name} takes {', '.join(forms) or 'no options'}")
        try:
            options[option] = (
                types[option](value.replace("+", ",")) if value else option == key.replace("-", "_")
            )
        except ValueError as error:
            raise InputError(
                f"{text}: {value!r} is not a number of the kind that {key} takes"
            ) from error
    return MethodChoice(":".join([name, *settings]), name, options)


def open_method(
    table: Mapping[str, Method[Tool]], name: str, model: PathLike | None, **options: Any
) -> Opened[Tool]:
    """`options` are those that the caller set."""
    method = look_up(table, name)
    if unwanted := [
        *(options.keys() - method.options),
        *["model"] * bool(model and not method.kinds),
    ]:
        raise InputError(f"the {name} method takes no {min(unwanted).replace('_', '-')}")
    if not 0 <= options.get("shape_alpha", 0) <= 1:
        raise InputError(f"shape-alpha {options['shape_alpha']}: must be from 0 to 1")
    if options.get("size", SIZES[0]) not in SIZES:
        raise InputError(f"size {options['size']}: must be from {SIZES[0]} to {SIZES[-1]} px")
    make = pkgutil.resolve_name(f"{__package__}.{method.home}")
    return (
        open_with(make, model, method.kinds, **options) if method.kinds else Opened(make(**options))
    )


def open_with(
    make: Callable[..., Tool], reference: PathLike | None, kinds: tuple[str, ...], **options: Any
) -> Opened[Tool]:
    """Keeps the last few models on the device, and notices when a folder has been written again."""
    if reference is None or is_name(reference):
        return _opened(make, None if reference is None else str(reference), kinds, None, **options)
    description = Path(reference) / CONFIG
    return _opened(
        make,
        Path(reference),
        kinds,
        description.read_bytes() if description.is_file() else None,
        **options,
    )


@functools.lru_cache(12)
def _opened(
    make: Callable,
    reference: PathLike | None,
    kinds: tuple[str, ...],
    _: bytes | None,
    **options: Any,
) -> Opened:
    from jaxmorph.weights.catalogue import open_model

    if reference is None:
        _note_starter(kinds[0])
    model = open_model(STARTER if reference is None else reference, kinds)
    return Opened(make(model, **options), model.sha256, model.about | {"kind": model.kind})


@functools.cache
def _note_starter(kind: str) -> None:
    note(f"Using the small starter {kind} model; give --model for another.")


def morph_description(method: str) -> str:
    return f"{'Eye' if MORPHERS[method].is_ocular else 'Face'} morph, by the {method} method"
