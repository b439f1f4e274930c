"""Make samples and labels of a table, whichever format it came in."""

import math
import re
from collections import Counter

import numpy as np

from knnlab.core.errors import KnnlabError
from knnlab.datasets import roles, shapes
from knnlab.datasets.contents import Part, Request, Table
from knnlab.datasets.formats import layout
from knnlab.datasets.refusals import check_fits, listing

_MISSING = {"none", "<na>", *map(str.lower, layout.MISSING)}
_TRUTH = {"true": 1, "false": 0}


def part(table: Table, what: str, request: Request) -> Part:
    columns = by_name(table, what)
    label = _named_label(columns, what, request)
    known = _training_columns(columns, request)
    taken = {label, request.likely_label, *known.values()}
    ids = [name for name in columns if name not in taken and roles.is_id(name, columns[name])]
    if ids:
        request.notes.append(f"Left out of the features of {what}, as row numbers or ids: {listing(ids)}.")
    features = {name: column for name, column in columns.items() if name not in ids}
    if label is None:
        label = _find_label(features, known, table, what, request)
    labels = None if label is None else _labels(table, label, features.pop(label))
    if label is not None:
        role = "The label is" if request.labelled else "Left out of the features, as a label:"
        request.notes.append(f"{role} column {label!r}.")
    x, names = _samples(_select(features, known, what, request), what, request)
    return Part(x, labels, columns=names, label_column=label)


def _labels(table: Table, name: str, column: np.ndarray) -> np.ndarray:
    """As numbers, codes such as 1.1 and 1.10, 1 and 01, or ones of twenty digits, would fall into one class."""
    if not table.as_typed or column.dtype.kind not in "iuf" or not np.isfinite(column).all():
        return column
    lossy = name in table.coded or (column != column.round()).any() or np.abs(column).max() >= 2**53
    return table.as_typed(name) if lossy else column


def by_name(table: Table, what: str) -> dict[str, np.ndarray]:
    if not table.columns or not len(table.columns[0]):
        raise KnnlabError(f"{what} has no rows of data. Give a table with one row for each sample.")
    if repeated := [name for name, count in Counter(table.names).items() if count > 1]:
        raise KnnlabError(f"{what} has several columns named {listing(repeated)}. Give each its own name.")
    return dict(zip(table.names, table.columns))


def _named_label(columns: roles.Columns, what: str, request: Request) -> str | None:
    if request.label is None or request.label in columns:
        return request.label
    names = list(columns)
    found = ({"first": names[0], "last": names[-1]} | {roles.key(name): name for name in names}).get(
        roles.key(request.label)
    )
    if found is None and request.labelled:
        raise KnnlabError(
            f"{what} has no column {request.label!r}. Give --label one of {listing(names, 20)}."
        )
    return found


def _training_columns(columns: roles.Columns, request: Request) -> dict[str, str]:
    """This table's name for each training column that it has."""
    if not request.columns or roles.are_positions(request.columns):
        return {}
    loose = {roles.key(name): name for name in columns}
    found = {name: name if name in columns else loose.get(roles.key(name)) for name in request.columns}
    return {name: ours for name, ours in found.items() if ours is not None}


def _find_label(
    columns: roles.Columns, known: dict[str, str], table: Table, what: str, request: Request
) -> str | None:
    features = set(known.values())
    rest = {name: column for name, column in columns.items() if name not in features}
    spare = len(columns) - math.prod(request.shape) if request.shape else None
    named = next(filter(roles.is_label_name, rest), None)
    if not request.labelled and (known or spare != 1):
        return named
    if not rest or (spare == 0 and named is None):
        return None
    likely = {roles.key(name): name for name in rest}.get(roles.key(request.likely_label or ""))
    label = likely or roles.label(rest, next(iter(rest)) if known and len(rest) == 1 else table.likely_label)
    if label is None:
        names = list(columns)
        shown = listing(names, 20) if len(names) <= 20 else f"{listing(names[:-1])}, and last {names[-1]!r}"
        raise KnnlabError(f"{what} has no clear label column among {shown}. Name it with --label.")
    return label


def _select(columns: roles.Columns, known: dict[str, str], what: str, request: Request) -> roles.Columns:
    """The feature columns, in the order of the training columns or of the pixels."""
    wanted = request.columns or ()
    names = [name for name, column in columns.items() if column.ndim > 1]
    if len(names) > 1:
        raise KnnlabError(f"{what} has several columns of images or lists ({listing(names)}). Keep one.")
    if not names and wanted and len(known) == len(wanted) and set(known.values()) <= set(columns):
        names = list(known.values())
    elif not names and columns:
        names = list(columns)
        # Tables number their pixels in different ways, so these go by order.
        if pixels := roles.are_pixels(names):
            names.sort(key=lambda name: [int(number) for number in re.findall(r"\d+", name)])
        elif all(map(str.isdecimal, names)) and roles.are_positions(sorted(names, key=int)):
            names.sort(key=int)
        by_order = roles.are_positions(wanted) or roles.are_positions(names)
        if not by_order and not (pixels and roles.are_pixels(wanted)):
            missing = [name for name in wanted if known.get(name) not in columns]
            raise KnnlabError(
                f"{what} lacks the training columns {listing(missing)}; it has {listing(names)}. "
                "Name them alike."
            )
    if not names:
        raise KnnlabError(f"{what} has no feature columns. Check its separator and --label.")
    if request.labelled and (unused := columns.keys() - set(names)):
        request.notes.append(f"Not used as features of {what}: {listing(sorted(unused))}.")
    return {name: columns[name] for name in names}


def _samples(
    columns: roles.Columns, what: str, request: Request
) -> tuple[np.ndarray, tuple[str, ...] | None]:
    first = next(iter(columns.values()))
    if first.ndim > 1:
        return first, None
    numbers = [_numbers(name, column, what) for name, column in columns.items()]
    check_fits(what, 2 * len(first) * len(numbers) * max(column.itemsize for column in numbers))
    x = np.stack(numbers).T
    unnamed, side = roles.are_positions(columns), roles.image_side(len(columns))
    if (
        side
        and not request.shape
        and (roles.are_pixels(columns) or (unnamed and all(map(shapes.are_bytes, x.T))))
    ):
        request.notes.append(
            f"The {len(columns):,} feature columns are taken as an image of {side} x {side}."
        )
        x = x.reshape(-1, side, side)
    return x, None if unnamed else tuple(columns)


def _numbers(name: str, column: np.ndarray, what: str) -> np.ndarray:
    if column.dtype.kind in "buif":
        return column
    numbers = np.empty(len(column))
    for row, value in enumerate(column):
        text = str(value).strip().lower().replace("−", "-")
        try:
            numbers[row] = _TRUTH[text] if text in _TRUTH else float("nan" if text in _MISSING else text)
        except ValueError:
            raise KnnlabError(
                f"{what} has the text {listing([value])} at row {row} (counting from 0) of column {name!r}. "
                "Features must be plain numbers: correct it, drop the column, or name it with --label."
            ) from None
    return numbers
