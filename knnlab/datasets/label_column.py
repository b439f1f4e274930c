"""Find a table's label column, or ask for it."""

import re

import numpy as np

from knnlab.datasets import cells, numerals, roles
from knnlab.datasets.cells import Cells, Text
from knnlab.datasets.refusals import Undecided
from knnlab.datasets.roles import ROWS_TO_TELL, Columns

_LABELS = ("label", "labels", "class", "target")
_LIKELY = re.compile(r"(label|class|target) ?(id|idx|index|name|label|class)|survived|churn")
_LESSER = ("y", "species", "variety", "category", "digit", "outcome", "diagnosis")
_SHOWN = 20


def is_label_name(name: str) -> bool:
    return roles.key(name) in _LABELS


def guess(columns: Columns, likely: str | None, what: str) -> str:
    """The label column, if one is clear. `likely` is where the format keeps it."""
    ids = {name for name, column in columns.items() if roles.is_id(name, column)}
    flat = {name: column for name, column in columns.items() if column.ndim == 1}
    rest = {name: column for name, column in flat.items() if name not in ids}
    others = [name for name in rest if not roles.are_pixels([name])]
    named = list(filter(is_label_name, flat))
    hinted = [name for name in flat if _LIKELY.fullmatch(roles.words(name))]
    if named:
        # Beside `survived`, a class may be the passenger's.
        found = named + [name for name in hinted if roles.key(named[0]) == "class" and name.isalpha()]
    elif likely in rest:
        found = [likely]
    elif hinted:
        found = [name for name in hinted if _is_words(flat[name])] or hinted
    elif len(others) == 1 and len(columns) - len(ids) > 1:
        found = others
    elif len(rest) > 1 and roles.are_positions(rest):
        found = _first_or_last(rest, after_id="0" in ids)
    else:
        found = _by_lesser_signs(rest, others[-1:])
    if len(found) != 1:
        raise _unclear(flat, what)
    return found[0]


def check_classes(name: str, column: Cells, what: str) -> None:
    """A label that was only guessed must not be a measurement."""
    values = cells.distinct(column)
    if not isinstance(column, Text) and values > max(ROWS_TO_TELL, len(column)) / 2:
        raise Undecided(
            f"Column {name!r} of {what} has {values:,} different numbers in {len(column):,} rows, so it holds "
            "measurements, not classes. Name the column of classes with --label, even if it is this one."
        )


def _by_lesser_signs(columns: Columns, last: list[str]) -> list[str]:
    keys = set(map(roles.key, columns))
    lesser = [name for name in columns if roles.key(name) in _LESSER]
    if "x" in keys:  # then a y is a coordinate
        lesser = [name for name in lesser if roles.key(name) != "y" or _is_words(columns[name])]
    words = [name for name in (*lesser, *last) if _is_words(columns[name])][:1]
    if not any(_is_category(column) for name, column in columns.items() if name not in words):
        return words or lesser
    # Among several categories, neither the last place nor the name `category` says enough.
    return [name for name in lesser if roles.key(name) != "category" or name in last]


def _first_or_last(columns: Columns, after_id: bool) -> list[str]:
    names = list(columns)
    start, *middle, end = columns.values()
    first, last = (0 if cells.has_fractions(column) else cells.distinct(column) for column in (start, end))
    many = max(ROWS_TO_TELL, len(start) / 2)
    if _is_words(end) and not _is_category(start):
        return [] if 1 < first <= last and any(map(_is_category, middle)) else names[-1:]
    if _is_words(start):
        # Whole numbers stand out as classes only after measurements or categories.
        rival = 1 < last <= many and any(
            _is_category(column) or cells.has_fractions(column) for column in middle
        )
        return [] if rival or _is_words(end) else names[:1]
    if first > many or isinstance(start, Text):
        first = 0
    if first < min(last, 2) or (after_id and 1 < last < first / 2):
        return names[-1:]
    if first and (last < 2 or last > max(2 * first, ROWS_TO_TELL)):
        return names[:1]
    # An image's last pixel is either mostly blank or has more levels than there are classes.
    if first and roles.image_side(len(names) - 1) and (first <= last or np.mean(end == 0) > 0.8):
        return names[:1]
    return []


def _is_words(column: Cells) -> bool:
    """Whether a column is text that could name classes."""
    if not isinstance(column, Text) or roles.are_dates(column):
        return False
    return len(column) < ROWS_TO_TELL or len(column.values) < len(column)


def _is_category(column: Cells) -> bool:
    """Words other than true and false."""
    return isinstance(column, Text) and _is_words(column) and not numerals.are_numbers(column)


def _unclear(columns: Columns, what: str) -> Undecided:
    values = {name: cells.distinct(column) for name, column in columns.items()}
    names = [name for name, count in values.items() if count > 1 and not cells.has_fractions(columns[name])]
    names = names or list(values)
    shown = [f"{name[:60]!r} ({values[name]:,} values)" for name in names]
    if len(shown) > _SHOWN:
        shown[_SHOWN - 5 : -5] = ["..."]
    return Undecided(
        f"{what} has no clear label column among {', '.join(shown) or 'its columns'}. Name it with --label, "
        "which also takes first or last."
    )
