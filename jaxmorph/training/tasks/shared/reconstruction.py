"""Builds the reconstruction loss that a config asks for."""

from ml_collections import ConfigDict

from jaxmorph.errors import InputError
from jaxmorph.losses.ms_ssim import EXPONENTS, smallest_side
from jaxmorph.losses.reconstruction import MASKS, LossSettings, ReconstructionLoss
from jaxmorph.weights.folder import Model
from jaxmorph.weights.kinds import MATCHER_KINDS

LOSS_KINDS = {
    "matcher": MATCHER_KINDS,
    "lpips": ("lpips",),
    "parser": ("bisenet",),
    "detector": ("mtcnn",),
}


def reconstruction_loss(
    config: ConfigDict, inputs: dict[str, Model], size: int
) -> ReconstructionLoss:
    loss = LossSettings(**config.loss)
    if loss.mask not in MASKS:
        raise InputError(f"loss.mask={loss.mask}: choose from {', '.join(MASKS)}")
    if (loss.mask == "parser") != ("parser" in inputs):
        raise InputError("loss.mask=parser and weights.parser go together")
    if "matcher" not in inputs and (loss.identity or config.get("inverse_identity")):
        raise InputError("the identity losses need weights.matcher")
    if loss.perceptual and not {"lpips", "matcher"} & inputs.keys():
        raise InputError("loss.perceptual needs weights.lpips or weights.matcher")
    if loss.ms_ssim:
        check_ms_ssim_scales(loss.ms_ssim_scales, size)
    return ReconstructionLoss(
        loss, **{role: inputs[role].part(role) for role in LOSS_KINDS if role in inputs}
    )


def check_ms_ssim_scales(scales: int, size: int) -> None:
    if not (1 <= scales <= len(EXPONENTS) and size >= smallest_side(scales)):
        raise InputError(f"loss.ms_ssim_scales={scales}: does not fit images of {size} px")
