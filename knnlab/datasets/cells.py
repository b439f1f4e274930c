"""A table's column is an array of numbers, or Text."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

#: How programs write a gap.
MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N")
#: An exponent needs its sign, as programs write it: 1e+03 is a number, but 1e3 may be a code.
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]\d{1,3})?", re.ASCII)


@dataclass(frozen=True, eq=False)
class Text:
    """Each different value is held once, so that what is done to text is done once for each."""

    values: list[str]  #: without spaces at the ends; an empty cell is ""
    rows: np.ndarray  #: (n,) positions in `values`
    declared: bool = False  #: the source says that these are categories
    ndim = 1

    @classmethod
    def of(cls, values: Iterable[object], rows: np.ndarray, declared: bool = False) -> "Text":
        """Values that are then alike become one, and those that no row has are left off."""
        texts = list(map(_cell, values))
        seen: dict[str, int] = {}
        used = np.bincount(rows, minlength=len(texts)).tolist()
        places = [seen.setdefault(text, len(seen)) if count else 0 for text, count in zip(texts, used)]
        return cls(list(seen), np.array(places, np.int32)[rows], declared)

    def respelt(self, values: Iterable[object]) -> "Text":
        return Text.of(values, self.rows, self.declared)

    def array(self) -> np.ndarray:
        return np.array(self.values, dtype=object)[self.rows]

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.rows, minlength=len(self.values))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> "Text":
        kept = self.rows[rows]
        return (
            self
            if isinstance(rows, slice) and len(kept) == len(self)
            else Text.of(self.values, kept, self.declared)
        )


Cells = np.ndarray | Text


def text_of(column: Cells) -> Text:
    """Any one-dimensional column as text."""
    if isinstance(column, Text):
        return column
    if column.dtype.kind == "O":  # mixed types cannot be sorted
        seen: dict[object, int] = {}
        rows = np.array([seen.setdefault(value, len(seen)) for value in column], dtype=np.intp)
        return Text.of(seen, rows)
    values, rows = np.unique(column, return_inverse=True)
    text = Text.of(values, rows)
    return text.respelt(map(spell, text.values)) if column.dtype.kind == "f" else text


def gaps(column: Cells) -> np.ndarray:
    """Which rows have no value."""
    if isinstance(column, Text):
        return np.array([value in MISSING for value in column.values], bool)[column.rows]
    return np.isnan(column) if column.dtype.kind == "f" else np.zeros(len(column), bool)


def distinct(column: Cells) -> int:
    """The number of different values, without gaps."""
    if isinstance(column, Text):
        return sum(value not in MISSING for value in column.values)
    if column.dtype == np.uint8:
        return int(np.count_nonzero(np.bincount(column)))
    ordered = np.sort(column[~gaps(column)])
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(ordered))


def has_fractions(column: Cells) -> bool:
    return (
        not isinstance(column, Text) and column.dtype.kind == "f" and bool((np.floor(column) < column).any())
    )


def spell(value: object) -> str:
    """A label or level as text. A number has one spelling, so 3, 3.0, "3" and "03" are all "3"."""
    text = (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()
    if not NUMBER.fullmatch(text):
        return unicodedata.normalize("NFC", storable(text))  # macOS spells accents in folder names apart
    digits = f"{Decimal(text):f}"
    digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
    return "0" if digits == "-0" else digits


def storable(text: str) -> str:
    """A file's name may hold bytes that are no UTF-8, and that no table can store. They become escapes."""
    return text.encode(errors="backslashreplace").decode()


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value.strip()
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return "" if text in ("None", "nan", "<NA>", "NaT") else text.strip()
