"""Files that lie, or that would take too much, are refused before they take it."""

import gzip
import io
import struct
import tracemalloc
import zipfile
import zlib

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from knnlab.core import limits
from knnlab.core.errors import KnnlabError
from knnlab.datasets import load
from knnlab.datasets.formats import idx

CODES = {"u1": 8, "i1": 9, ">i2": 11, ">i4": 12, ">f4": 13, ">f8": 14}


def refused(path, message):
    tracemalloc.start()
    try:
        with pytest.raises(KnnlabError, match=message) as refusal:
            load(path)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()
    assert path.name in str(refusal.value)


def header(code, shape):
    return struct.pack(f">HBB{len(shape)}I", 0, code, len(shape), *shape)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_idx_header_that_promises_too_much(tmp_path, pack):
    (tmp_path / "a.idx").write_bytes(pack(header(8, (2**31, 28, 28)) + bytes(100)))
    refused(tmp_path / "a.idx", "promises")


def test_an_npy_header_that_promises_too_much(tmp_path):
    with (tmp_path / "X.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "u1", "fortran_order": False, "shape": (10**7, 784)}
        )
    refused(tmp_path / "X.npy", "cannot be read")
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.write(tmp_path / "X.npy", "X.npy")
    refused(tmp_path / "a.npz", "promises")


def test_an_hdf5_array_that_was_never_written(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("images", (10**7, 28, 28), "u1", chunks=(1, 28, 28))
    refused(tmp_path / "a.h5", "unpacks to 7.8 GB")


def test_a_libsvm_index_past_the_limit(tmp_path):
    (tmp_path / "a.svm").write_text("1 2000000000:1\n")
    refused(tmp_path / "a.svm", "limit of 1,000,000")


@pytest.mark.parametrize("name", ["a.zip", "a.npz", "a.csv.gz", "a.idx", "a.parquet"])
def test_bombs(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100_000)
    path, zeros = tmp_path / name, bytes(10**6)
    if name == "a.parquet":
        pq.write_table(pa.table({"a": np.frombuffer(zeros, np.uint8)}), path)
    elif name in ("a.zip", "a.npz"):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a/X.png", zeros)
    else:
        path.write_bytes(gzip.compress(header(8, (1000, 1000)) + zeros))
    refused(path, "limit of 100 times its own size")


@pytest.mark.parametrize(("side", "message"), [(60_000, "bomb"), (12_000, "bomb"), (5_000, "truncated")])
def test_images_that_declare_a_huge_size(tmp_path, side, message):
    buffer = io.BytesIO()
    Image.new("L", (1, 1)).save(buffer, "PNG")
    data = bytearray(buffer.getvalue())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "huge.png").write_bytes(data)
    with pytest.raises(KnnlabError, match=message):
        load(tmp_path)


def test_too_many_classes():
    count = limits.MAX_CLASSES + 1
    with pytest.raises(KnnlabError, match=f"limit of {limits.MAX_CLASSES:,}"):
        load((np.zeros((count, 1)), np.arange(count)))


def test_nothing_is_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    np.savez(tmp_path / "a.npz", X=np.zeros((1, 2)), y=np.array([Trap()]))
    np.save(tmp_path / "a.npy", np.array([Trap()]))
    refused(tmp_path / "a.npz", "plain array")
    refused(tmp_path / "a.npy", "plain array")
    assert not (tmp_path / "sprung").exists()


@st.composite
def idx_files(draw):
    dtype = draw(st.sampled_from(list(CODES)))
    array = draw(arrays(dtype, array_shapes(max_dims=4, min_side=0, max_side=3)))
    content = header(CODES[dtype], array.shape) + array.tobytes()
    return array, gzip.compress(content, mtime=0) if draw(st.booleans()) else content


@settings(max_examples=300)
@given(idx_files(), st.integers(0, 60), st.integers(0, 60), st.binary(max_size=8))
def test_idx_gives_its_array_and_once_damaged_an_array_or_a_refusal(tmp_path, file, start, length, patch):
    array, content = file
    path = tmp_path / "fuzz.idx"
    path.write_bytes(content)
    np.testing.assert_array_equal(idx.read_array(path), array, strict=True)
    damaged = content[:start] + patch + content[start + length :]
    path.write_bytes(damaged)
    try:
        result = idx.read_array(path)
    except KnnlabError as error:
        assert "fuzz.idx" in str(error) and "\n" not in str(error)
    else:
        plain = gzip.decompress(damaged) if damaged[:2] == b"\x1f\x8b" else damaged
        assert plain == header(plain[2], result.shape) + result.tobytes()
