import numpy as np
import pillow_heif
import pytest
from PIL import Image

from jaxmorph import InputError
from jaxmorph.imaging import photos
from jaxmorph.imaging.arrays import Photo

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
    for name, cause in (("cut.jpg", "damaged"), ("text.jpg", "not a photo"), ("absent.jpg", "No such file")):
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            photos.read_photo(tmp_path / name)
    monkeypatch.setattr(photos, "MOST_PIXELS", 100)
    with pytest.raises(InputError, match="larger than the limit"):
        photos.read_photo(tmp_path / "whole.jpg")


def test_signed_floats_and_bytes_are_the_same_photo():
    assert np.array_equal(Photo(photos.to_signed(PIXELS), "photo").read(), PIXELS)


@pytest.mark.parametrize(
    "array", [PIXELS / 255, PIXELS * 1.0, PIXELS * np.nan, PIXELS.astype(int), PIXELS.T, PIXELS[..., 0]]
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
