"""Rows of unequal length and quotes that are not closed, found line by line."""

import csv
from collections.abc import Iterable, Iterator

from knnlab.core.errors import KnnlabError
from knnlab.datasets.formats import trimming
from knnlab.datasets.formats.layout import Row
from knnlab.datasets.refusals import listing


def evened(rows: Iterable[Row], least: int, width: int, what: str) -> Iterator[list[str]]:
    """Rows of one width. Doubled separators are forgiven, and so are remarks below the table."""
    short = None
    for line, cells in rows:
        filled = [cell for cell in cells if cell]
        if len(cells) != width and cells[0].startswith("# "):
            continue
        if len(cells) > width and any(cells[width:]) and len(filled) == width:
            cells = filled
        fits = len(cells) >= least and not any(cells[width:])
        short = short or (None if fits else (line, cells))
        if short and not (len(filled) == 1 and trimming.is_remark(filled[0])):
            line, cells = short
            raise KnnlabError(
                f"{what} has a row of {len(cells)} values among rows of {width}, at line {line}, starting "
                f"{listing([','.join(cells)])}. Complete or remove it."
            )
        yield (cells + [""] * width)[:width]


def check_quotes(lines: list[str], separator: str, what: str) -> None:
    """A quote that is never closed would swallow the rows after it."""
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for cells in reader:
        if reader.line_num > start + 1 and _swallows(lines[start : reader.line_num], separator, len(cells)):
            raise KnnlabError(
                f"{what} has a quote at line {start + 1} that is not closed in its cell. Close or remove it."
            )
        start = reader.line_num


def _swallows(lines: list[str], separator: str, width: int) -> bool:
    """Whether a row of several lines ends badly, or has whole rows inside it."""
    try:
        next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return len(lines) > 3 and width > 1 and all(line.count(separator) == width - 1 for line in lines[1:-1])
