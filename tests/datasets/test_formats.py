"""Every format gives the same Dataset, and each one's own habits are understood."""

import gzip
import io
import struct
import zipfile

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from sklearn.datasets import dump_svmlight_file

from knnlab.core.errors import KnnlabError
from knnlab.datasets import FORMATS, load, load_inputs

RNG = np.random.default_rng(0)
# Sorted by label, since that is the only order that image folders can have.
X, Y = RNG.integers(0, 256, (24, 8, 8), np.uint8), np.repeat([1, 2, 10], 8)
TEST_X, TEST_Y = RNG.integers(0, 256, (6, 8, 8), np.uint8), np.repeat([1, 2, 10], 2)
Y, TEST_Y = (np.array(sorted(y, key=str), np.uint8) for y in (Y, TEST_Y))
X[:, -1, -1] = TEST_X[:, -1, -1] = TEST_X[:, 0, 0] = 0  # which libsvm files leave unsaid


def idx_bytes(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


def png(image):
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "PNG")
    return buffer.getvalue()


def frame(x, y, name="pixel{}"):
    x = x.reshape(len(x), -1)
    return pd.DataFrame({"label": y} | {name.format(i): x[:, i] for i in range(x.shape[1])})


def write_idx(folder, pattern="{}-{}-idx{}-ubyte.gz", test="t10k", x=X):
    folder.mkdir(parents=True, exist_ok=True)
    for split, pair in (("train", (x, Y)), (test, (TEST_X, TEST_Y))):
        for role, array in zip(("images", "labels"), pair):
            path = folder / pattern.format(split, role, array.ndim)
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(gzip.compress(idx_bytes(array)) if path.suffix == ".gz" else idx_bytes(array))
    return folder


def write_arff(path, x, y):
    rows = frame(x, y).iloc[:, [*range(1, x[0].size + 1), 0]]
    head = [f"@attribute pixel{i} numeric" for i in range(x[0].size)]
    text = "\n".join(["% a comment", "@relation r", *head, "@attribute kind {1,2,10}", "@data", ""])
    path.write_text(text + rows.to_csv(index=False, header=False, lineterminator="\n"))


