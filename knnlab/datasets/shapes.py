"""Check a split's samples, and bring them to the shape that is wanted."""

import math
from dataclasses import replace

import numpy as np

from knnlab.core import arrays, parallel
from knnlab.core.errors import KnnlabError
from knnlab.datasets.contents import Part, Request


def checked(
    part: Part, what: str, request: Request, fix: str = "Give samples like the training samples."
) -> Part:
    """The part with samples that the engine can take, in the shape that is requested."""
    x = _with_gaps(part, what, request)
    if arrays.channels_first(x.shape[1:]) and x.shape[1:] != request.shape:
        x = np.moveaxis(x, 1, 3)
        request.notes.append("The images have their channels first; they were moved last.")
    if x.ndim == 4 and x.shape[3] == 1:
        x = x[..., 0]
    if shape := request.shape:
        if x[0].size != math.prod(shape) or (x.ndim > 2 and len(shape) > 1 and x.shape[1:] != shape):
            raise KnnlabError(
                f"The samples of {what} are {arrays.shape_text(x.shape[1:])}, not "
                f"{arrays.shape_text(shape)}. {fix}"
            )
        x = x.reshape(-1, *shape)
    form = part.form if part.form == "photos" or x.ndim == 2 else "images"
    return replace(part, x=x if arrays.is_mapped(x) else _compact(x), form=form)


def _with_gaps(part: Part, what: str, request: Request) -> np.ndarray:
    """Only the rows of a table or of a masked array may have gaps, which are NaN."""
    x, masked = part.x, hasattr(part.x, "filled") and np.ma.is_masked(part.x)  # numpy.ma is slow to import
    if masked:
        x = x.astype(np.result_type(x, np.float32)).filled(np.nan)  # type: ignore[attr-defined]
    flat = len(request.shape or ()) < 2 and (masked or part.form == "table") and x.ndim == 2
    if flat and x.dtype.kind == "f" and (gaps := np.isnan(x)).any():
        return x.astype(arrays.samples(np.where(gaps, 0, x), what, part.columns).dtype, copy=False)
    return arrays.samples(x, what, part.columns)


def range_notes(train: np.ndarray, others: np.ndarray) -> list[str]:
    """Say so if samples seem scaled otherwise than the training samples. A few rows may just be alike."""
    (low, high), (least, most) = (
        (float(np.fmin.reduce(x, axis=None)), float(np.fmax.reduce(x, axis=None))) for x in (train, others)
    )
    narrower = others.size >= 50 and high - low > 10 * (most - least) > 0
    if not (narrower or most - least > 10 * (high - low) or low > most or least > high):
        return []
    return [
        f"The ranges differ: training values are in {low:g}..{high:g}, and those to classify in "
        f"{least:g}..{most:g}. If they were scaled differently, the predictions mean little."
    ]


def are_bytes(x: np.ndarray) -> bool:
    """Whether every value is a whole number in 0..255."""
    return x.dtype == np.uint8 or bool((x == x.round().clip(0, 255)).all())


def _compact(x: np.ndarray) -> np.ndarray:
    """In row order, and as uint8 if no value changes: that takes least memory and is searched fastest."""
    blocks = parallel.blocks(len(x), max(1, 2**18 // x[0].size))
    small = all(are_bytes(x[block]) for block in blocks)
    dtype = np.uint8 if small else x.dtype
    if x.dtype == dtype and x.flags.c_contiguous:
        return x
    # A table arrives column by column. Turning it a block at a time stays in the cache.
    rows = np.empty(x.shape, dtype)
    parallel.each(lambda block: np.copyto(rows[block], x[block], casting="unsafe"), blocks)
    return rows
