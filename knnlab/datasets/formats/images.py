"""Image files: one folder for each class, on disk or in a zip."""

import math
import os
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from io import FileIO
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np

from knnlab.core import arrays, limits, parallel, progress
from knnlab.core.errors import KnnlabError
from knnlab.datasets import pictures
from knnlab.datasets.contents import Contents, Part, Request
from knnlab.datasets.refusals import check_unpacked, listing

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")

_TRAIN = ("train", "training")
_TEST = ("test", "testing", "val", "valid", "validation")
_KINDS = {"L": "grey", "F": "deep grey", "RGB": "colour"}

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


def stack(found: Sequence[pictures.Picture], request: Request) -> np.ndarray:
    """Decode pictures into one array: in the requested shape, or else in their commonest size and kind."""
    with progress.task("Reading images", 2 * len(found)) as advance:
        forms = []
        for picture in found:
            forms.append(pictures.survey(picture))
            advance(1)
        convert = request.prepare or _converter(forms, request)

        def decode(block: slice) -> np.ndarray:
            rows = []
            for picture in found[block]:
                with pictures.opened(picture) as image:
                    rows.append(convert(image))
            return np.stack(rows)

        blocks = []
        for rows in parallel.imap(decode, parallel.blocks(len(found), 64)):
            blocks.append(rows)
            advance(len(rows))
    return np.concatenate(blocks)


def _converter(forms: list[tuple[tuple[int, int], str]], request: Request) -> Callable[..., np.ndarray]:
    sizes, kinds = Counter(size for size, _ in forms), Counter(kind for _, kind in forms)
    size, kind = sizes.most_common(1)[0][0], kinds.most_common(1)[0][0]
    if request.shape and len(request.shape) > 1:
        size = request.shape[0], request.shape[1]
        kind = "RGB" if len(request.shape) == 3 else "L" if kind == "RGB" else kind
    values, fix = math.prod(size) * (3 if kind == "RGB" else 1), "Shrink them with --image-shape."
    limits.at_most(
        values, limits.MAX_VALUES_PER_SAMPLE, f"values in images of {arrays.shape_text(size)}", fix
    )
    limits.need_memory(len(forms) * values * (8 if kind == "F" else 2), f"Reading {len(forms):,} images", fix)
    if resized := len(forms) - sizes[size]:
        request.notes.append(f"Resized {resized:,} of {len(forms):,} images to {arrays.shape_text(size)}.")
    if converted := len(forms) - kinds[kind]:
        request.notes.append(f"Converted {converted:,} of {len(forms):,} images to {_KINDS[kind]}.")
    return partial(pictures.pixels, size=size, mode=kind)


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
            f"{what} holds no images, IDX files or .npy files; it has "
            f"{listing(map('/'.join, files)) or 'nothing'}. Name a data file itself, unzipped, or a folder "
            "that has one folder of images for each class."
        )
    root = _wrappers(paths)
    # A folder named train is a split only if it has class folders; otherwise it is the class of trains.
    train = _under([path for path in paths if len(path) > root + 2], root, _TRAIN)
    test = _under(paths, root, _TEST) if train else []
    if not test and not any(path[root].lower() in _TRAIN for path in train):  # such as freight_train
        train = []
    level = root + bool(train)  # of the class folders
    if request.labelled:
        splits = [[path for path in split if len(path) > level + 1] for split in (train or paths, test)]
        if not splits[0]:
            raise KnnlabError(
                f"The images in {what} have no labels. Put them in one folder for each class, or classify "
                "them with `knnlab predict`."
            )
    else:
        splits, root = [test or paths], 0
    if stray := sorted(map("/".join, files.keys() - {path for split in splits for path in split})):
        request.notes.append(f"Skipped {len(stray):,} of the files in {what}: {listing(stray, 3)}.")
    parts = []
    for split in filter(None, splits):
        names = ["/".join(path[root:]) for path in split]
        shown = names if names == [what] else [f"{name} in {what}" for name in names]
        x = stack([(name, files[path]) for name, path in zip(shown, split)], request)
        labels = np.array([path[level] for path in split]) if request.labelled else None
        parts.append(Part(x, labels, np.array(names)))
        request = replace(request, shape=x.shape[1:])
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
