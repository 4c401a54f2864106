"""A photo file gives the picture that a viewer shows, or is refused."""

import struct

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import ExifTags, Image

from jaxmorph import InputError
from jaxmorph.io import photos
from jaxmorph.io.photos import decode_photo, read_notes, read_photo, write_photo

PIXELS = np.random.default_rng(0).integers(0, 256, (20, 24, 3), np.uint8)
GREY = PIXELS[..., 0]


def linear_grey_profile():
    """Builds the smallest ICC profile: a white point, and a tone curve with a gamma of 1."""
    white = struct.pack(">3i", 63190, 65536, 54061)
    header = struct.pack(">I4xI12s12x4s28x", 188, 0x2100000, b"mntrGRAYXYZ ", b"acsp") + white
    tag_table = struct.pack(">I4sII4sII", 2, b"kTRC", 156, 12, b"wtpt", 168, 20)
    curve = b"curv" + bytes(8)
    white_point = b"XYZ " + bytes(4) + white
    return header.ljust(128, b"\0") + tag_table + curve + white_point


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("é 1.JPG", "RGB"),
        ("a.webp", "RGB"),
        ("a.TIF", "RGB"),
        ("a.bmp", "RGB"),
        ("a.jp2", "RGB"),
        ("a.avif", "RGB"),
        ("a.HEIC", "RGB"),
        ("a.jpg", "CMYK"),
        ("a.png", "P"),
    ],
)
def test_every_ordinary_format_gives_the_same_photo(name, mode, tmp_path):
    smooth = Image.fromarray(PIXELS[:2, :3]).resize((96, 64), Image.Resampling.BICUBIC)
    if name.endswith("HEIC"):
        pillow_heif.from_pillow(smooth).save(tmp_path / name, quality=95)
    else:
        smooth.convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name, quality=95)
    assert np.abs(read_photo(tmp_path / name) - np.array(smooth, int)).mean() < 5


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_a_rotated_photo_is_read_upright(suffix, tmp_path):
    path = tmp_path / f"turned.{suffix}"
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # turn it clockwise to show it
    Image.fromarray(np.rot90(PIXELS)).save(path, exif=exif, lossless=True)
    assert np.array_equal(read_photo(path), PIXELS)


def test_transparency_is_white(tmp_path):
    Image.new("RGBA", (4, 4), (9, 9, 9, 0)).save(tmp_path / "clear.png")
    assert (read_photo(tmp_path / "clear.png") == 255).all()


def test_sixteen_bit_grey_is_scaled(tmp_path):
    Image.fromarray(GREY.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    assert np.array_equal(read_photo(tmp_path / "deep.png"), np.dstack([GREY, GREY, GREY]))


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_tiff_that_stores_white_as_zero_is_never_a_negative(dtype, byte_order, tmp_path):
    path = tmp_path / "scan.tif"
    black = np.iinfo(dtype).max
    stored = black - GREY.astype(dtype) * (black // 255)
    tifffile.imwrite(path, stored, photometric="miniswhite", byteorder=byte_order)

    try:
        photo = read_photo(path)
    except InputError:
        assert (dtype, byte_order) == (np.uint16, ">")  # which older Pillows do not open
    else:
        assert np.array_equal(photo[..., 1], GREY)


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
        read_photo(tmp_path / "scan.tif")


@pytest.mark.parametrize(("mode", "half"), [("L", 128), ("LA", (128, 255)), ("I;16", 128 * 257)])
def test_a_grey_profile_is_applied(mode, half, tmp_path):
    Image.new(mode, (8, 8), half).save(tmp_path / "half.png", icc_profile=linear_grey_profile())
    half_the_light_in_srgb = 188.0
    assert np.abs(read_photo(tmp_path / "half.png") - half_the_light_in_srgb).max() <= 1


@pytest.mark.parametrize("profile", [linear_grey_profile(), b"damaged"], ids=["grey", "damaged"])
def test_a_profile_that_does_not_fit_the_picture_is_passed_over(profile, tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "colour.png", icc_profile=profile)
    assert np.array_equal(read_photo(tmp_path / "colour.png"), PIXELS)


@pytest.mark.parametrize("suffix", ["tif", "gif", "png", "webp", "pdf"])
def test_a_second_page_is_not_passed_over(suffix, tmp_path):
    path = tmp_path / f"two.{suffix}"
    Image.fromarray(PIXELS).save(path, save_all=True, append_images=[Image.fromarray(255 - PIXELS)])
    with pytest.raises(InputError, match="is a PDF" if suffix == "pdf" else "more than one page"):
        read_photo(path)


def test_a_preview_is_no_second_page(tmp_path):
    with tifffile.TiffWriter(tmp_path / "scan.tif") as scan:
        scan.write(PIXELS[::2, ::2], subfiletype=1)
        scan.write(PIXELS)
    assert np.array_equal(read_photo(tmp_path / "scan.tif"), PIXELS)

    white = Image.new("RGB", (32, 32), "white")
    depth_map = Image.new("RGB", (16, 16))
    white.save(tmp_path / "phone.jpg", "MPO", save_all=True, append_images=[depth_map])
    assert (read_photo(tmp_path / "phone.jpg") == 255).all()


@pytest.mark.parametrize(
    ("name", "cause"),
    [("cut.jpg", "damaged"), ("text.jpg", "not a photo"), ("absent.jpg", "No such file")],
)
def test_unreadable_photos_are_named(name, cause, tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "whole.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:-100])
    (tmp_path / "text.jpg").write_text("no photo")
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_photo(tmp_path / name)


def test_too_large_a_photo_is_refused(tmp_path, monkeypatch):
    Image.fromarray(PIXELS).save(tmp_path / "large.jpg")
    monkeypatch.setattr(photos, "MOST_PIXELS", 100)
    with pytest.raises(InputError, match="larger than the limit"):
        read_photo(tmp_path / "large.jpg")


@pytest.mark.parametrize("name", ["morph.jpg", "morph.png"])
def test_a_written_photo_keeps_its_notes(name, tmp_path):
    path = tmp_path / name
    notes = {"description": "Face morph", "recipe": {"alpha": 0.5}}
    write_photo(path, PIXELS, notes)
    assert read_notes(path) == notes
    assert decode_photo(path.read_bytes(), name).notes == notes


@pytest.mark.parametrize("comment", [b"Made with GIMP \xff", b"[1]", b'{"camera": 1}'])
def test_another_programs_comment_is_no_note(comment, tmp_path):
    path = tmp_path / "photo.jpg"
    Image.fromarray(PIXELS).save(path, comment=comment)
    assert read_notes(path) == {}
    assert read_photo(path).shape == PIXELS.shape
