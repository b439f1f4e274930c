"""Pictures that gave wrong pixels in silence, and large photos."""

import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw

from knnlab.core.errors import KnnlabError
from knnlab.datasets import load, load_inputs

GREY = np.random.default_rng(0).integers(0, 256, (6, 10), np.uint8)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "set" / "a").mkdir(parents=True)
    return tmp_path / "set" / "a"


def photo(width, height):
    """A red disc in the middle of smooth colours."""
    image = Image.fromarray(np.random.default_rng(0).integers(0, 128, (6, 8, 3), np.uint8)).resize(
        (width, height)
    )
    ImageDraw.Draw(image).circle((width / 2, height / 2), min(width, height) / 4, "red")
    return image


@pytest.mark.parametrize("options", [{}, {"compression": "tiff_lzw"}])
def test_a_tiff_with_a_rotation_tag_is_upright(folder, options):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(GREY)).save(folder / "a.tif", exif=exif, **options)
    np.testing.assert_array_equal(load(folder.parent).train.x[0], GREY)


@pytest.mark.parametrize(("ink", "paper"), [(255, 0), (0, 255)])
def test_strokes_on_transparency(folder, ink, paper):
    Image.fromarray(np.dstack([np.full_like(GREY, ink), np.uint8(255) * (GREY > 200)])).save(folder / "a.png")
    np.testing.assert_array_equal(load(folder.parent).train.x[0], np.where(GREY > 200, ink, paper))


def test_a_float_tiff_as_colour(folder):
    Image.fromarray(GREY / np.float32(255)).save(folder / "a.tif")
    data = load(folder.parent, image_shape="6,10,3")
    np.testing.assert_array_equal(data.train.x[0], np.dstack([GREY / np.float32(255)] * 3))
    np.testing.assert_array_equal(load_inputs(folder / "a.tif", data).x, data.train.x)
    for name in "bc":
        Image.fromarray(GREY).save(folder / f"{name}.png")
    np.testing.assert_array_equal(load(folder.parent).train.x, [GREY] * 3)


def deep_png(values):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in np.dstack([values] * 3))
    header = struct.pack(">IIBBBBB", *values.shape[::-1], 16, 2, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + chunk(b"IDAT", zlib.compress(rows))
        + chunk(b"IEND", b"")
    )


def test_colour_of_16_bits_is_read_and_of_12_refused(folder):
    (folder / "a.png").write_bytes(deep_png(GREY * np.uint16(257)))
    data = load(folder.parent)
    np.testing.assert_array_equal(data.train.x[0, ..., 1], GREY)
    (folder / "a.png").write_bytes(deep_png(GREY * np.uint16(16)))
    for read in (lambda: load(folder.parent), lambda: load_inputs(folder / "a.png", data)):
        with pytest.raises(KnnlabError, match=r"a\.png.* 12-bit"):
            read()


def test_more_pages_get_a_remark(folder):
    Image.fromarray(GREY).save(folder / "a.tif", save_all=True, append_images=[Image.fromarray(GREY // 2)])
    data = load(folder.parent)
    np.testing.assert_array_equal(data.train.x, [GREY])
    assert data.notes == ("Only the first page or frame was read of a/a.tif in set.",)


@pytest.mark.parametrize("place", ["test/images", "test"])
def test_a_flat_test_folder_is_unlabelled(tmp_path, place):
    for name in ("train/n01/images", "train/n02/images", place):
        (tmp_path / name).mkdir(parents=True)
        Image.fromarray(GREY).save(tmp_path / name / "0.png")
    data = load(tmp_path)
    assert (data.classes, data.test, len(data.notes)) == (("n01", "n02"), None, 1)
    assert "have no labels" in data.notes[0]
    assert load_inputs(tmp_path, data).ids.tolist() == [f"{place}/0.png"]


def test_photos_keep_what_a_network_sees(folder):
    sizes = {"a.png": (641, 400), "b.png": (300, 500), "c.jpg": (2400, 1800), "d.png": (200, 150)}
    for name, size in sizes.items():
        photo(*size).save(folder / name, compress_level=1)
    data = load(folder.parent)
    assert (data.form, data.train.x.shape, data.train.x.dtype) == ("photos", (4, 256, 256, 3), np.uint8)
    for x, (name, size) in zip(data.train.x, sizes.items()):
        width, height = (int(256 * side / min(size)) for side in size)
        top, left = (height - 224) // 2, (width - 224) // 2
        with Image.open(folder / name) as image:
            seen = np.asarray(image.resize((width, height), Image.Resampling.BICUBIC), int)
        error = abs(seen[top : top + 224, left : left + 224] - x[16:-16, 16:-16])
        assert error.mean() < (1 if name == "c.jpg" else 0.05)
    np.testing.assert_array_equal(load_inputs(folder, data).x, data.train.x)
    whole = load(folder.parent, image_shape="20,30,3")
    assert (whole.form, whole.train.x.shape[1:]) == ("images", (20, 30, 3))


def page(fault, tilt):
    image = Image.new("L", (600, 500), 235)
    draw = ImageDraw.Draw(image)
    if "lines" in fault:
        for y in range(13, 500, 40):
            draw.line([(0, y), (600, y)], 40 if "dark" in fault else 150, 2)
        draw.line([(150, 0), (150, 500)], 150, 2)
    if "desk" in fault:
        draw.rectangle([0, 370, 600, 500], 50)
    image = image.rotate(tilt, Image.Resampling.BILINEAR).crop((100, 100, 500, 400))
    ImageDraw.Draw(image).line([(130, 50), (250, 50), (180, 220)], 30, 12)
    return image


@pytest.mark.parametrize("fault", ["lines", "dark lines", "desk", "lines and desk"])
@pytest.mark.parametrize("tilt", [0, 4])
def test_ruled_paper_and_the_desk_are_not_the_figure(fault, tilt):
    x = np.zeros((2, 28, 28), np.uint8)
    x[:, 4:24, 12:17] = 255
    like = load((x, [0, 1]))
    clean, seen = (load_inputs(page(kind, tilt), like).x.ravel() for kind in ("", fault))
    assert np.corrcoef(clean, seen)[0, 1] > 0.9
