"""Unlabelled data, brought to the form of a data set so that it can be classified."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from knnlab.core import arrays
from knnlab.datasets import columns, drawing, formats, pictures, shapes
from knnlab.datasets.contents import Part, Request, Template
from knnlab.datasets.dataset import Dataset
from knnlab.datasets.refusals import listing, reading

if TYPE_CHECKING:
    from PIL.Image import Image

_EXAMPLES = 500
_SMALL_RANGE = 32  # training values that stay below this are not on the 8-bit scale


@dataclass(frozen=True)
class Inputs:
    x: np.ndarray  #: samples in the shape of the training samples
    ids: np.ndarray  #: (n,) the text of `id_column`, or file names, or row numbers from 0
    notes: tuple[str, ...] = ()
    id_column: str | None = None


def load_inputs(source: Any, like: Dataset, *, label: str | None = None) -> Inputs:
    """Read samples to classify: whatever `load` takes, image files, a Pillow image or an array."""
    shape = like.train.x.shape[1:]
    training = Template(like.columns, like.levels, like.form, like.label_column, like.id_column)
    request = Request(labelled=False, label=label, shape=shape, like=training)
    name = formats.name_of(source)
    if len(shape) > 1:
        request = replace(request, prepare=_preparer(like.train.x, like.form == "photos", request.notes))
    if (image := _as_picture(source, shape)) is not None:
        name = "the picture"
        with reading("The picture", "an image"):
            x = (
                request.prepare(image)
                if request.prepare
                else np.asarray(pictures.plain(image, pictures.kind(image)))
            )
        part = Part(x[None])
    else:
        found = formats.read(source, request)
        raw = found.test or found.train
        if found.test:
            request.notes.append(f"The samples are the test split of {name}.")
        if isinstance(raw, Part) and _is_one_sample(raw.x, shape):
            raw = Part(np.asanyarray(raw.x)[None])
        part = formats.as_part(raw, name, request)
    part = shapes.checked(part, name, request)
    if not like.levels:
        request.notes.extend(shapes.range_notes(like.train.x, part.x))
    for at, levels in part.levels.items():
        if new := sorted(set(levels).difference(like.levels[at], [""])):
            column = like.columns[at] if like.columns else at
            request.notes.append(f"No training sample has {listing(new, 3)} in column {column!r}.")
    ids = next(ids for ids in (part.ids, part.names, np.arange(len(part.x))) if ids is not None)
    return Inputs(
        columns.recoded(part, like.levels), ids, tuple(dict.fromkeys(request.notes)), part.id_column
    )


def _is_one_sample(x: Any, shape: tuple[int, ...]) -> bool:
    with reading("The input", "an array"):
        return np.shape(x) in (shape, (math.prod(shape),))


def _as_picture(source: Any, shape: tuple[int, ...]) -> "Image | None":
    """A Pillow image, or an array of bytes that is a picture rather than rows of samples."""
    if hasattr(source, "getbands"):
        return source
    if not isinstance(source, np.ndarray) or source.dtype != np.uint8 or len(shape) == 1:
        return None
    if (
        source.ndim < 2
        or source.shape[2:] not in ((), (3,), (4,))
        or source.shape[1:] in (shape, (math.prod(shape),))
    ):
        return None
    if not 0 < max(source.shape[:2]) <= 3 * min(source.shape[:2]):
        return None
    from PIL import Image

    return Image.fromarray(source)


def _preparer(train: np.ndarray, photos: bool, notes: list[str]) -> Callable[["Image"], np.ndarray]:
    """A function that makes a picture into a sample like those in `train`."""
    shape = train.shape[1:]

    @cache
    def look() -> tuple[float, float, drawing.Style | None]:
        count = min(_EXAMPLES, max(1, 2**22 // math.prod(shape)))
        examples = train[:: max(1, len(train) // count)].astype(np.float32)
        low, high = float(examples.min()), float(examples.max())
        return low, high, drawing.style_of((examples - low) / ((high - low) or 1))

    def prepare(image: "Image") -> np.ndarray:
        if photos:
            return pictures.middle(
                image, shape, "RGB" if len(shape) == 3 else "L" if train.dtype == np.uint8 else "F"
            )
        low, high, style = look()
        if pictures.kind(image) == "F" and train.dtype != np.uint8 and image.size[::-1] == shape[:2]:
            return pictures.pixels(image, shape, "F")
        x = np.asarray(pictures.plain(image, "L")) if style else np.empty(0)
        if style and (style.strict or drawing.is_light(x)):
            if x.shape != shape or drawing.is_light(x):
                x = drawing.framed(x, style)
                notes.append(
                    f"Prepared like the training images: light on black, fitted in a box of {style.box} x "
                    f"{style.box} and centred by mass in {arrays.shape_text(shape)}."
                    if x.any()
                    else "A picture is blank, so its label means nothing."
                )
        else:
            x = pictures.pixels(image, shape, "L" if len(shape) == 2 else "RGBA" if shape[2] == 4 else "RGB")
            if image.size[::-1] != shape[:2]:
                notes.append(f"Resized to {arrays.shape_text(shape[:2])}.")
        if high < _SMALL_RANGE and x.max() > 2 * high:
            notes.append(f"Values were scaled from 0..255 to the training images' {low:g}..{high:g}.")
            scaled = low + x / 255 * (high - low)
            return scaled.round().astype(np.uint8) if train.dtype == np.uint8 else scaled
        return x

    return prepare
