"""Recognition systems: our networks for faces and eyes, and the user's own as an ONNX file or a function."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxmorph import backend
from jaxmorph.errors import InputError
from jaxmorph.faces import crops
from jaxmorph.faces.eyes import checked_side
from jaxmorph.imaging.warp import resize
from jaxmorph.io import files
from jaxmorph.io.photos import to_signed
from jaxmorph.methods.batching import auto_batched
from jaxmorph.methods.subjects import find_subject
from jaxmorph.methods.table import Opened, open_with
from jaxmorph.models.matchers.base import MatcherNetwork
from jaxmorph.progress import note
from jaxmorph.weights.catalogue import open_model
from jaxmorph.weights.convert import SFACE_SHA256, convert_files
from jaxmorph.weights.folder import Model
from jaxmorph.weights.hub import HUB_FILES, UnavailableError, hub_file
from jaxmorph.weights.kinds import MATCHER_KINDS

MatcherReference = files.PathLike | Callable[[np.ndarray], Any]
ONNX_OPTIONS = ("bgr", "bytes")


@jax.jit
def _embed(matcher: MatcherNetwork, crops: jax.Array) -> jax.Array:
    with backend.full_precision():  # scores meet thresholds, so they must not depend on the device
        return matcher(to_signed(crops))


@dataclasses.dataclass(frozen=True)
class Comparison:
    score: float
    threshold: float | None
    match: bool | None
    metric: str  # a `distance` matches below the threshold, a `cosine` above it
    matcher: str
    matcher_sha256: str


@dataclasses.dataclass
class Matcher:
    embed_crop: Callable[[np.ndarray], np.ndarray]
    crop: Callable[[Any], np.ndarray] = crops.template_crop
    crop_name: str = "112 px template"
    side: int = 112
    metric: str = "cosine"
    threshold: float | None = None
    eye: str = ""  # for an ocular matcher, which eye it cuts from a face
    name: str = ""
    kind: str = ""  # of model, where it is one of ours
    sha256: str = ""

    def find(self, photo: np.ndarray, label: str) -> Any:
        return find_subject(photo, label, self.eye)

    def for_eyes(self, eye: str) -> "Matcher":
        crop = functools.partial(resize, width=self.side, height=self.side)
        return dataclasses.replace(self, crop=crop, crop_name="eye square", eye=checked_side(eye))

    def embed(self, found: Any) -> np.ndarray:
        return self.embed_crop(self.crop(found))

    def scores(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Of embeddings along the last axis."""
        if self.metric == "distance":
            return np.linalg.norm(a - b, axis=-1)
        return np.vecdot(a, b) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)

    @property
    def sign(self) -> int:
        return -1 if self.metric == "distance" else 1

    def likeness(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """`scores`, turned so that higher is more alike."""
        return self.sign * self.scores(a, b)

    def comparable(self, embedding: np.ndarray) -> np.ndarray:
        """Without what the matcher's score ignores, so that differences between embeddings mean something."""
        return embedding if self.metric == "distance" else embedding / np.linalg.norm(embedding)

    def compare(self, a: np.ndarray, b: np.ndarray, threshold: float | None = None) -> Comparison:
        """Compares two embeddings. A score equal to the threshold is no match."""
        score = float(self.scores(a, b))
        threshold = self.threshold if threshold is None else threshold
        match = None if threshold is None else self.sign * score > self.sign * threshold
        return Comparison(score, threshold, match, self.metric, self.name, self.sha256)


def from_model(model: Model, eye: str = "left") -> Matcher:
    network = jax.device_put(model.part("matcher"))
    plain = Matcher(
        auto_batched(functools.partial(_embed, network)),
        threshold=model.about.get("threshold", {}).get("value"),
        name=model.kind,
        kind=model.kind,
        sha256=model.sha256,
    )
    if model.kind == "dlib":
        return dataclasses.replace(
            plain, crop=crops.dlib_chip, crop_name="dlib chip", metric="distance"
        )
    if model.kind == "facenet":
        crop = crops.mtcnn_cropper(
            open_model("mtcnn", ("mtcnn",)).part("detector"), network.crop_size
        )
        return dataclasses.replace(plain, crop=crop, crop_name="MTCNN box", metric="distance")
    return (
        dataclasses.replace(plain, side=network.crop_size).for_eyes(eye)
        if model.is_ocular
        else plain
    )


def default_matcher() -> str:
    """SFace, which rejects far fewer genuine photos, or dlib where it cannot be had."""
    return _default_in(files.cache_folder(), HUB_FILES["sface"].kept.is_file())


@functools.cache
def _default_in(*_: object) -> str:
    """Asked once for each state of the cache, so that a loop of calls neither waits nor repeats the note."""
    try:
        hub_file("sface", patient=False)
    except UnavailableError as error:
        note(f"Using dlib, the weaker matcher, with its own thresholds. {error}.")
        return "dlib"
    return "sface"


def open_matcher(reference: MatcherReference | None, eye: str = "left") -> Opened[Matcher]:
    """A name, a model folder, `FILE.onnx[:bgr][:bytes]`, or a function from `[B, 112, 112, 3]` uint8 to embeddings."""
    if reference is None:
        reference = default_matcher()
    if callable(reference):
        name = getattr(reference, "__name__", "function")
        return Opened(
            Matcher(lambda crop: _checked(reference(crop[None]), "the matcher function"), name=name)
        )
    if (cut := str(reference).lower().find(".onnx")) >= 0 and not Path(reference).is_dir():
        return _from_onnx(
            Path(str(reference)[: cut + 5]), str(reference)[cut + 5 :].lower().split(":")[1:]
        )
    return open_with(from_model, reference, ("ocular_matcher", *MATCHER_KINDS), eye=eye)


def _from_onnx(path: Path, options: list[str]) -> Opened[Matcher]:
    import onnxruntime

    if not set(options) <= set(ONNX_OPTIONS):
        raise InputError(
            f"{path}: its options are :bgr, for that order of colours, and :bytes, for 0 to 255"
        )
    data, sha256 = files.read_bytes(path), files.sha256(path)
    if sha256 == SFACE_SHA256:  # ONNX Runtime refuses this file as it is published
        return Opened(
            from_model(model := convert_files([path])), sha256, model.about | {"kind": model.kind}
        )
    try:
        session = onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
        (port,) = session.get_inputs()
        channels_first = port.shape[1] == 3
        side = port.shape[2] if isinstance(port.shape[2], int) else 112

        def embed(crop: np.ndarray) -> np.ndarray:
            batch = (crop.astype(np.float32) if "bytes" in options else to_signed(crop))[
                None, ..., :: -1 if "bgr" in options else 1
            ]
            return _checked(
                session.run(
                    None, {port.name: batch.transpose(0, 3, 1, 2) if channels_first else batch}
                )[0],
                path,
            )

        embed(np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8))
    except Exception as error:  # ONNX Runtime's errors share no other base
        raise InputError(
            f"{path}: not a network from one square float image to an embedding ({' '.join(str(error).split())[:200]})"
        ) from error
    crop = functools.partial(crops.template_crop, size=side)
    recogniser = Matcher(
        embed, crop, f"112 px template at {side} px", side, name=path.stem, sha256=sha256
    )
    return Opened(recogniser, ":".join([sha256, *sorted(options)]))


def _checked(embeddings: Any, source: object) -> np.ndarray:
    values = np.asarray(embeddings, np.float32)
    if values.ndim < 2 or len(values) != 1 or values.size < 2 or not np.isfinite(values).all():
        raise InputError(
            f"{source}: gave shape {values.shape} for one crop, where [1, size] finite numbers are needed"
        )
    return values.ravel()