def write_folders(folder, x, y):
    for number, (image, label) in enumerate(zip(x, y)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        (folder / str(label) / f"{number:02}.png").write_bytes(png(image))


def write_encoded(path, x, y, name="image"):
    pq.write_table(pa.table({name: [{"bytes": png(image), "path": None} for image in x], "label": y}), path)


def write_hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def write_npy(folder, **arrays):
    folder.mkdir()
    for key, array in arrays.items():
        np.save(folder / f"{key}.npy", array)


def flat(x):
    return x.reshape(len(x), -1)


KERAS = {"x_train": X, "y_train": Y, "x_test": TEST_X, "y_test": TEST_Y}
MEDMNIST = {
    "train_images": X,
    "train_labels": Y[:, None],
    "test_images": TEST_X,
    "test_labels": TEST_Y[:, None],
}
USPS = {
    "train/data": flat(X).astype("f4"),
    "train/target": Y,
    "test/data": flat(TEST_X),
    "test/target": TEST_Y,
}

BOTH_SPLITS = {
    "idx": write_idx,
    "idx-plain": lambda path: write_idx(path, "{}-{}.idx{}-ubyte"),
    "idx-torchvision": lambda path: write_idx(path / "MNIST" / "raw", "{}-{}-idx{}-ubyte"),
    "idx-kaggle": lambda path: write_idx(path, "{0}-{1}-idx{2}-ubyte/{0}-{1}-idx{2}-ubyte"),
    "keras.npz": lambda path: np.savez(path, **KERAS),
    "medmnist.npz": lambda path: np.savez_compressed(path, val_images=X, val_labels=Y, **MEDMNIST),
    "npy": lambda path: write_npy(path, **KERAS),
    "plain.h5": lambda path: write_hdf5(path, images=X, labels=Y, test_images=TEST_X, test_labels=TEST_Y),
    "flat-usps.h5": lambda path: write_hdf5(path, **USPS),
    "folders": lambda path: (
        write_folders(path / "train", X, Y),
        write_folders(path / "test", TEST_X, TEST_Y),
    ),
}
ONE_SPLIT = {
    "pair.npz": lambda path, x, y: np.savez(path, X=x.astype(float), y=y.astype(str)),
    "kaggle.csv": lambda path, x, y: frame(x, y).to_csv(path, index=False),
    "indexed.csv.gz": lambda path, x, y: frame(x, y).to_csv(path),
    "named.tsv": lambda path, x, y: frame(x, y, "1x{}").to_csv(path, sep="\t", index=False),
    "bare.csv": lambda path, x, y: frame(x, y).to_csv(path, index=False, header=False),
    "savetxt.txt": lambda path, x, y: np.savetxt(path, frame(x, y)),
    "table.parquet": lambda path, x, y: frame(x, y).to_parquet(path),
    "image.parquet": write_encoded,
    "img.parquet": lambda path, x, y: write_encoded(path, x, y, "img"),
    "flat-list.parquet": lambda path, x, y: pq.write_table(pa.table({"e": list(flat(x)), "label": y}), path),
    "openml.arff": write_arff,
    "flat-zero.libsvm": lambda path, x, y: dump_svmlight_file(flat(x) * 1.0, y * 1.0, str(path)),
    "flat-one": lambda path, x, y: dump_svmlight_file(flat(x) * 1.0, y * 1.0, str(path), zero_based=False),
    "classes": write_folders,
}


def assert_is_the_data(data):
    assert data.classes == ("1", "2", "10")
    for split, x, y in ((data.train, X, Y), (data.test, TEST_X, TEST_Y)):
        np.testing.assert_array_equal(split.x, x, strict=True)
        np.testing.assert_array_equal(split.y, np.searchsorted([1, 2, 10], y).astype(np.int32), strict=True)


@pytest.mark.parametrize("name", BOTH_SPLITS)
def test_a_source_with_both_splits(tmp_path, name):
    BOTH_SPLITS[name](tmp_path / name)
    data = load(tmp_path / name, image_shape="8,8" if name.startswith("flat") else None)
    assert_is_the_data(data)
    assert (data.name, data.builtin) == (name, False)
    np.testing.assert_array_equal(load_inputs(tmp_path / name, data).x, TEST_X)


@pytest.mark.parametrize("name", ONE_SPLIT)
def test_a_source_for_each_split(tmp_path, name):
    train, test = tmp_path / name, tmp_path / f"more-{name}"
    ONE_SPLIT[name](train, X, Y)
    ONE_SPLIT[name](test, TEST_X, TEST_Y)
    data = load(str(train), test=test, image_shape=(8, 8) if name.startswith("flat") else None)
    assert_is_the_data(data)
    np.testing.assert_array_equal(load_inputs(test, data).x, TEST_X)
    assert_is_the_data(load((X, Y), test=test) if "zero" not in name else data)


def test_sources_in_memory():
    assert_is_the_data(load((X.tolist(), list(Y)), test=(flat(TEST_X), np.eye(11)[TEST_Y])))
    table = frame(X, Y)
    assert_is_the_data(load(table, test=frame(TEST_X, TEST_Y).iloc[:, ::-1]))
    assert_is_the_data(load((table.drop(columns="label"), table.label), test=(TEST_X, TEST_Y)))
    assert_is_the_data(load((table, table.label), test=(TEST_X, TEST_Y)))
    assert (load(table).name, load((X, Y)).name) == ("dataframe", "arrays")


def test_a_zip_is_read_like_its_folder(tmp_path):
    BOTH_SPLITS["folders"](tmp_path / "set")
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for path in sorted((tmp_path / "set").rglob("*"), reverse=True):
            archive.write(path, path.relative_to(tmp_path))
        archive.writestr("__MACOSX/set/train/1/._00.png", "resource fork")
    data = load(tmp_path / "set.zip")
    assert_is_the_data(data)
    assert list(data.train.names) == list(load(tmp_path / "set").train.names)
    assert data.train.names[0] == "train/1/00.png"


@pytest.mark.parametrize(
    "name", ["pair.npz", "kaggle.csv", "savetxt.txt", "table.parquet", "flat-list.parquet", "openml.arff"]
)
def test_floats_are_not_rounded(tmp_path, name):
    x = np.random.default_rng(1).normal(size=(24, 5)) * 10.0 ** np.arange(-10, 15, 5)
    ONE_SPLIT[name](tmp_path / name, x, Y)
    np.testing.assert_array_equal(load(tmp_path / name).train.x, x, strict=True)


def test_libsvm_floats_and_a_test_file_with_more_features(tmp_path):
    (tmp_path / "a.txt").write_text("+1 1:0.30000000000000004 2:4\n-1 2:5\n")
    (tmp_path / "a.t").write_text("-1 1:7 3:1\n")
    data = load(tmp_path / "a.txt", test=tmp_path / "a.t")
    assert data.train.x.tolist() == [[0.1 + 0.2, 4], [0, 5]]
    assert data.test.x.tolist() == [[7, 0]]
    assert data.classes == ("-1", "1")
    assert "no training sample has" in data.notes[0]


def test_arff_with_quotes_comments_and_text(tmp_path):
    (tmp_path / "a.arff").write_text(
        "@RELATION r\n@ATTRIBUTE id string\n@ATTRIBUTE 'leaf length' REAL\n@ATTRIBUTE b {0,1}\n"
        "@ATTRIBUTE kind {Bär,'Ankle, boot',\"x y\"}\n\n@DATA\n% note\n"
        "a,1.5,0,Bär\nb, 2.5, 1, 'Ankle, boot'\n"
        'c,3,1,"x y"\n',
        encoding="utf-8",
    )
    data = load(tmp_path / "a.arff")
    assert data.columns == ("leaf length", "b")
    assert data.train.x.tolist() == [[1.5, 0], [2.5, 1], [3, 1]]
    assert [data.classes[i] for i in data.train.y] == ["Bär", "Ankle, boot", "x y"]


def test_emnist_is_turned_upright_and_one_set_is_chosen_by_a_file(tmp_path):
    write_idx(tmp_path, "emnist-digits-{}-{}-idx{}-ubyte.gz", "test", X.swapaxes(1, 2))
    np.testing.assert_array_equal(load(tmp_path).train.x, X)
    write_idx(tmp_path, "emnist-letters-{}-{}-idx{}-ubyte.gz", "test")
    with pytest.raises(KnnlabError, match="several IDX data sets"):
        load(tmp_path)
    data = load(tmp_path / "emnist-digits-train-images-idx3-ubyte.gz")
    np.testing.assert_array_equal(data.train.x, X)
    assert len(data.test.x) == 6
    assert "transposed" in data.notes[0]


def test_colour_images_with_channels_last_or_first(tmp_path):
    x = np.random.default_rng(2).integers(0, 256, (24, 8, 6, 3), np.uint8)
    np.savez(tmp_path / "a.npz", train_images=x, train_labels=Y[:, None])
    write_folders(tmp_path / "b", x, Y)
    for source in (tmp_path / "a.npz", tmp_path / "b", (np.moveaxis(x, 3, 1), Y)):
        np.testing.assert_array_equal(load(source).train.x, x)


def test_image_folders_with_stray_files_and_mixed_images(tmp_path):
    write_folders(tmp_path, X, Y)
    Image.new("RGB", (30, 20), (50, 50, 50)).save(tmp_path / "2" / "x.JPG")
    Image.fromarray(np.full((8, 8), 257 * 9, np.uint16)).save(tmp_path / "2" / "y.png")
    Image.new("LA", (8, 8)).save(tmp_path / "2" / "z.png")
    for stray in ("README.txt", "preview.png", "1/.DS_Store", "2/Thumbs.db"):
        (tmp_path / stray).write_text("not an image")
    data = load(tmp_path)
    np.testing.assert_array_equal(data.train.x[:24], X)
    assert [set(image.flat) for image in data.train.x[24:]] == [{50}, {9}, {255}]
    assert [note.split(" of ")[0] for note in data.notes] == ["Skipped 4", "Resized 1", "Converted 2"]
    assert load(tmp_path, image_shape="4,5,3").train.x.shape == (27, 4, 5, 3)


def test_a_class_named_train_is_not_a_split(tmp_path):
    write_folders(tmp_path, X[:3], ["car", "test", "train"])
    np.save(tmp_path / "mean.npy", X[0])
    data = load(tmp_path)
    assert (data.classes, data.test) == (("car", "test", "train"), None)


def test_a_torchvision_root_with_two_sets_is_refused(tmp_path):
    for name in ("MNIST", "FashionMNIST"):
        write_idx(tmp_path / name / "raw")
    with pytest.raises(KnnlabError, match="several IDX data sets"):
        load(tmp_path)
    assert_is_the_data(load(tmp_path / "MNIST"))


def test_16_bit_images_keep_their_values(tmp_path):
    write_folders(tmp_path, X.astype(np.uint16) * 200, Y)
    np.testing.assert_array_equal(load(tmp_path).train.x, X * 200.0)


def test_mapped_arrays_are_not_copied(tmp_path):
    write_npy(tmp_path / "big", X=flat(X).astype(np.float32), y=Y)
    mapped = np.load(tmp_path / "big" / "X.npy", mmap_mode="r+")
    sources = [load(tmp_path / "big").train.x, load((mapped, Y), image_shape=(8, 8)).train.x]
    mapped[0, 0] = 0.5
    mapped.flush()
    assert [x.flat[0] for x in sources] == [0.5, 0.5]


def test_another_sources_test_split_replaces_the_test_split(tmp_path):
    np.savez(tmp_path / "a.npz", **KERAS)
    data = load((X, Y), test=tmp_path / "a.npz")
    assert_is_the_data(data)
    assert data.notes == ("The test samples are the test split of a.npz.",)
    assert len(load(tmp_path / "a.npz", test=(X, Y)).test.x) == 24


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ((X, Y), {"test": (X[:, :4], Y)}, "are 4 x 8, not 8 x 8"),
        ((X, Y), {"test": (X.reshape(24, 4, 16), Y)}, "are 4 x 16, not 8 x 8"),
        ((flat(X), Y), {"image_shape": "7,7"}, "64 values, not 7 x 7. Correct --image-shape"),
        ((X, Y), {"image_shape": "8"}, "Give H,W or H,W,C"),
        ((X, Y[:5]), {}, "24 samples but 5 labels"),
        ((X, np.ones((24, 3))), {}, "one label for each sample"),
        ((X[:2], [None, float("nan")]), {}, "No row of arrays has a label"),
        ((X, np.linspace(0, 1, 24)), {}, "measurements"),
        (X, {}, r"an \(X, y\) pair"),
        ("minst", {}, "no file or folder 'minst'.* mnist"),
    ],
)
def test_refusals(source, options, message):
    with pytest.raises(KnnlabError, match=message):
        load(source, **options)


