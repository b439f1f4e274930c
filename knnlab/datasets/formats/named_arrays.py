"""Containers of named arrays: .npz, a folder of .npy files, and HDF5."""

import math
import re
import zipfile
from collections.abc import Callable, Hashable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from knnlab.core.errors import KnnlabError
from knnlab.datasets.contents import Contents, Part, Request
from knnlab.datasets.refusals import check_unpacked, listing, reading, unlabelled

_DEEPEST = 2  # groups within groups
_ROLES = {
    "x": "x|images?|imgs|data|features|embeddings?|arr_0",
    "y": "y|labels?|targets?|arr_1",
}


def holds_npy(path: Path) -> bool:
    """A folder of .npy files, rather than of class folders with a stray one."""
    stems = {file.stem: file for file in path.glob("*.npy")}
    return bool(stems) and bool(_find(stems, "train", "x", path.name) or not any(path.glob("[!.]*/*")))


def read_numpy(path: Path, request: Request) -> Contents:
    """An .npz is read into memory; .npy files are mapped. Neither call unpickles."""
    if path.is_dir():
        files = {file.stem: file for file in sorted(path.glob("*.npy"))}
        return _source(files, lambda key: _mapped(files[key]), path.name, request)
    if path.suffix.lower() == ".npy":
        return Contents(Part(_mapped(path)))
    with zipfile.ZipFile(path) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        check_unpacked(path.name, sum(member.file_size for member in members.values()), path.stat().st_size)

        def array(key: str) -> np.ndarray:
            with (
                reading(f"{key} in {path.name}", "a plain array of numbers or text"),
                archive.open(members[key]) as file,
            ):
                return _unzipped(file, members[key].file_size)

        return _source(members, array, path.name, request)


def read_hdf5(path: Path, request: Request) -> Contents:
    import h5py

    with h5py.File(path, "r") as file:
        found = dict(_datasets(file))

        def array(key: str) -> np.ndarray:
            if found[key].external or found[key].is_virtual or found[key].file.filename != file.filename:
                raise KnnlabError(f"{key} in {path.name} points to other files. Store the values in it.")
            check_unpacked(path.name, found[key].nbytes, path.stat().st_size)
            return found[key][()]

        return _source(found, array, path.name, request)


def _datasets(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Arrays in the file and in its groups. Unlike h5py's own walk, this one follows soft links."""
    import h5py

    for name in group:
        item = None if isinstance(group.get(name, getlink=True), h5py.ExternalLink) else group.get(name)
        if isinstance(item, h5py.Dataset):
            yield prefix + name, item
        elif isinstance(item, h5py.Group) and prefix.count("/") < _DEEPEST:
            yield from _datasets(item, f"{prefix}{name}/")


def _unzipped(file: IO[bytes], size: int) -> np.ndarray:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if not dtype.hasobject and math.prod(shape) * dtype.itemsize > size:
        raise ValueError(f"its header promises the shape {shape}, more than the file holds")
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _mapped(path: Path) -> np.ndarray:
    with reading(path.name, "a plain array of numbers or text"):
        return npy.open_memmap(path, mode="r")


def _source(
    keys: Mapping[str, Hashable], array: Callable[[str], np.ndarray], what: str, request: Request
) -> Contents:
    found = {(split, role): _find(keys, split, role, what) for split in ("train", "test") for role in _ROLES}
    if len(keys) == 1 and not any(found.values()):
        found["train", "x"] = next(iter(keys))
    parts: list[Part] = []
    for split in ("train", "test"):
        x, y = found[split, "x"], found[split, "y"]
        if x and split == "test" and parts and request.labelled and not y:
            request.notes.append(unlabelled(what))
        elif x:
            parts.append(Part(array(x), array(y) if y and request.labelled else None))
    if not parts or (request.labelled and parts[0].labels is None):
        raise KnnlabError(
            f"{what} has the arrays {listing(keys) or '(none)'}, but no pair of samples and labels. "
            "Name them X and y, or x_train, y_train, x_test and y_test."
        )
    if unused := [key for key in keys if key not in found.values()]:
        request.notes.append(f"Not used from {what}: {listing(unused)}.")
    return Contents(parts[0], parts[1] if len(parts) > 1 else None)


def _find(keys: Mapping[str, Hashable], split: str, role: str, what: str) -> str | None:
    """The key such as x_train, train_images or train/data. One with no split in it is for training."""
    words = f"({_ROLES[role]})"
    for pattern in (f"{split}[-_/]?{words}|{words}[-_/]?{split}", *([words] if split == "train" else [])):
        matches = [key for key in keys if re.fullmatch(pattern, key, re.I)]
        if len({keys[key] for key in matches}) > 1:  # links may give one array two names
            raise KnnlabError(f"{what} has several arrays for one purpose ({listing(matches)}). Keep one.")
        if matches:
            return matches[0]
    return None
