"""Photo files to and from `[H, W, 3]` uint8 RGB arrays."""

import contextlib
import io
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, ImageSequence, PngImagePlugin

from jaxmorph.errors import InputError
from jaxmorph.io import files

SUFFIXES = {
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".webp",
    ".bmp",
    ".tif",
    ".tiff",
    ".jp2",
    ".j2k",
    ".ppm",
    ".pgm",
    ".gif",
}
SUFFIXES |= {".avif", ".heic", ".heif"}
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "JPEG2000", "PPM", "AVIF", "GIF", "HEIF")
MOST_PIXELS = 120_000_000
NOTES_KEY = "jaxmorph"
PREVIEW_OR_MASK = 0b101  # in a TIFF page's NewSubfileType

pi_heif.register_heif_opener()
warnings.filterwarnings(
    "ignore", category=Image.DecompressionBombWarning
)  # MOST_PIXELS is the limit here


def read_photo(path: files.PathLike) -> np.ndarray:
    """The photo upright and in sRGB, with any transparency over white."""
    return decode_photo(files.read_bytes(path), str(path))[0]


def decode_photo(data: bytes, label: str) -> tuple[np.ndarray, dict[str, Any]]:
    """The pixels, and the notes that `write_photo` stored with them."""
    if data.startswith(b"%PDF"):
        raise InputError(f"{label}: is a PDF, not a photo; export the picture in it")
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
        if image.width * image.height > MOST_PIXELS:
            raise Image.DecompressionBombError
        _seek_only_picture(image, label)
        notes, tags = _notes(image), dict(getattr(image, "tag_v2", {}))
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(_to_rgb(_to_eight_bits(image, tags, label))), notes
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(
            f"{label}: larger than the limit of {MOST_PIXELS // 10**6} megapixels"
        ) from error
    except Image.UnidentifiedImageError as error:
        raise InputError(
            f"{label}: not a photo in a format that can be read ({', '.join(FORMATS)})"
        ) from error
    except (OSError, ValueError, SyntaxError, TypeError, EOFError, RuntimeError) as error:
        raise InputError(f"{label}: the photo is damaged ({error})") from error


def _seek_only_picture(image: Image.Image, label: str) -> None:
    """A phone's JPEG or HEIC names its main picture, and a TIFF marks its previews. Other frames are rivals."""
    if image.format in ("MPO", "HEIF") or not getattr(image, "is_animated", False):
        return
    pages = []
    for index, frame in enumerate(ImageSequence.Iterator(image)):
        if not getattr(frame, "tag_v2", {}).get(ExifTags.Base.NewSubfileType, 0) & PREVIEW_OR_MASK:
            pages.append(index)
        if len(pages) > 1:
            raise InputError(
                f"{label}: has more than one page or frame; save the one with the face by itself"
            )
    image.seek(pages[0] if pages else 0)


def _to_eight_bits(image: Image.Image, tags: dict[int, Any], label: str) -> Image.Image:
    """Pillow would clip deep grey instead of scaling it, and leaves it a negative if a TIFF stores white as 0."""
    is_signed = 2 in tags.get(ExifTags.Base.SampleFormat, ())
    if not (image.mode.startswith(("I", "F")) or is_signed):
        return image
    bits = tags.get(ExifTags.Base.BitsPerSample, (16,))[0]
    if image.mode == "F" or bits > 16 or is_signed:  # nothing says which of their values is white
        raise InputError(
            f"{label}: has floating-point, signed or 32-bit samples; save it with 8 or 16 bits"
        )
    grey = (np.asarray(image) >> (bits - 8)).astype(np.uint8)
    if 0 < grey.max() < 16:
        raise InputError(
            f"{label}: uses only the low bits of its {bits}, so it is all but black; save it with 8 bits"
        )
    shallow = Image.fromarray(
        255 - grey if tags.get(ExifTags.Base.PhotometricInterpretation) == 0 else grey
    )
    shallow.info["icc_profile"] = image.info.get("icc_profile")
    return shallow


def _to_rgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    profiled_mode = {"L": "L", "LA": "L", "1": "L", "CMYK": "CMYK", "LAB": "LAB"}.get(
        image.mode, "RGB"
    )
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if profile:
        source = image if image.mode == profiled_mode else image.convert(profiled_mode)
        with contextlib.suppress(
            ImageCms.PyCMSError
        ):  # viewers, too, pass over a profile that does not fit
            srgb = ImageCms.createProfile("sRGB")
            image = (
                ImageCms.profileToProfile(source, io.BytesIO(profile), srgb, outputMode="RGB")
                or image
            )
    return image if image.mode == "RGB" else image.convert("RGB")


def _notes(image: Image.Image) -> dict[str, Any]:
    """A JPEG keeps them in its comment, where other programs write too."""
    try:
        notes = json.loads(image.info.get(NOTES_KEY) or image.info.get("comment") or "{}")
    except (ValueError, RecursionError):
        return {}
    return notes if isinstance(notes, dict) and "description" in notes else {}


def check_writable(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg") or path.is_dir():
        raise InputError(f"{path}: give a file name that ends in .png or .jpg")


def write_photo(path: Path, photo: np.ndarray, notes: dict[str, Any]) -> None:
    """Writes a PNG or JPEG whose metadata holds `notes`, and their `description` where viewers show it."""
    check_writable(path)
    text, exif = PngImagePlugin.PngInfo(), Image.Exif()
    text.add_text(NOTES_KEY, json.dumps(notes))
    text.add_text("Description", notes["description"])
    exif[ExifTags.Base.ImageDescription] = notes["description"]
    with files.staged(path) as draft:
        if path.suffix.lower() == ".png":
            Image.fromarray(photo).save(draft, pnginfo=text, compress_level=3)
        else:
            Image.fromarray(photo).save(
                draft, quality=95, subsampling=0, exif=exif, comment=json.dumps(notes)
            )


def read_notes(path: Path) -> dict[str, Any]:
    """The notes of a photo that `write_photo` wrote, or none."""
    try:
        with Image.open(path, formats=["PNG", "JPEG"]) as image:
            return _notes(image)
    except (OSError, ValueError, Image.DecompressionBombError):
        return {}


def balance_white(photo: np.ndarray) -> np.ndarray:
    """Shades of grey (Finlayson and Trezzi 2004): takes the light's colour from the brighter pixels."""
    light = np.mean((photo / 255.0) ** 6, (0, 1)) ** (1 / 6) + 1e-6
    return np.clip(np.round(photo * (light.mean() / light)), 0, 255).astype(np.uint8)


def to_signed(photos: Any) -> Any:
    """uint8 to float32 in [-1, 1]."""
    return photos.astype(np.float32) / 127.5 - 1


def to_bytes(images: Any) -> np.ndarray:
    return np.round((np.clip(np.asarray(images, np.float32), -1, 1) + 1) * 127.5).astype(np.uint8)
