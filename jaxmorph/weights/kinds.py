"""What models are called. Nothing here imports a network, so that methods without one start quickly."""

from jaxmorph.io.files import PathLike

CONFIG, WEIGHTS = "config.json", "model.safetensors"
STARTER = "starter"
# Demorphers embed their encoder and generator.
ENCODER_KINDS = ("restyle", "psp", "e2style", "styledemorpher", "dmfp")
MATCHER_KINDS = (
    "dlib",
    "sface",
    "arcface",
    "curricularface",
    "iresnet",
    "mobilefacenet",
    "facenet",
)
TEXTURE_DETECTORS = ("lpq-svm", "hog-rf", "bsif-svm")
DETECTOR_KINDS = (*TEXTURE_DETECTORS, "mad_densenet")
OCULAR_KINDS = ("doomgan", "ocular_landmarks", "ocular_matcher", "iris_segmenter")
NAMED = {  # models that need no conversion, and their kinds
    **{name: name for name in ("dlib", "sface", "mtcnn")},
    **dict.fromkeys(("starter-vit", "resnet50", "vit"), "ocular_matcher"),
    "densenet121": "densenet",
}


def is_name(reference: PathLike) -> bool:
    return isinstance(reference, str) and reference.lower() in (STARTER, *NAMED)
