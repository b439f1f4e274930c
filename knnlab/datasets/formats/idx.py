"""IDX, the format of MNIST and its relatives."""

import gzip
import math
import re
import struct
from pathlib import Path

import numpy as np

from knnlab.core import parallel
from knnlab.core.errors import KnnlabError
from knnlab.datasets.contents import Contents, Part, Request
from knnlab.datasets.refusals import check_unpacked, listing, reading

_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_NAME = re.compile(
    r"(?P<set>.*?)(?P<split>train|t10k|test)[-_.](?P<role>images|labels)([-_.]idx\d([-_.]\w+)?)?(\.gz)?", re.I
)
_MOST_DEFLATE_SHRINKS = 1032
_CHUNK = 1 << 18


def read_array(path: Path) -> np.ndarray:
    """One IDX file, gzipped or not: browsers unzip downloads and keep the name."""
    with reading(path.name, "IDX"), path.open("rb") as file:
        zipped = file.peek(2)[:2] == b"\x1f\x8b"
        stream = gzip.GzipFile(fileobj=file) if zipped else file
        zeros, code, rank = struct.unpack(">HBB", stream.read(4))
        if zeros or code not in _TYPES or not 1 <= rank <= 4:
            raise ValueError("it does not start with an IDX header")
        shape = struct.unpack(f">{rank}I", stream.read(4 * rank))
        size = math.prod(shape) * np.dtype(_TYPES[code]).itemsize
        if size > path.stat().st_size * (_MOST_DEFLATE_SHRINKS if zipped else 1):
            raise ValueError(f"its header promises {size:,} bytes, more than the file holds")
        check_unpacked(path.name, size, path.stat().st_size)
        data = np.empty(size, np.uint8)
        if sum(stream.readinto(data[block].data) for block in parallel.blocks(size, _CHUNK)) < size:
            raise ValueError(f"it ends before the {size:,} bytes that its header promises")
        if stream.read(1):  # reaching the end also makes gzip verify its checksum
            raise ValueError(f"it holds more than the {size:,} bytes that its header promises")
        return data.view(_TYPES[code]).reshape(shape)


def files(folder: Path) -> dict[str, dict[tuple[str, str], Path]]:
    """The IDX files in a folder, by data set (the start of their names) and then by (split, role)."""
    found: dict[str, dict[tuple[str, str], Path]] = {}
    # Beside the folder itself: where torchvision puts them, and the one folder each of Kaggle's copy.
    for pattern in ("*", "raw/*", "*/raw/*", "*ubyte/*"):
        for path in sorted(folder.glob(pattern)):
            if (key := _key(path)) and path.is_file():
                root = f"{path.parts[-3]}/" if pattern == "*/raw/*" else ""
                found.setdefault(root + key[0], {}).setdefault(key[1:], path)
        if any(len(paths) == 4 for paths in found.values()):
            break
    return found


def holds(path: Path) -> bool:
    return bool(files(path) if path.is_dir() else _key(path))


def read(path: Path, request: Request) -> Contents:
    """A folder of IDX files; or one file, which brings its labels, and for training the test split."""
    if path.is_dir():
        sets = files(path)
        if len(sets) > 1:
            raise KnnlabError(
                f"{path.name} holds several IDX data sets ({listing(sets)}). Name the training images of one."
            )
        [paths] = sets.values()
    elif key := _key(path):
        prefix, split, role = key
        paths = {(split, role): path}
        if request.labelled:
            beside = files(path.parent)[prefix].items()
            paths = {slot: file for slot, file in beside if split in ("train", slot[0])} | paths
    else:
        return Contents(Part(read_array(path)))
    arrays = dict(zip(paths, parallel.each(read_array, paths.values())))
    parts = []
    for split in sorted({split for split, _ in paths}, reverse=True):
        x = arrays.get((split, "images"))
        if x is None:
            raise KnnlabError(f"{paths[split, 'labels'].name} holds only labels. Give the images file too.")
        if paths[split, "images"].name.lower().startswith("emnist") and x.ndim == 3:
            x = x.swapaxes(1, 2)
            request.notes.append("EMNIST stores its images transposed; they were turned upright.")
        parts.append(Part(x, arrays.get((split, "labels"))))
    return Contents(parts[0], parts[1] if len(parts) > 1 else None)


def _key(path: Path) -> tuple[str, str, str] | None:
    match = _NAME.fullmatch(path.name.lower())
    if not match or path.name.startswith("."):
        return None
    return match["set"], "train" if match["split"] == "train" else "test", match["role"]
