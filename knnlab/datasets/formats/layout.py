"""Find the separator, any title and the header in the first lines of a CSV file."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from knnlab.core.errors import KnnlabError
from knnlab.datasets.cells import MISSING, NUMBER
from knnlab.datasets.label_column import is_label_name
from knnlab.datasets.numerals import MAYBE_THOUSANDS, is_number, unclear_mark

_BYTES = frozenset(map(str, range(256)))
_CODE = re.compile(r"0\d+|\d+[eE]\d+")
_Row = tuple[int, list[str]]  # a line number from 1, and its cells


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    titles: int  #: lines of text above the table
    header: list[str] | None
    skip: int  #: lines before the first row of data
    byte_columns: tuple[int, ...] = ()  #: those that start with whole numbers in 0..255
    code_columns: tuple[int, ...] = ()  #: those that start with values such as 01 or 1e3


def find(lines: list[str], what: str) -> Layout:
    separator, rows, width = _split(lines, what)
    if width == 1:
        return Layout("\t", 1, 0, None, 0)  # only the caller can tell a lone column's header from a value
    filled = _usual([len(_trimmed(cells)) for _, cells in rows])
    titles = 0
    while titles < len(rows) - 1 and _is_title(rows[titles][1], rows[titles + 1][1], filled):
        titles += 1
    (line, first), below = rows[titles], [cells for _, cells in rows[titles + 1 :]]
    _check_points(below, separator, what)
    columns = list(enumerate(zip(*(cells for cells in below if len(cells) == width))))
    codes = tuple(position for position, cells in columns if any(map(_CODE.fullmatch, {*cells})))
    small = tuple(position for position, cells in columns if _BYTES.issuperset(cells))
    if _is_header(first, below):
        header = [first[0].removeprefix("#").strip() or first[0], *first[1:]]
        if len(_trimmed(header)) > width or len(header) < filled:
            raise KnnlabError(
                f"The header of {what} (line {line}) has {len(header)} names, but its rows have {width} "
                "values. Give each column one name, and do not use the separator as the decimal mark."
            )
        return Layout(separator, width, titles, (header + [""] * width)[:width], line, small, codes)
    _check_first_row(first, below, what)
    return Layout(separator, width, titles, None, rows[titles - 1][0] if titles else 0, small, codes)


def _check_points(rows: list[list[str]], separator: str, what: str) -> None:
    """Where decimal commas are usual, 1.200 is twelve hundred. Beside tabs, a 15 in its column hints so."""
    dotted = [cell for cells in rows for cell in cells if "." in cell and is_number(cell)]
    if dotted and all(re.fullmatch(MAYBE_THOUSANDS, cell) for cell in dotted):
        mixed = any(dotted[0] in column and any(map(str.isdecimal, column)) for column in zip(*rows))
        if separator == ";" or (separator == "\t" and mixed):
            raise unclear_mark(what, dotted[0])


def _split(lines: list[str], what: str) -> tuple[str, list[_Row], int]:
    """The separator, the rows and their width. The first separator that sets numbers apart wins."""
    splits = []
    for separator in "\t;|, ":  # commas come after the separators beside which they are decimal marks
        rows = _rows(lines, separator)
        if not rows:
            raise KnnlabError(f"{what} has no rows of data. Give a table with one row for each sample.")
        width = _usual([len(cells) for _, cells in rows])
        cells = next(cells for _, cells in reversed(rows) if len(cells) == width)
        # Text holds spaces too, so they separate only numbers.
        if width > 1 and (separator != " " or (width > 2 and all(map(is_number, _trimmed(cells)[1:-1])))):
            if any(map(is_number, cells)):
                return separator, rows, width
            if separator != " ":
                splits.append((separator, rows, width))
    return splits[0] if splits else ("\t", rows, 1)


def _check_first_row(first: list[str], below: list[list[str]], what: str) -> None:
    """Rising numbers and a word that never recurs may be a header, as that of a table of spectra is."""
    numbers = [float(cell) for cell in (cell.replace(",", ".") for cell in first) if NUMBER.fullmatch(cell)]
    if len(numbers) < 3 or numbers != sorted(set(numbers)):
        return
    for cell, *column in zip(first, *below):
        if _is_text(cell) and cell not in column and len(set(column)) < len(column):
            raise KnnlabError(
                f"The first row of {what} may be a header or a sample. If it is a header, rename {cell!r} to "
                "'label'; if not, add one."
            )


def _rows(lines: list[str], separator: str) -> list[_Row]:
    reader = csv.reader(lines, delimiter=separator)
    rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    return [row for row in rows if any(row[1])]


def _usual(counts: list[int]) -> int:
    """The commonest count; on a draw the later one, since titles come first."""
    return Counter(reversed(counts)).most_common(1)[0][0]


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(position + 1 for position, cell in enumerate(cells) if cell)]


def _is_text(cell: str) -> bool:
    return (
        cell not in MISSING
        and not is_number(cell)
        and cell.lower().lstrip("+-") not in ("inf", "true", "false")
    )


def _is_title(cells: list[str], below: list[str], filled: int) -> bool:
    """A short line of text. One of several cells right above the data is a faulty header or row instead."""
    cells = _trimmed(cells)
    above_text = _is_text(below[0]) and not any(map(is_number, below))
    short = len(cells) < filled or (cells[0].startswith("#") and above_text)
    return (
        short
        and _is_text(cells[0])
        and (
            len(cells) == 1
            or cells[0].startswith("#")
            or _is_header(below, [])
            or len(_trimmed(below)) < filled
        )
    )


def _is_header(cells: list[str], below: list[list[str]]) -> bool:
    numbers = [cell for cell in cells if is_number(cell)]
    if not numbers or any(map(is_label_name, cells)):
        return True
    if (len(numbers) >= 3 or cells == ["", "0"]) and numbers == [
        str(number) for number in range(len(numbers))
    ]:
        return True  # as pandas writes columns that have no names
    over_numbers = [
        _is_text(cell) and all(map(is_number, column)) for cell, *column in zip(cells, *below) if column
    ]
    # Among numbers, only the label's name at either end makes a header; elsewhere, text is a slip.
    return any(over_numbers if 2 * len(numbers) < len(cells) else over_numbers[:1] + over_numbers[-1:])
