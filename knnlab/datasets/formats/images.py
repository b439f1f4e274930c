"""Image files: one folder for each class, on disk or in a zip."""

import os
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from io import FileIO
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np

from knnlab.core.errors import KnnlabError
from knnlab.datasets import stacks
from knnlab.datasets.contents import Contents, Request
from knnlab.datasets.refusals import check_unpacked, listing, unlabelled

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")

TRAIN = ("train", "training")
TEST = ("test", "testing", "val", "valid", "validation")

_Parts = tuple[str, ...]  # of a path
_Files = dict[_Parts, Callable[[], IO[bytes]]]


def read(path: Path, request: Request) -> Contents:
    if path.is_dir():
        return _source(
            {file.relative_to(path).parts: partial(FileIO, file) for file in _walk(path)},
            path.name,
            request,
        )
    if path.suffix.lower() != ".zip":
        return _source({(path.name,): partial(FileIO, path)}, path.name, request)
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        check_unpacked(path.name, sum(member.file_size for member in members), path.stat().st_size)
        files: _Files = {
            PurePosixPath(m.filename.replace("\\", "/")).parts: partial(archive.open, m) for m in members
        }
        return _source(files, path.name, request)


def _walk(folder: Path) -> Iterator[Path]:
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:  # a link back to a folder above
            folders.clear()
        else:
            seen.add(real)
            yield from (Path(parent, name) for name in names)


def _source(files: _Files, what: str, request: Request) -> Contents:
    paths = sorted(filter(_is_image, files))
    if not paths:
        raise KnnlabError(
            f"{what} holds no images, nor IDX, .npy, Parquet or UCR files; it has "
            f"{listing(map('/'.join, files)) or 'nothing'}. Name a data file itself, unzipped, or a folder "
            "that has one folder of images for each class."
        )
    root = _wrappers(paths)
    # A folder named train is a split only if it has class folders; otherwise it is the class of trains.
    train = _under([path for path in paths if len(path) > root + 2], root, TRAIN)
    test = _under(paths, root, TEST) if train else []
    if not test and not any(path[root].lower() in TRAIN for path in train):  # such as freight_train
        train = []
    level = root + bool(train)  # of the class folders
    if request.labelled:
        splits = [[path for path in split if len(path) > level + 1] for split in (train or paths, test)]
        if not splits[0]:
            raise KnnlabError(
                f"The images in {what} have no labels. Put them in one folder for each class, or classify "
                "them with `knnlab predict`."
            )
        known, given = ({path[level] for path in split} for split in splits)
        if test and len(given) <= 1 and not given & known:  # such as test/images/
            request.notes.append(unlabelled(what))
            files, splits = {path: files[path] for path in files.keys() - set(test)}, splits[:1]
    else:
        splits, root = [test or paths], 0
    if stray := sorted(map("/".join, files.keys() - {path for split in splits for path in split})):
        request.notes.append(f"Skipped {len(stray):,} of the files in {what}: {listing(stray, 3)}.")
    parts = []
    for split in filter(None, splits):
        names = ["/".join(path[root:]) for path in split]
        shown = names if names == [what] else [f"{name} in {what}" for name in names]
        part = stacks.stack([(name, files[path]) for name, path in zip(shown, split)], request)
        labels = np.array([path[level] for path in split]) if request.labelled else None
        parts.append(replace(part, labels=labels, names=np.array(names)))
        request = replace(request, shape=part.x.shape[1:], photos=part.form == "photos")
    return Contents(parts[0], parts[1] if len(parts) > 1 else None)


def _wrappers(paths: list[_Parts]) -> int:
    """The number of folders that merely hold the next one."""
    depth, deepest = 0, max(map(len, paths))
    while deepest > depth + 2 and len({path[depth] for path in paths if len(path) > depth + 1}) == 1:
        depth += 1
    return depth


def _under(paths: list[_Parts], depth: int, words: Sequence[str]) -> list[_Parts]:
    """The paths in the folder that has the first of these words in its name, as test_set has."""
    names = sorted({path[depth] for path in paths if path[depth + 1 :]}, key=lambda name: (len(name), name))
    found = (name for word in words for name in names if word in re.findall("[a-z]+", name.lower()))
    folder = next(found, None)
    return [path for path in paths if path[depth + 1 :] and path[depth] == folder]


def _is_image(path: _Parts) -> bool:
    hidden = any(part.startswith(".") or part == "__MACOSX" for part in path)
    return bool(path) and not hidden and path[-1].lower().endswith(SUFFIXES)
