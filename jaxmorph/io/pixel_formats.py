"""Turns whatever a photo file stores into one upright picture of 8-bit sRGB.

What could be read in more than one way is refused.
"""

import contextlib
import io
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps, ImageSequence

from jaxmorph.errors import InputError

TiffTags = dict[int, Any]

# Values of TIFF's tags.
PREVIEW_OR_MASK = 0b101  # bits of NewSubfileType
SIGNED_INTEGER = 2  # a SampleFormat
WHITE_IS_ZERO = 0  # a PhotometricInterpretation

ALL_BUT_BLACK = 16  # of 255, which is what 12 bits reach when they are stored as 16
# The mode that a colour profile applies to, by the picture's mode. For all others it is RGB.
PROFILED_MODES = {"1": "L", "L": "L", "LA": "L", "CMYK": "CMYK", "LAB": "LAB"}


def seek_only_picture(image: Image.Image, label: str) -> None:
    """Moves to the file's one picture, and refuses a file that has several pages or frames."""
    # A phone's JPEG or HEIC opens at its main picture. The rest are depth and gain maps.
    names_main_picture = image.format in ("MPO", "HEIF")
    if names_main_picture or not getattr(image, "is_animated", False):
        return

    pages = []
    for index, frame in enumerate(ImageSequence.Iterator(image)):
        subfile_type = _tiff_tags(frame).get(ExifTags.Base.NewSubfileType, 0)
        if not subfile_type & PREVIEW_OR_MASK:
            pages.append(index)
        if len(pages) > 1:
            raise InputError(
                f"{label}: has more than one page or frame; save the one with the face by itself"
            )
    image.seek(pages[0] if pages else 0)


def upright_srgb(image: Image.Image, label: str) -> np.ndarray:
    """Returns `[H, W, 3]` uint8, turned as its EXIF says, and with any transparency over white."""
    tags = _tiff_tags(image)
    ImageOps.exif_transpose(image, in_place=True)
    return np.asarray(_to_srgb(_to_eight_bits(image, tags, label)))


def _tiff_tags(image: Image.Image) -> TiffTags:
    return dict(getattr(image, "tag_v2", {}))


def _to_eight_bits(image: Image.Image, tags: TiffTags, label: str) -> Image.Image:
    """Scales deep grey. Pillow would clip it, and leave it a negative if white is stored as 0."""
    is_signed = SIGNED_INTEGER in tags.get(ExifTags.Base.SampleFormat, ())
    is_deep_grey = image.mode.startswith(("I", "F"))
    if not (is_deep_grey or is_signed):
        return image

    bits = tags.get(ExifTags.Base.BitsPerSample, (16,))[0]
    if image.mode == "F" or bits > 16 or is_signed:  # nothing says which value is white
        raise InputError(
            f"{label}: has floating-point, signed or 32-bit samples; save it with 8 or 16 bits"
        )

    grey = (np.asarray(image) >> (bits - 8)).astype(np.uint8)
    if 0 < grey.max() < ALL_BUT_BLACK:
        raise InputError(
            f"{label}: uses only the low bits of its {bits}, so it is all but black; "
            "save it with 8 bits"
        )
    if tags.get(ExifTags.Base.PhotometricInterpretation) == WHITE_IS_ZERO:
        grey = 255 - grey

    scaled = Image.fromarray(grey)
    scaled.info["icc_profile"] = image.info.get("icc_profile")
    return scaled


def _to_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    profiled_mode = PROFILED_MODES.get(image.mode, "RGB")

    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))

    if profile:
        source = _in_mode(image, profiled_mode)
        srgb = ImageCms.createProfile("sRGB")
        # Viewers, too, pass over a profile that does not fit the picture.
        with contextlib.suppress(ImageCms.PyCMSError):
            transform = ImageCms.buildTransform(io.BytesIO(profile), srgb, profiled_mode, "RGB")
            return transform.apply(source)
    return _in_mode(image, "RGB")


def _in_mode(image: Image.Image, mode: str) -> Image.Image:
    """Unlike `Image.convert`, this makes no copy of a picture that is in that mode already."""
    return image if image.mode == mode else image.convert(mode)
