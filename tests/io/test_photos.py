import struct

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image

from jaxmorph import InputError
from jaxmorph.imaging.arrays import Photo
from jaxmorph.io import photos

PIXELS = np.random.default_rng(0).integers(0, 256, (20, 24, 3), np.uint8)


def test_a_rotated_photo_is_read_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PIXELS)).save(tmp_path / "turned.png", exif=exif)
    assert np.array_equal(photos.read_photo(tmp_path / "turned.png"), PIXELS)


def test_sixteen_bit_grey_is_scaled(tmp_path):
    Image.fromarray(PIXELS[..., 0].astype(np.uint16) * 257).save(tmp_path / "deep.png")
    assert np.array_equal(photos.read_photo(tmp_path / "deep.png"), PIXELS[..., [0, 0, 0]])


def test_transparency_is_white(tmp_path):
    Image.new("RGBA", (4, 4), (9, 9, 9, 0)).save(tmp_path / "clear.png")
    assert (photos.read_photo(tmp_path / "clear.png") == 255).all()


def test_unreadable_photos_are_named(tmp_path, monkeypatch):
    Image.fromarray(PIXELS).save(tmp_path / "whole.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:-100])
    (tmp_path / "text.jpg").write_text("no photo")
    for name, cause in (
        ("cut.jpg", "damaged"),
        ("text.jpg", "not a photo"),
        ("absent.jpg", "No such file"),
    ):
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            photos.read_photo(tmp_path / name)
    monkeypatch.setattr(photos, "MOST_PIXELS", 100)
    with pytest.raises(InputError, match="larger than the limit"):
        photos.read_photo(tmp_path / "whole.jpg")


def test_signed_floats_and_bytes_are_the_same_photo():
    assert np.array_equal(Photo(photos.to_signed(PIXELS), "photo").read(), PIXELS)


@pytest.mark.parametrize(
    "array",
    [PIXELS / 255, PIXELS * 1.0, PIXELS * np.nan, PIXELS.astype(int), PIXELS.T, PIXELS[..., 0]],
)
def test_arrays_that_could_be_misread_are_refused(array):
    with pytest.raises(InputError):
        Photo(array, "photo").read()


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *((f"é 1.{suffix}", "RGB") for suffix in ("JPG", "webp", "TIF", "bmp", "jp2", "avif")),
        ("a.jpg", "CMYK"),
        ("a.png", "P"),
        ("a.HEIC", "RGB"),
    ],
)
def test_every_ordinary_format_gives_the_same_photo(name, mode, tmp_path):
    smooth = Image.fromarray(PIXELS[:2, :3]).resize((96, 64), Image.Resampling.BICUBIC)
    if name.endswith("HEIC"):
        pillow_heif.from_pillow(smooth).save(tmp_path / name, quality=95)
    else:
        smooth.convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name, quality=95)
    assert np.abs(photos.read_photo(tmp_path / name) - np.array(smooth, int)).mean() < 5


GREY = PIXELS[..., 0]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_tiff_that_stores_white_as_zero_is_never_a_negative(dtype, order, tmp_path):
    white = np.iinfo(dtype).max
    stored = white - GREY.astype(dtype) * (white // 255)
    tifffile.imwrite(
        path := tmp_path / "scan.tif", stored, photometric="miniswhite", byteorder=order
    )
    if (dtype, order) == (np.uint16, ">"):  # which Pillow does not open
        with pytest.raises(InputError):
            photos.read_photo(path)
    else:
        assert np.array_equal(photos.read_photo(path)[..., 1], GREY)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (GREY / np.float32(255), "floating-point"),
        (GREY.astype(np.int16) * 100, "signed"),
        (GREY.astype(np.uint32) << 24, "32-bit"),
        (GREY.astype(np.uint16) << 2, "only the low bits"),
    ],
)
def test_samples_whose_white_is_unknown_are_refused(samples, cause, tmp_path):
    tifffile.imwrite(tmp_path / "scan.tif", samples)
    with pytest.raises(InputError, match=f"scan.tif: .*{cause}"):
        photos.read_photo(tmp_path / "scan.tif")


@pytest.mark.parametrize("suffix", ["tif", "gif", "png", "webp", "pdf"])
def test_a_second_page_is_not_passed_over(suffix, tmp_path):
    pages = [Image.fromarray(PIXELS), Image.fromarray(255 - PIXELS)]
    pages[0].save(path := tmp_path / f"two.{suffix}", save_all=True, append_images=pages[1:])
    with pytest.raises(InputError, match="is a PDF" if suffix == "pdf" else "more than one page"):
        photos.read_photo(path)


def test_a_preview_is_no_second_page(tmp_path):
    with tifffile.TiffWriter(tmp_path / "scan.tif") as scan:
        scan.write(PIXELS[::2, ::2], subfiletype=1)
        scan.write(PIXELS)
    assert np.array_equal(photos.read_photo(tmp_path / "scan.tif"), PIXELS)
    phone = Image.new("RGB", (32, 32), "white")
    phone.save(
        tmp_path / "phone.jpg", "MPO", save_all=True, append_images=[Image.new("RGB", (16, 16))]
    )
    assert (photos.read_photo(tmp_path / "phone.jpg") == 255).all()


@pytest.mark.parametrize("mode", ["L", "LA", "I;16"])
def test_a_grey_profile_is_applied(mode, tmp_path):
    """The profile has a white point and a gamma of 1, so the file holds linear light."""
    white = struct.pack(">3i", 63190, 65536, 54061)
    header = struct.pack(">I4xI12s12x4s28x", 188, 0x2100000, b"mntrGRAYXYZ ", b"acsp") + white
    table = struct.pack(">I4sII4sII", 2, b"kTRC", 156, 12, b"wtpt", 168, 20)
    profile = header.ljust(128, b"\0") + table + b"curv" + bytes(8) + b"XYZ " + bytes(4) + white
    half = Image.new(mode, (8, 8), {"L": 128, "LA": (128, 255), "I;16": 128 * 257}[mode])
    half.save(tmp_path / "half.png", icc_profile=profile)
    assert (
        np.abs(photos.read_photo(tmp_path / "half.png") - 188.0).max() <= 1
    )  # sRGB for half the light


def test_a_jpeg_keeps_its_notes_and_other_comments_are_none(tmp_path):
    notes = {"description": "Face morph", "recipe": {"alpha": 0.5}}
    photos.write_photo(path := tmp_path / "morph.jpg", PIXELS, notes)
    assert photos.read_notes(path) == photos.decode_photo(path.read_bytes(), "")[1] == notes
    for comment in (b"Made with GIMP \xff", b"[1]", b'{"camera": 1}'):
        Image.fromarray(PIXELS).save(path, comment=comment)
        assert photos.read_notes(path) == {} and photos.read_photo(path).shape == PIXELS.shape
