"""Numbers that are written as text: 5,1 and $1,200.50 and 12%."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from knnlab.datasets.cells import MISSING, Cells, Text
from knnlab.datasets.refusals import Undecided, listing

#: A number whose mark may group thousands.
MAYBE_THOUSANDS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"

GAPS = {"none", "-", "--", "—", ".", *map(str.lower, MISSING)}
_TRUTH = {"true": 1.0, "false": 0.0}
_MONEY = "$€£¥₹"
_DRESSED = re.compile(
    rf"(?P<minus>-|\((?=.*\)$))?\+?(?P<money>[{_MONEY}])? ?(?P<late>-|\((?=.*\)$))?"
    r"(?P<digits>[.,]?\d([\d.,' ]*\d)?\.?)(e(?P<power>[+-]?\d{1,3}))?"
    rf"(?P<unit> ?[%{_MONEY}]| [a-zµ°/²³]{{1,12}})?(?P<end>[)-])?"
)
_DIGITS = {
    mark: re.compile(rf"([1-9]\d{{0,2}}([{other}' ]\d\d)*([{other}' ]\d{{3}})+|\d*)([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
_PLAIN_SIGNS = str.maketrans("−–\u00a0\u202f\u2009’", "--   '") | {
    wide: wide - 0xFEE0
    for wide in range(0xFF01, 0xFF5F)  # full-width forms
}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?")
_LOOKED_AT = 200  # values, to spare a column of names from being parsed whole
_FEW_SLIPS = 0.05  # of a column's rows
_COARSE = 20  # different numbers; more are measurements


def is_number(text: str) -> bool:
    """Whether it is a number in some dress, with either decimal mark."""
    return any(found and not math.isnan(found[0]) for found in (_read(text, mark) for mark in _DIGITS))


def glimpse(column: Cells) -> Cells:
    """Text that holds numbers as those numbers, near enough to tell what the column is for."""
    if not isinstance(column, Text) or not are_numbers(column) or column.values[0].lower() in _TRUTH:
        return column
    return _best_reading(column)[0][column.rows]


def are_numbers(column: Text) -> bool:
    """Whether a column is one of numbers, with or without slips, rather than of categories or codes."""
    if column.declared or not any(map(is_number, column.values[:: len(column.values) // _LOOKED_AT + 1])):
        return False
    values, slips = _best_reading(column)
    numbers = ~np.isnan(values)
    share = column.counts[slips].sum() / max(1, column.counts[slips | numbers].sum())
    errors = all(value.startswith("#") for value, slip in zip(column.values, slips) if slip)
    if share <= _FEW_SLIPS or errors:
        return True
    if numbers.sum() <= _COARSE:  # doors: 2, 3, 4 and "5more"
        return bool(share < 0.5 and column.counts[slips].max() == 1)
    codes = share > 0.2 and slips.sum() > _COARSE and (values[numbers] % 1 == 0).all()  # tickets
    return bool(not codes and (share < 0.5 or slips.sum() < numbers.sum()))


def decimal_mark(columns: Iterable[Text], usual: str | None, what: str) -> str:
    """The mark that these columns of numbers use. It is the `usual` one where either would do."""
    seen: dict[str, str] = {}
    for text in (value for column in columns for value in column.values if "," in value or "." in value):
        marks = "".join(mark for mark in _DIGITS if _read(text, mark) and text != ".")
        seen.setdefault(marks, text)
    clear = [mark for mark in _DIGITS if mark in seen]
    if len(clear) == 2 or (not clear and not usual and ".," in seen):
        raise unclear_mark(what, seen.get(",") or seen[".,"])
    return clear[0] if clear else usual or "."


def unclear_mark(what: str, number: str) -> Undecided:
    return Undecided(
        f"{what} has numbers such as {number!r}, where it is not clear which mark is the decimal one. "
        "Save it with decimal points, no thousands separators, and commas between the columns."
    )


def numbers(column: Text, mark: str, name: str, what: str, fix: str) -> np.ndarray:
    """Each row's number, or NaN for a gap. A slip is refused."""
    values, slips = _read_all(column, mark)
    if slips.any():
        row = int(np.argmax(slips[column.rows]))
        raise Undecided(
            f"{what} has the text {listing([column.values[column.rows[row]]])} at row {row} (counting "
            f"from 0) of column {name!r}, which holds numbers. {fix}"
        )
    return values[column.rows]


def days(column: Text) -> np.ndarray | None:
    """Days since 1970, if the column holds dates that can be read one way only."""
    found = [_ISO_DATE.match(value) for value in column.values]
    if any(found) and all(match or value in MISSING for match, value in zip(found, column.values)):
        with suppress(ValueError):
            dates = np.array([match[0] if match else "NaT" for match in found], "datetime64[us]")
            return ((dates - np.datetime64("1970-01-01")) / np.timedelta64(1, "D"))[column.rows]
    return None


def _best_reading(column: Text) -> tuple[np.ndarray, np.ndarray]:
    first = _read_all(column, ".")
    return min(first, _read_all(column, ","), key=lambda found: found[1].sum()) if first[1].any() else first


def _read_all(column: Text, mark: str) -> tuple[np.ndarray, np.ndarray]:
    """The number of each value, and which are slips. Among metres, a number of feet is a slip too."""
    found = [_read(value, mark) for value in column.values]
    units: Counter[str] = Counter()
    for pair, count in zip(found, column.counts.tolist()):
        if pair and abs(pair[0]) > 0:
            units[pair[1]] += count
    usual = max(units, key=lambda unit: (unit != "" and unit in _MONEY, units[unit]), default="")
    allowed = {usual, ""} if usual in _MONEY else {usual}
    values = [pair[0] if pair and (pair[1] in allowed or not abs(pair[0]) > 0) else None for pair in found]
    return np.array(values, float), np.array([value is None for value in values], bool)


def _read(text: str, mark: str) -> tuple[float, str] | None:
    """A number and its unit."""
    text = text.lower().translate(_PLAIN_SIGNS).removeprefix("'")
    if text in GAPS:
        return math.nan, ""
    if (mark == "." or "." not in text) and "_" not in text:
        with suppress(ValueError):
            return _TRUTH[text] if text in _TRUTH else float(text), ""
    match = _DRESSED.fullmatch(text)
    if not match or not _DIGITS[mark].fullmatch(match["digits"]):
        return None
    unit = (match["money"] or match["unit"] or "").strip()
    sign = "-" if match["minus"] or match["late"] or match["end"] == "-" else ""
    digits = re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".")
    return float(f"{sign}{digits}e{int(match['power'] or 0) - (2 if unit == '%' else 0)}"), unit
