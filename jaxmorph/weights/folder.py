"""Model folders: `model.safetensors`, and a `config.json` that says what it holds."""

import contextlib
import dataclasses
import hashlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from jaxmorph.errors import InputError
from jaxmorph.io import claims, files
from jaxmorph.models.auxiliary.bisenet import BiSeNet
from jaxmorph.models.auxiliary.lpips import Lpips, LpipsSizes
from jaxmorph.models.auxiliary.mtcnn import Mtcnn
from jaxmorph.models.auxiliary.vgg import Vgg19
from jaxmorph.models.detectors.classifiers import Forest, ForestSizes, TextureSvm, TextureSvmSizes
from jaxmorph.models.detectors.densenet import DenseNet, DenseNetSizes
from jaxmorph.models.diffae.autoencoder import DiffAe, DiffAeSizes
from jaxmorph.models.dmfp import Dmfp, DmfpSizes
from jaxmorph.models.inversion.e2style import E2Style, E2StyleSizes
from jaxmorph.models.inversion.encoder import Encoder, EncoderSizes
from jaxmorph.models.matchers.arcface import ArcFace, ArcFaceSizes
from jaxmorph.models.matchers.base import FixedSizes
from jaxmorph.models.matchers.dlib_resnet import DlibResNet
from jaxmorph.models.matchers.facenet import FaceNet
from jaxmorph.models.matchers.mobilefacenet import MobileFaceNet
from jaxmorph.models.matchers.sface import SFace
from jaxmorph.models.ocular.doomgan.autoencoder import DoomGan, DoomGanSizes
from jaxmorph.models.ocular.doomgan.critic import Critic, CriticSizes
from jaxmorph.models.ocular.eye_landmarks import EyeLandmarkNet, EyeLandmarkSizes
from jaxmorph.models.ocular.iris_unet import IrisUNet, IrisUNetSizes
from jaxmorph.models.ocular.resnet import ResNet, ResNetSizes
from jaxmorph.models.ocular.vit import Vit, VitSizes
from jaxmorph.models.stylegan2.discriminator import Discriminator, DiscriminatorSizes
from jaxmorph.models.stylegan2.generator import Generator, GeneratorSizes
from jaxmorph.nn.variables import arrays, bind
from jaxmorph.weights.kinds import CONFIG, OCULAR_KINDS, WEIGHTS

FORMAT_VERSION = 1
STARTERS = Path(__file__).parent / "starter"
MOST_LEVELS, MOST_WIDTH = 11, 1 << 24
LIMITS = {
    "resolution": 4096,
    "depths": 100,
    "depth": 999,
    "blocks": 16,
    "mapping_layers": 64,
    "iterations": 100,
}
NETWORKS: dict[str, tuple[type, type]] = {
    "generator": (Generator, GeneratorSizes),
    "discriminator": (Discriminator, DiscriminatorSizes),
    "encoder": (Encoder, EncoderSizes),
    "e2style": (E2Style, E2StyleSizes),
    "dmfp": (Dmfp, DmfpSizes),
    "diffae": (DiffAe, DiffAeSizes),
    "arcface": (ArcFace, ArcFaceSizes),
    "doomgan": (DoomGan, DoomGanSizes),
    "critic": (Critic, CriticSizes),
    "eye_landmarks": (EyeLandmarkNet, EyeLandmarkSizes),
    "iris_unet": (IrisUNet, IrisUNetSizes),
    "resnet": (ResNet, ResNetSizes),
    "vit": (Vit, VitSizes),
    "vgg19": (Vgg19, FixedSizes),
    "densenet": (DenseNet, DenseNetSizes),
    "texture_svm": (TextureSvm, TextureSvmSizes),
    "forest": (Forest, ForestSizes),
    "facenet": (FaceNet, FixedSizes),
    "mobilefacenet": (MobileFaceNet, FixedSizes),
    "dlib": (DlibResNet, FixedSizes),
    "sface": (SFace, FixedSizes),
    "bisenet": (BiSeNet, FixedSizes),
    "lpips": (Lpips, LpipsSizes),
    "mtcnn": (Mtcnn, FixedSizes),
}


@dataclasses.dataclass
class Model:
    kind: str
    parts: dict[str, Any]  # networks, by role
    about: dict[str, Any] = dataclasses.field(
        default_factory=dict
    )  # origin, trained_with, threshold
    sha256: str = ""  # of the stored weights

    @property
    def is_ocular(self) -> bool:
        return self.kind in OCULAR_KINDS or bool(self.about.get("eyes"))

    def part(self, role: str) -> Any:
        if role not in self.parts:
            raise InputError(
                f"this {self.kind} model has no {role}; it holds: {', '.join(self.parts)}"
            )
        return self.parts[role]


def make_sizes(sizes_class: type, fields: Mapping[str, Any]) -> Any:
    sizes = sizes_class(
        **{key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}
    )
    check_sizes(sizes)
    return sizes


