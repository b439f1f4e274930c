"""Find the separator, any title and the header in the first lines of a table."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from knnlab.core.errors import KnnlabError
from knnlab.datasets.cells import NUMBER
from knnlab.datasets.label_column import is_label_name
from knnlab.datasets.numerals import GAPS, is_number

Row = tuple[int, list[str]]  #: the number of its last line, from 1, and its cells


@dataclass(frozen=True)
class Layout:
    width: int
    header: list[str] | None = None
    titles: int = 0  #: rows of text above the table
    skip: int = 0  #: lines before the first row of data


def rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that are not empty. A space as separator stands for any run of spaces and tabs."""
    csv.field_size_limit(2**31 - 1)
    if separator == " ":
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, cells) for row in reader if any(cells := list(map(str.strip, row))))


def separator(lines: list[str], lone: bool) -> str:
    """The one that sets numbers apart and gives the most rows of one width. `lone` allows a single column."""

    def merit(mark: str) -> tuple[bool, bool, float]:
        found = [cells for _, cells in rows(lines, mark)] or [[]]
        width = _usual(map(len, found))
        even = [cells for cells in found if len(cells) == width]
        numbers = any(is_number(cell) for cells in even[-3:] for cell in cells)
        if mark == " ":  # text holds spaces too, so they must do clearly better
            return numbers and width > 1 + lone, numbers, len(even) / len(found) - 0.2
        return width > 1, numbers, len(even) / len(found)

    # A comma loses a draw, since beside the others it is the decimal mark.
    merits = {mark: merit(mark) for mark in "\t;|, "}
    best = max(merits, key=merits.__getitem__)
    return best if merits[best][0] else "\t"


def find(head: list[Row], what: str) -> Layout:
    width = _usual(len(cells) for _, cells in head)
    if width == 1:
        return Layout(1)  # only the caller can tell a lone column's header from a value
    filled = _usual(len(_trimmed(cells)) for _, cells in head)
    titles = 0
    while titles < len(head) - 1 and _is_title(head[titles][1], head[titles + 1][1], filled):
        titles += 1
    (line, first), below = head[titles], [cells for _, cells in head[titles + 1 :] if len(cells) == width]
    counted = [cells[0] for cells in below[:3]] in (["0", "1", "2"], ["1", "2", "3"])
    if counted and len(first) == width - 1 and _is_header(first, []):
        first = ["", *first]  # R gives its row numbers no name
    if not _is_header(first, below):
        _check_first_row(first, below, what)
        return Layout(width, titles=titles, skip=head[titles - 1][0] if titles else 0)
    header = [first[0].removeprefix("#").strip() or first[0], *first[1:]]
    if len(_trimmed(header)) > width or len(header) < filled:
        raise KnnlabError(
            f"The header of {what} (line {line}) has {len(header)} names, but its rows have {width} "
            "values. Give each column one name, and do not use the separator as the decimal mark."
        )
    return Layout(width, (header + [""] * width)[:width], titles, skip=line)


def _check_first_row(first: list[str], below: list[list[str]], what: str) -> None:
    """Rising numbers and a word that never recurs may be a header, as that of a table of spectra is."""
    numbers = [float(text) for cell in first if NUMBER.fullmatch(text := cell.replace(",", "."))]
    if len(numbers) < 3 or numbers != sorted(set(numbers)):
        return
    for cell, *column in zip(first, *below):
        if _is_text(cell) and cell not in column and len(set(column)) < len(column):
            raise KnnlabError(
                f"The first row of {what} may be a header or a sample. If it is a header, call the column of "
                "classes 'label'; if not, add one."
            )


def _usual(counts: Iterable[int]) -> int:
    """The commonest count; on a draw the later one, since titles come first."""
    return Counter(reversed(list(counts))).most_common(1)[0][0]


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(position + 1 for position, cell in enumerate(cells) if cell)]


def _is_text(cell: str) -> bool:
    return cell.lower() not in GAPS and not is_number(cell)


def _is_title(cells: list[str], below: list[str], filled: int) -> bool:
    """A short line of text. One of several cells right above the data is a faulty header or row instead."""
    given, above_names = [cell for cell in cells if cell], not any(map(is_number, below))
    if not _is_text(given[0]):
        return False
    if given[0].startswith("#") and (len(given) < filled or (above_names and _is_text(below[0]))):
        return given[0] != "#" or above_names
    if len(given) == 1:
        return len(cells) < filled or filled > 2 or (above_names and given[0] == cells[0])
    if above_names and 2 * len(given) <= len([cell for cell in below if cell]):
        return True  # the names of groups of columns
    sample = len(cells) >= filled and 2 * len(given) > filled
    return (
        len(_trimmed(cells)) < filled
        and not sample
        and (_is_header(below, []) or len(_trimmed(below)) < filled)
    )


def _is_header(cells: list[str], below: list[list[str]]) -> bool:
    if any(map(is_label_name, cells)):
        return True
    numbers = [cell for cell in cells if is_number(cell)]
    if (len(numbers) >= 3 or cells == ["", "0"]) and numbers == list(map(str, range(len(numbers)))):
        return True  # as pandas writes columns that have no names
    if any(is_number(cell) for row in below[:3] for cell in row):
        below = [row for row in below if row != cells]  # files that were joined repeat their header
    columns = [(cell, column) for cell, *column in zip(cells, *below)]
    over_numbers = [
        _is_text(cell)
        and cell not in column
        and any(map(is_number, column))
        and not any(map(_is_text, column))
        for cell, column in columns
    ]
    if not numbers:  # in a table of words alone, a sample's values recur
        recurring = sum(bool(cell) and cell in column for cell, column in columns)
        return any(over_numbers) or 2 * recurring < len(cells)
    # Among numbers, only the label's name at either end makes a header; elsewhere, text is a slip.
    return any(over_numbers if 2 * len(numbers) < len(cells) else over_numbers[:1] + over_numbers[-1:])
