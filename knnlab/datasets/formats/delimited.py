"""CSV and TSV, as programs and spreadsheets save them. Arrow parses them; untidy ones are tidied first."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from knnlab.core import limits, parallel
from knnlab.datasets import numerals, roles
from knnlab.datasets.cells import MISSING, Text, text_of
from knnlab.datasets.contents import Request, Table
from knnlab.datasets.formats import arrow, bad_rows, decoding, layout, trimming
from knnlab.datasets.formats.layout import Layout, Row
from knnlab.datasets.refusals import check_fits

_HEAD_ROWS = 50
_BLOCK_BYTES = 1 << 23
_PIXEL_COLUMNS = 64  # from here on, parsing straight to bytes saves much time and memory
_BYTES = frozenset(map(str, range(256)))
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def read(path: Path, request: Request) -> Table:
    import pyarrow as pa

    content, what, table = decoding.decoded(path), path.name, None
    separator = layout.separator(list(islice(_lines(content), _HEAD_ROWS)), lone=not request.labelled)
    head = list(islice(layout.rows(_lines(content), separator), _HEAD_ROWS))
    quoted = '"' in content
    if separator != " " and not (quoted and f'{separator} "' in content):  # Arrow takes neither
        form = _layout(head, what, request)
        start = sum(map(len, islice(_lines(content), form.skip)))
        with suppress(pa.ArrowInvalid):
            table = _table(content[start:].encode(), separator, head, form, what, request)
    if quoted and (table is None or _has_line_breaks(table)):
        bad_rows.check_quotes(list(_lines(content)), separator, what)
    if table is None:
        table = from_rows(layout.rows(_lines(content), separator), what, request)
    if separator in ", ":
        return table
    return replace(table, usual_mark=None, grouped=_may_be_grouped(head, separator))


def from_rows(rows: Iterator[Row], what: str, request: Request) -> Table:
    """The slow way, which evens the rows out."""
    head = list(islice(rows, _HEAD_ROWS))
    form, file = _layout(head, what, request), io.StringIO()
    used = (at + 1 for _, cells in head for at, cell in enumerate(cells[: form.width]) if cell)
    body = (row for row in chain(head, rows) if row[0] > form.skip)
    csv.writer(file).writerows(bad_rows.evened(body, max(used, default=0), form.width, what))
    return _table(file.getvalue().encode(), ",", head, form, what, request)


def _lines(content: str) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(content))


def _layout(head: list[Row], what: str, request: Request) -> Layout:
    form = layout.find(head, what) if head else Layout(0)
    known = request.like.columns or () if request.like else ()
    if form.width == 1 and len(known) == 1 and roles.find(known[0], head[0][1]) is not None:
        return Layout(1, head[0][1][:1], skip=head[0][0])
    return form


def _table(body: bytes, separator: str, head: list[Row], form: Layout, what: str, request: Request) -> Table:
    import pyarrow as pa

    if not body or body.isspace() or not form.width:
        return Table([], [])
    limits.at_most(form.width - 2, limits.MAX_VALUES_PER_SAMPLE, f"columns in {what}", "Keep fewer.")
    check_fits(what, 10 * body.count(b"\n") * form.width)
    parse, parsed = partial(_parse, body, separator, form.width), None
    first = list(zip(*(cells for line, cells in head if line > form.skip and len(cells) == form.width)))
    pixels = {at: pa.uint8() for at, cells in enumerate(first) if _BYTES.issuperset(cells)}
    if len(pixels) >= _PIXEL_COLUMNS:
        with suppress(pa.ArrowInvalid):  # a later value is no byte
            parsed = parse(pixels)
    if parsed is None:
        parsed, pixels = parse({}), {}
    columns = parallel.each(arrow.cells_of, parsed.columns)
    if form.titles:
        request.notes.append(f"The text above the table in {what} was skipped.")
    kept, rows = trimming.inside(columns, form.header, what, request)
    names = [form.header[at] for at in kept] if form.header else list(map(str, range(len(kept))))
    place = dict(zip(names, kept))

    def as_typed(some: list[str]) -> list[Text]:
        if all(place[name] in pixels for name in some):  # spares a table of pixels a second pass
            return [text_of(columns[place[name]])[rows] for name in some]
        again = parse({place[name]: pa.string() for name in some}, only=True)
        return [arrow.text_of(column)[rows] for column in again.columns]

    return Table(names, [columns[at][rows] for at in kept], as_typed=as_typed)


def _has_line_breaks(table: Table) -> bool:
    texts = ("".join(column.values) for column in table.columns if isinstance(column, Text))
    return any("\n" in text or "\r" in text for text in texts)


def _may_be_grouped(head: list[Row], separator: str) -> bool:
    """Where decimal commas are usual, 1.200 is twelve hundred. Beside tabs, a 15 in its column hints so."""
    columns = list(zip(*(cells for _, cells in head if len(cells) == len(head[-1][1]))))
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