def check_sizes(sizes: Any) -> None:
    """Widths are checked against the tensors. These cost time or memory before that, or beyond it."""
    for name, value in vars(sizes).items():
        numbers, limit = (
            value if isinstance(value, tuple) else (value,),
            LIMITS.get(name, MOST_WIDTH),
        )
        if len(numbers) > MOST_LEVELS:
            raise InputError(f"{name} has {len(numbers)} levels, past the limit of {MOST_LEVELS}")
        if any(isinstance(number, int | float) and not 0 <= number <= limit for number in numbers):
            raise InputError(f"{name} is {value}, outside the limits of 0 to {limit}")


def check_replaceable(folder: Path, overwrite: bool = False) -> None:
    """Refuses a folder that is neither new, nor empty, nor an earlier model's."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file; a model needs a folder")
    if overwrite:
        return
    claims.check_unused(folder, (path.name for path in folder.glob("*")), CONFIG)
    if (folder / CONFIG).exists() and not _describes_a_model(folder / CONFIG):
        raise InputError(f"{folder}: holds other files; give a new or empty folder")


def _describes_a_model(path: Path) -> bool:
    try:
        return {"kind", "parts", "sha256"} <= files.read_versioned_json(path, FORMAT_VERSION).keys()
    except InputError:
        return False


@contextlib.contextmanager
def _replacing(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Where to write the weights and their description. Whatever else the folder holds stays."""
    if {path.name for path in folder.glob("*")} - {CONFIG, WEIGHTS}:
        with files.staged(folder / CONFIG) as config, files.staged(folder / WEIGHTS) as weights:
            yield weights, config
    else:
        with files.staged(folder.resolve()) as draft:
            draft.mkdir()
            yield draft / WEIGHTS, draft / CONFIG


def save_model(
    model: Model,
    folder: Path,
    dtype: type = np.float32,
    shared: Mapping[str, str] | None = None,
    overwrite: bool = False,
) -> None:
    """`shared` maps a role to the bundled starter that already holds that part."""
    check_replaceable(folder, overwrite)
    shared = shared or {}
    own = {role: network for role, network in model.parts.items() if role not in shared}
    names = {network: name for name, (network, _) in NETWORKS.items()}
    tensors: dict[str, np.ndarray] = {
        f"{role}.{name}": np.ascontiguousarray(value, dtype)
        for role in own
        for name, value in arrays(own[role]).items()
    }
    parts = {
        role: {"network": names[type(net)], "sizes": dataclasses.asdict(net.sizes)}
        for role, net in own.items()
    }
    with _replacing(folder) as (weights, config):
        weights.write_bytes(data := safetensors.numpy.save(tensors))
        description = {
            "format_version": FORMAT_VERSION,
            "kind": model.kind,
            "sha256": hashlib.sha256(data).hexdigest(),
            "parts": parts | {role: {"starter": starter} for role, starter in shared.items()},
            "preprocessing": {
                "images": "RGB in [-1, 1]",
                "alignment": "eye" if model.is_ocular else "ffhq",
            },
            "about": model.about,
        }
        files.write_json(config, description)


def load_model(folder: Path, kinds: Collection[str] = ()) -> Model:
    """Reads a model folder, refusing any kind but `kinds` where they are given."""
    if folder.is_file():
        raise InputError(
            f"{folder}: is a file; make a model folder with `jaxmorph convert {folder} --out DIR`"
        )
    if not (folder / CONFIG).is_file() or not (folder / WEIGHTS).is_file():
        hint = (
            f"; the trained model is in {folder / 'model'}"
            if (folder / "model" / WEIGHTS).is_file()
            else ""
        )
        raise InputError(f"{folder}: not a model folder (it needs {CONFIG} and {WEIGHTS}){hint}")
    description = files.read_versioned_json(folder / CONFIG, FORMAT_VERSION)
    if kinds and description.get("kind") not in kinds:
        raise InputError(
            f"{folder}: holds a {description.get('kind')} model, where {' or '.join(kinds)} is needed"
        )
    if files.sha256(folder / WEIGHTS) != description.get("sha256"):
        raise InputError(f"{folder / WEIGHTS}: damaged: its hash differs from the one in {CONFIG}")
    try:
        tensors = safetensors.numpy.load_file(folder / WEIGHTS)
        parts = {
            role: _load_part(role, part, tensors) for role, part in description["parts"].items()
        }
        if tensors:
            raise ValueError(f"no part has {next(iter(tensors))}")
        return Model(description["kind"], parts, description["about"], description["sha256"])
    except (
        KeyError,
        TypeError,
        ValueError,
        IndexError,
        AttributeError,
        ArithmeticError,
        safetensors.SafetensorError,
    ) as error:
        raise InputError(f"{folder}: {CONFIG} does not describe {WEIGHTS} ({error})") from error


def _load_part(role: str, part: dict[str, Any], tensors: dict[str, np.ndarray]) -> Any:
    if "starter" in part:
        return load_model(STARTERS / Path(part["starter"]).name).part(role)
    network_class, sizes_class = NETWORKS[part["network"]]
    network = network_class(make_sizes(sizes_class, part["sizes"]))
    values = {}
    for name, declared in arrays(network).items():
        values[name] = tensors.pop(f"{role}.{name}").astype(np.float32, copy=False)
        if values[name].shape != declared.shape:
            raise ValueError(f"{role}.{name} is {values[name].shape}, not {declared.shape}")
    return bind(network, values)
