"""Tell ids, people, dates and pixels by their columns' names and values."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from knnlab.datasets import cells
from knnlab.datasets.cells import Cells, Text

Columns = Mapping[str, Cells]

ROWS_TO_TELL = 20  #: in fewer, a feature may count upwards, or a label never repeat, by chance

_NUMBERED = r"(no\.?|nr\.?|num|number|code|#)"
_ROW_NUMBER = re.compile(r"|unnamed: \d+|index|index level \d+|idx|#|row ?(id|no|num|number|names?)?")
_ID = re.compile(rf"(.* )?id( ?{_NUMBERED})?|(case|record|sample|serial|account) ?(code )?{_NUMBERED}")
_ID_IF_UNIQUE = re.compile(r"(image|sample)id|[gu]uid|name|(file|image) ?(name|path)?|path")
_ID_IF_MANY = re.compile(rf".* {_NUMBERED}|id .*|[a-z]{{4,}}id|identifier|key|serial")
_PERSON = re.compile(rf"(id ?)?(patient|subject|speaker|participant|writer|user|customer) ?(id|{_NUMBERED})?")
_PIXEL = re.compile(r"(pixel|pix|px) ?\d+([ x]\d+)?|\d+x\d+")
_MONTH = r"(jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_TIME = r"\d\d?:\d\d(:\d\d)?"
_DATE = re.compile(
    rf"(\w{{3,9}},? )?(\d{{4}}([-/.])\d\d?\3\d\d?|\d\d?([-/.]) ?\d\d?\4 ?(\d\d){{1,2}}|{_TIME}"
    rf"|\d\d?\w{{0,2}}\.?[- /]{_MONTH},?[- /](\d\d){{1,2}}|{_MONTH} \d\d?\w{{0,2}},? \d{{4}})([ t,].*|\.\d+)?"
)
_DATE_WORDS = {"date", "datetime", "timestamp", "dob", "birthday", "birthdate", "born", "created", "joined"}
_LONG_NUMBER = 100_000  # counts and prices are mostly below it, and record numbers above


def key(name: str) -> str:
    """Column names match whatever their letter case and spacing."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", name)).strip().casefold()


def words(name: str) -> str:
    """The key, with StoreID and store.id as two words."""
    return key(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[a-zA-Z])[-.](?=[a-zA-Z])", " ", name))


def find(name: str | None, names: Collection[str]) -> str | None:
    """The one of `names` that is spelt as `name` is, or else has its key."""
    if name is None or name in names:
        return name
    return next((ours for ours in names if key(ours) == key(name)), None)


def are_positions(names: Iterable[str]) -> bool:
    """Whether columns are merely numbered, as those of a table without a header are."""
    return all(name.isdecimal() and 0 <= int(name) - position <= 2 for position, name in enumerate(names))


def are_pixels(names: Iterable[str]) -> bool:
    return all(_PIXEL.fullmatch(key(name)) for name in names)


def image_side(count: int) -> int | None:
    return math.isqrt(count) if count >= 64 and math.isqrt(count) ** 2 == count else None


def is_person(name: str) -> bool:
    return bool(_PERSON.fullmatch(words(name)))


def is_row_number(name: str, column: Cells) -> bool:
    if column.ndim > 1:
        return False
    if _ROW_NUMBER.fullmatch(key(name)):
        return not cells.has_fractions(column)
    if key(name) in ("no", "no."):  # or nitric oxide
        return not cells.has_fractions(column) and 2 * cells.distinct(column) > len(column)
    if isinstance(column, Text) or len(column) < ROWS_TO_TELL or not (column[1:20] > column[:19]).all():
        return False
    steps = np.diff(column.astype(float))  # a counter, perhaps with some rows deleted
    return bool((steps >= 1).all() and np.median(steps) == 1)


def is_id(name: str, column: Cells) -> bool:
    """Whether a column names its rows, or the people or things that they belong to."""
    if column.ndim > 1:
        return False
    spaced, rows = words(name), len(column)
    if is_row_number(name, column):
        return True
    if _ID.fullmatch(spaced) or is_person(name):
        return not cells.has_fractions(column)
    if _ID_IF_UNIQUE.fullmatch(spaced) or (_ID_IF_MANY.fullmatch(spaced) and rows >= ROWS_TO_TELL):
        return not cells.has_fractions(column) and cells.distinct(column) == rows
    if name != "0" or rows < ROWS_TO_TELL or cells.has_fractions(column):
        return False
    # Without a header, only the first column is suspected.
    if isinstance(column, Text):
        return cells.distinct(column) > 0.85 * rows and not are_dates(column)
    return bool(np.median(column) > _LONG_NUMBER) and cells.distinct(column) > 0.85 * rows


def ids(columns: Columns, known: str | None = None) -> list[str]:
    """The id columns, the one that best names the rows first. A user's own beats the index that pandas adds."""
    known = find(known, columns)
    found = [
        name
        for name, column in columns.items()
        if is_id(name, column) or (name == known and not cells.has_fractions(column))
    ]
    return sorted(
        found,
        key=lambda name: (name != known, -cells.distinct(columns[name]), "id" not in words(name).split()),
    )


def are_dates(column: Text) -> bool:
    values = [value.lower() for value in column.values[:100] if value not in cells.MISSING]
    return 2 * sum(bool(_DATE.fullmatch(value)) for value in values) > len(values)


def are_day_numbers(name: str, column: np.ndarray) -> bool:
    """Dates that have lost their format: a spreadsheet's serial numbers, 20240131, or seconds since 1970."""
    if not _DATE_WORDS.intersection(words(name).split()):
        return False
    low, high = float(np.nanmin(column)), float(np.nanmax(column))
    return any(start <= low and high < end for start, end in ((1e4, 6e4), (19e6, 21e6), (1e9, 3e12)))


def is_free(column: Text) -> bool:
    """Whether most of the values are distinct. In a few rows, all must be."""
    filled, values = np.count_nonzero(~cells.gaps(column)), cells.distinct(column)
    if column.declared:
        return False
    return bool(2 * values > filled if filled >= ROWS_TO_TELL else values == filled >= ROWS_TO_TELL / 2)


def restates(column: Cells, other: Text) -> bool:
    """Whether two columns say the same, value for value, in more rows than chance would explain."""
    classes = cells.distinct(other)
    if classes < 2 or (not isinstance(column, Text) and cells.distinct(column[:100]) > classes):
        return False
    if not classes - 1 <= cells.distinct(column) <= classes:
        return False
    rows = ~cells.gaps(other)
    if cells.distinct(column) == classes:  # otherwise, a gap may stand for one class
        rows &= ~cells.gaps(column)
    ours, theirs = cells.text_of(column).rows[rows], other.rows[rows]
    pairs = np.unique(ours.astype(np.int64) * len(other.values) + theirs)
    counts = {len(pairs), len(np.unique(ours)), len(np.unique(theirs))}
    return counts == {classes} and len(ours) >= max(12, 2 * classes)
