"""Decode many pictures into one array."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from knnlab.core import arrays, limits, parallel, progress
from knnlab.core.errors import KnnlabError
from knnlab.datasets import pictures
from knnlab.datasets.contents import Part, Request
from knnlab.datasets.pictures import Picture, Survey

#: Pretrained networks scale the short side to this and look at the middle, so nothing that they see is lost.
PHOTO_SIDE = 256

_LEAST_PHOTO_SIDE = 128
_KINDS = {"L": "grey", "F": "deep grey", "RGB": "colour"}
_FIX = "Shrink them with --image-shape."


def stack(found: Sequence[Picture], request: Request) -> Part:
    """In the requested shape; or else as photos, if they are large; or else in their commonest size and kind."""
    with progress.task("Reading images", 2 * len(found)) as advance:
        surveys = []
        for picture in found:
            surveys.append(pictures.survey(picture))
            advance(1)
        photos = request.photos if request.shape else _are_photos(surveys)
        convert = request.prepare or _converter(surveys, photos, request)
        brightest: dict[str, int] = {}

        def decode(block: slice) -> np.ndarray:
            rows = []
            for picture, survey in zip(found[block], surveys[block]):
                with pictures.opened(picture) as image:
                    if survey.deep_colour:
                        brightest[picture[0]] = np.asarray(image)[..., :3].max()
                    rows.append(convert(image))
            return np.stack(rows)

        x, blocks = None, parallel.blocks(len(found), 16)
        for block, rows in zip(blocks, parallel.imap(decode, blocks)):
            x = np.empty((len(found), *rows.shape[1:]), rows.dtype) if x is None else x
            x = x.astype(np.result_type(x, rows), copy=False)
            x[block] = rows
            advance(len(rows))
    assert x is not None
    if several := [name for (name, _), survey in zip(found, surveys) if survey.pages]:
        more = f", and of {len(several) - 1:,} more" if len(several) > 1 else ""
        request.notes.append(f"Only the first page or frame was read of {several[0]}{more}.")
    if brightest and max(brightest.values()) < 64:
        raise KnnlabError(
            f"{min(brightest)} has 16 bits a colour but uses only the low ones, as a 12-bit camera does, and "
            "only the high 8 can be read. Save such pictures in 8 bits or over the full range, or give a .npz."
        )
    return Part(x, form="photos" if photos else None)


def _are_photos(surveys: list[Survey]) -> bool:
    """Large pictures, or fair-sized ones in colour or of many shapes."""
    side = np.median([min(survey.size) for survey in surveys])
    colour = 2 * sum(survey.kind == "RGB" for survey in surveys) > len(surveys)
    return bool(side > PHOTO_SIDE or (side >= _LEAST_PHOTO_SIDE and colour))


def _converter(surveys: list[Survey], photos: bool, request: Request) -> Callable[..., np.ndarray]:
    sizes, kinds = Counter(survey.size for survey in surveys), Counter(survey.kind for survey in surveys)
    size, kind, count = sizes.most_common(1)[0][0], kinds.most_common(1)[0][0], len(surveys)
    colours = 3 if kind == "RGB" else 1
    if request.shape and len(request.shape) > 1:
        size, colours = (request.shape[0], request.shape[1]), 3 if len(request.shape) == 3 else 1
        kind = "F" if kind == "F" else "RGB" if colours == 3 else "L"
    elif photos and (len(sizes) > 1 or min(size) > PHOTO_SIDE):
        size = PHOTO_SIDE, PHOTO_SIDE
    values = math.prod(size) * colours
    limits.at_most(
        values, limits.MAX_VALUES_PER_SAMPLE, f"values in images of {arrays.shape_text(size)}", _FIX
    )
    limits.need_memory(count * values * (8 if kind == "F" else 1.2), f"Reading {count:,} images", _FIX)
    if (resized := count - sizes[size]) and photos:
        request.notes.append(
            f"Of each photo, the middle {arrays.shape_text(size)} is kept, scaled without distortion. "
            "--image-shape keeps the whole picture."
        )
    elif resized:
        request.notes.append(f"Resized {resized:,} of {count:,} images to {arrays.shape_text(size)}.")
    if converted := count - kinds[kind]:
        request.notes.append(f"Converted {converted:,} of {count:,} images to {_KINDS[kind]}.")
    return partial(
        pictures.middle if photos else pictures.pixels, size=(*size, 3) if colours == 3 else size, mode=kind
    )
