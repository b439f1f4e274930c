"""Unlabelled inputs, and the preparation of photos and drawings."""

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageOps
from scipy import ndimage

from knnlab.core.errors import KnnlabError
from knnlab.datasets import load, load_inputs

TABLE = pd.DataFrame({"a": [1.5, 2.5], "b": [3, 4], "kind": ["x", "y"]})


def seven(mode="L", paper="white", ink="black", width=20):
    """A large, off-centre drawing."""
    image = Image.new(mode, (600, 400), paper)
    ImageDraw.Draw(image).line([(60, 50), (180, 50), (110, 250)], ink, width)
    return image


@pytest.fixture(scope="module")
def figures():
    """Images framed as MNIST's are: 20 pixels tall, about the middle of 28 x 28."""
    x = np.zeros((4, 28, 28), np.uint8)
    x[:, 4:24, 12:17] = 255
    return load((x, [0, 1, 0, 1]))


def prepared(source, like):
    [x] = load_inputs(source, like).x
    return x


@pytest.mark.parametrize(
    "text", ["a,b\n7,8\n", "B,id,A,note\n8,1,7,new\n", "kind,b,a\n,8,7\n", "7,8\n", "7,8,x\n", "x,7,8\n"]
)
def test_table_inputs(tmp_path, text):
    (tmp_path / "new.csv").write_text(text)
    inputs = load_inputs(tmp_path / "new.csv", load(TABLE))
    assert (inputs.x.tolist(), inputs.ids.tolist()) == ([[7, 8]], ["1"] if "id," in text else [0])


def test_inputs_that_do_not_fit():
    with pytest.raises(KnnlabError, match="lacks the training columns 'b'"):
        load_inputs(TABLE.rename(columns={"b": "c"}), load(TABLE))
    with pytest.raises(KnnlabError, match="3 values, not 2 values"):
        load_inputs([[1, 2, 3]], load(TABLE))


def test_kaggles_test_file_has_no_labels(tmp_path, figures):
    rows = figures.train.x.reshape(4, -1)
    pd.DataFrame(rows).add_prefix("pixel").to_csv(tmp_path / "test.csv", index=False)
    inputs = load_inputs(tmp_path / "test.csv", figures)
    np.testing.assert_array_equal(inputs.x, figures.train.x)
    assert inputs.ids.tolist() == [0, 1, 2, 3]
    with pytest.raises(KnnlabError, match=r"test\.csv.* has no labels.*knnlab predict"):
        load((figures.train.x, figures.train.y), test=tmp_path / "test.csv")


def test_arrays_of_one_sample_or_many(tmp_path, figures):
    x = figures.train.x
    np.save(tmp_path / "x.npy", x)
    for source in (x, x.reshape(4, -1), x.tolist(), (x, [1, 2, 3, 4]), tmp_path / "x.npy"):
        np.testing.assert_array_equal(load_inputs(source, figures).x, x)
    for source in (x[0], x[0].ravel(), x[0].astype(float)):
        np.testing.assert_array_equal(prepared(source, figures), x[0])


def test_a_folder_of_images_and_an_image_in_the_datas_own_style(tmp_path, figures):
    own = np.zeros((28, 28), np.uint8)
    own[1:6, 2:9] = 99
    Image.fromarray(own).convert("RGBA").save(tmp_path / "b.png")
    seven().save(tmp_path / "a.jpg")
    inputs = load_inputs(tmp_path, figures)
    assert inputs.ids.tolist() == ["a.jpg", "b.png"]
    np.testing.assert_array_equal(inputs.x[1], own)
    assert load_inputs(tmp_path / "b.png", figures).notes == ()


def test_a_drawing_is_inverted_fitted_and_centred(figures):
    inputs = load_inputs(seven(), figures)
    [x] = inputs.x
    assert (x.dtype, x.max(), np.median(x)) == (np.uint8, 255, 0)
    assert x.any(axis=1).sum() == 20
    assert ndimage.center_of_mass(x) == pytest.approx((13.5, 14), abs=0.5)
    assert "box of 20 x 20" in inputs.notes[0]


def test_the_same_figure_however_it_was_captured(tmp_path, figures):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    seven("RGB").rotate(90, expand=True).save(tmp_path / "sideways.jpg", exif=exif)
    shadow = np.linspace(0.45, 0.9, 600) * np.asarray(seven(ink=60))
    shadow[380:383, 580:583] = 0  # a speck
    captures = {
        "light on dark": seven(paper="black", ink="white"),
        "black on transparent": seven("RGBA", (0, 0, 0, 0), "black"),
        "white on transparent": seven("RGBA", (0, 0, 0, 0), "white"),
        "blue on yellow": seven("RGB", "yellow", "blue"),
        "a thin pen": seven(width=2),
        "a canvas's array": np.asarray(seven("RGBA")),
        "a shadow": (shadow + np.random.default_rng(0).uniform(0, 8, shadow.shape)).astype(np.uint8),
        "sideways": tmp_path / "sideways.jpg",
    }
    expected = prepared(seven(), figures).ravel()
    for name, source in captures.items():
        assert np.corrcoef(prepared(source, figures).ravel(), expected)[0, 1] > 0.9, name


def test_a_blank_picture(figures):
    inputs = load_inputs(Image.new("RGB", (100, 100), "white"), figures)
    assert not inputs.x.any()
    assert "blank" in inputs.notes[0]


def test_pictures_take_the_range_of_the_data(figures):
    unit = load((figures.train.x / 255 * 0.5, figures.train.y))
    np.testing.assert_allclose(prepared(seven(), unit), prepared(seven(), figures) / 510)
    digits = load("digits")
    assert prepared(seven(), digits).max() == 16
    np.testing.assert_array_equal(prepared(Image.fromarray(digits.test.x[0]), digits), digits.test.x[0])


def test_photos_for_other_data_are_only_resized():
    photos = load((np.random.default_rng(0).integers(0, 256, (4, 8, 6, 3)), [0, 1, 0, 1]))
    inputs = load_inputs(Image.new("RGB", (90, 50), (250, 200, 10)), photos)
    np.testing.assert_array_equal(inputs.x, np.broadcast_to([250, 200, 10], (1, 8, 6, 3)))
    assert inputs.notes == ("Resized to 8 x 6.",)


def test_enlarged_mnist_digits_on_paper_are_classified_about_as_well_as_the_originals(tmp_path, mnist):
    originals, truth = mnist.test.x[:60], mnist.test.y[:60]
    for number, x in enumerate(originals):
        page = Image.new("L", (320, 240), 255)
        page.paste(ImageOps.invert(Image.fromarray(x)).resize((168, 168)), (130, 20))
        page.save(tmp_path / f"{number:02}.png")
    train = mnist.train.x[:10_000].reshape(-1, 784).astype(np.float32)

    def correct(x):
        nearest = ((train**2).sum(axis=1) - 2.0 * x.reshape(-1, 784).astype(np.float32) @ train.T).argmin(
            axis=1
        )
        return (mnist.train.y[nearest] == truth).sum()

    assert correct(load_inputs(tmp_path, mnist).x) >= correct(originals) - 2
