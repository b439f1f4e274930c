"""CSV and TSV, as programs and spreadsheets save them. Arrow parses them; untidy ones are tidied first."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from knnlab.core import limits, parallel
from knnlab.core.errors import KnnlabError
from knnlab.datasets import numerals, roles
from knnlab.datasets.cells import MISSING, Text
from knnlab.datasets.contents import Request, Table
from knnlab.datasets.formats import arrow, layout, margins, text
from knnlab.datasets.formats.layout import Layout, Row
from knnlab.datasets.refusals import check_fits, listing

HEAD_ROWS = 50

_BLOCK_BYTES = 1 << 23
_PIXEL_COLUMNS = 64  # from here on, parsing straight to bytes saves much time and memory
_BYTES = frozenset(map(str, range(256)))
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


class _Untidy(Exception):
    """Arrow cannot be trusted with the text as it is."""


def read(path: Path, request: Request) -> Table:
    content, what = text.decoded(path), path.name
    lines = list(islice(_lines(content), HEAD_ROWS))
    separator = layout.separator(lines, lone=not request.labelled)
    head = list(islice(layout.rows(_lines(content), separator), HEAD_ROWS))
    mark = "." if separator in ", " else None
    if separator != " " and not ('"' in content and f'{separator} "' in content):
        with suppress(_Untidy):
            form = _layout(head, what, request)
            start = sum(map(len, islice(_lines(content), form.skip)))
            return _table(content[start:].encode(), separator, head, form, mark, what, request, tidy=False)
    _check_quotes(content, separator, what)
    return from_rows(layout.rows(_lines(content), separator), mark, what, request)


def from_rows(rows: Iterable[Row], mark: str | None, what: str, request: Request) -> Table:
    """`mark` is the decimal mark where 1,200 could be read both ways, if one is likely."""
    rows = iter(rows)
    head = list(islice(rows, HEAD_ROWS))
    form = _layout(head, what, request)
    least = max(
        (at + 1 for _, cells in head for at, cell in enumerate(cells[: form.width]) if cell), default=0
    )
    file = io.StringIO()
    body = (row for some in (head, rows) for row in some if row[0] > form.skip)
    csv.writer(file).writerows(_evened(body, least, form.width, what))
    return _table(file.getvalue().encode(), ",", head, form, mark, what, request, tidy=True)


def _lines(content: str) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(content))


def _layout(head: list[Row], what: str, request: Request) -> Layout:
    form = layout.find(head, what) if head else Layout(0)
    known = request.like.columns or () if request.like else ()
    if form.width == 1 and len(known) == 1 and roles.find(known[0], head[0][1]) is not None:
        return Layout(1, head[0][1][:1], skip=head[0][0])
    return form


def _evened(rows: Iterable[Row], least: int, width: int, what: str) -> Iterator[list[str]]:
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
        if short and not (len(filled) == 1 and margins.is_remark(filled[0])):
            line, cells = short
            raise KnnlabError(
                f"{what} has a row of {len(cells)} values among rows of {width}, at line {line}, starting "
                f"{listing([','.join(cells)])}. Complete or remove it."
            )
        yield (cells + [""] * width)[:width]


def _check_quotes(content: str, separator: str, what: str) -> None:
    """A quote that is never closed would swallow the rows after it."""
    if '"' not in content:
        return
    lines = list(_lines(content))
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for cells in reader:
        spanned = lines[start : reader.line_num]
        if len(spanned) > 1:
            swallowed = len(spanned) > 3 and {line.count(separator) for line in spanned[1:-1]} == {
                len(cells) - 1
            } != {0}
            try:
                next(csv.reader(spanned, delimiter=separator, skipinitialspace=True, strict=True))
            except csv.Error:
                swallowed = True
            if swallowed:
                raise KnnlabError(
                    f"{what} has a quote at line {start + 1} that is not closed in its cell. Close or remove it."
                )
        start = reader.line_num


def _table(
    body: bytes,
    separator: str,
    head: list[Row],
    form: Layout,
    mark: str | None,
    what: str,
    request: Request,
    *,
    tidy: bool,
) -> Table:
    import pyarrow as pa

    first = list(zip(*(cells for line, cells in head if line > form.skip and len(cells) == form.width)))
    if not body or body.isspace() or not form.width:
        return Table([], [])
    limits.at_most(form.width - 2, limits.MAX_VALUES_PER_SAMPLE, f"columns in {what}", "Keep fewer.")
    check_fits(what, 10 * body.count(b"\n") * form.width)
    small = [at for at, cells in enumerate(first) if _BYTES.issuperset(cells)]
    parsed = None
    if len(small) >= _PIXEL_COLUMNS:
        with suppress(pa.ArrowInvalid):  # a later value is no byte
            parsed = _parse(body, separator, form.width, dict.fromkeys(small, pa.uint8()))
    if parsed is None:
        with suppress(*() if tidy else (pa.ArrowInvalid,)):
            parsed = _parse(body, separator, form.width, {})
    columns = [] if parsed is None else parallel.each(arrow.cells_of, parsed.columns)
    texts = (value for column in columns if isinstance(column, Text) for value in column.values)
    if not tidy and (
        parsed is None or (b'"' in body and any("\n" in value or "\r" in value for value in texts))
    ):
        raise _Untidy
    if form.titles:
        request.notes.append(f"The text above the table in {what} was skipped.")
    kept, rows = margins.inside(columns, form.header, what, request)
    names = [form.header[at] for at in kept] if form.header else list(map(str, range(len(kept))))
    place = dict(zip(names, kept))

    def as_typed(some: list[str]) -> list[Text]:
        again = _parse(body, separator, form.width, {place[name]: pa.string() for name in some}, only=True)
        return [arrow.text_of(column)[rows] for column in again.columns]

    return Table(
        names,
        [columns[at] if isinstance(rows, slice) else columns[at][rows] for at in kept],
        as_typed=as_typed,
        usual_mark=mark,
        grouped=mark is None and _may_be_grouped(first, separator),
    )


def _may_be_grouped(columns: Sequence[Sequence[str]], separator: str) -> bool:
    """Where decimal commas are usual, 1.200 is twelve hundred. Beside tabs, a 15 in its column hints so."""
    dotted = [[cell for cell in column if "." in cell and numerals.is_number(cell)] for column in columns]
    if not all(re.fullmatch(numerals.MAYBE_THOUSANDS, cell) for cells in dotted for cell in cells):
        return False
    return any(
        cells and (separator == ";" or any(map(str.isdecimal, column)))
        for cells, column in zip(dotted, columns)
    )


def _parse(body: bytes, separator: str, width: int, types: dict[int, Any], only: bool = False) -> Any:
    """`types` are those of some columns, and `only` leaves out the rest."""
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    named = {str(at): kind for at, kind in types.items()}
    return arrow_csv.read_csv(
        pa.BufferReader(body),
        arrow_csv.ReadOptions(
            column_names=list(map(str, range(width))), block_size=max(_BLOCK_BYTES, 64 * width)
        ),
        arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in body),
        arrow_csv.ConvertOptions(
            column_types=named,
            include_columns=list(named) if only else None,
            null_values=MISSING,
            true_values=[],
            false_values=[],
        ),
    )
