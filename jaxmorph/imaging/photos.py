"""Photo files to and from `[H, W, 3]` uint8 RGB arrays."""

import contextlib
import io
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, PngImagePlugin

from jaxmorph import files
from jaxmorph.errors import InputError

SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".jp2", ".j2k", ".ppm", ".pgm", ".gif"}
SUFFIXES |= {".avif", ".heic", ".heif"}
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "JPEG2000", "PPM", "AVIF", "GIF", "HEIF")
MOST_PIXELS = 120_000_000
NOTES_KEY = "jaxmorph"

pi_heif.register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MOST_PIXELS is the limit here


def read_photo(path: files.PathLike) -> np.ndarray:
    """The photo upright and in sRGB, with any transparency over white."""
    return decode_photo(files.read_bytes(path), str(path))[0]


def decode_photo(data: bytes, label: str) -> tuple[np.ndarray, dict[str, Any]]:
    """The pixels, and the notes that `write_photo` stored with them."""
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
        if image.width * image.height > MOST_PIXELS:
            raise Image.DecompressionBombError
        notes = dict(json.loads(image.info.get(NOTES_KEY, "{}")))
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(_to_rgb(image)), notes
    except Image.DecompressionBombError as error:
        raise InputError(f"{label}: larger than the limit of {MOST_PIXELS // 10**6} megapixels") from error
    except Image.UnidentifiedImageError as error:
        raise InputError(f"{label}: not a photo in a format that can be read ({', '.join(FORMATS)})") from error
    except (OSError, ValueError, SyntaxError, TypeError, EOFError, RuntimeError) as error:
        raise InputError(f"{label}: the photo is damaged ({error})") from error


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey instead of scaling it
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "CMYK") else None
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    if profile:
        with contextlib.suppress(ImageCms.PyCMSError):  # viewers, too, pass over a profile that does not fit
            image = (
                ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")
                or image
            )
    return image if image.mode == "RGB" else image.convert("RGB")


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
            Image.fromarray(photo).save(draft, quality=95, subsampling=0, exif=exif, comment=json.dumps(notes))


def read_notes(path: Path) -> dict[str, Any]:
    """The notes of a PNG that `write_photo` wrote, or none."""
    try:
        with Image.open(path, formats=["PNG"]) as image:
            return json.loads(image.info.get(NOTES_KEY, "{}"))
    except (OSError, ValueError):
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