def test_one_class_however_it_is_spelt():
    data = load((X[:4], [3, "3.0", "cat", 10]), test=(X[:4], np.array([b"03", b" cat", b"0.50", b"1e3"])))
    assert data.classes == ("0.5", "3", "10", "1e3", "cat")
    assert (data.train.y.tolist(), data.test.y.tolist()) == ([1, 1, 4, 2], [1, 4, 0, 3])
    assert load((X[:2], ["B\u00e4r", "Ba\u0308r"])).classes == ("B\u00e4r",)


@pytest.mark.parametrize("suffix", [suffix for form in FORMATS.values() for suffix in form.suffixes])
@pytest.mark.parametrize("content", [b"", b"<html>\n<p>Not found</p>\n", bytes(range(256))])
def test_a_file_that_is_not_what_its_name_says(tmp_path, suffix, content):
    (tmp_path / f"wrong{suffix}").write_bytes(content)
    with pytest.raises(KnnlabError, match=f"wrong{suffix}") as refusal:
        load(tmp_path / f"wrong{suffix}")
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("name", ["pair.npz", "kaggle.csv", "indexed.csv.gz", "table.parquet", "openml.arff"])
def test_a_truncated_file(tmp_path, name):
    ONE_SPLIT[name](tmp_path / name, X, Y)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-60])
    with pytest.raises(KnnlabError, match=name):
        load(tmp_path / name)


def test_a_truncated_image(tmp_path):
    write_folders(tmp_path, X, Y)
    (tmp_path / "1" / "00.png").write_bytes(png(X[0])[:-50])
    with pytest.raises(KnnlabError, match=r"1/00\.png"):
        load(tmp_path)
