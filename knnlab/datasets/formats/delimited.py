"""CSV and TSV, as programs and spreadsheets save them."""

import gzip
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from knnlab.core import limits, parallel
from knnlab.core.errors import KnnlabError
from knnlab.datasets.cells import MISSING, Cells, Text, gaps, text_of
from knnlab.datasets.contents import Request, Table
from knnlab.datasets.formats import arrow, layout
from knnlab.datasets.refusals import check_fits, check_unpacked, listing

_HEAD_LINES = 50
_BLOCK_BYTES = 1 << 23
_PIXEL_COLUMNS = 64  # from here on, parsing straight to bytes saves much time and memory
_DECIMAL_COMMA = r"^\s*([+-]?\d*,?\d+([eE][+-]?\d+)?)?\s*$"
_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")


def read(path: Path, request: Request, verbatim: Sequence[str] = ()) -> Table:
    """The column named `verbatim` is left as text."""
    zipped = path.suffix.lower() == ".gz"
    size = _unzipped_size(path) if zipped else path.stat().st_size
    check_fits(path.name, size)
    with gzip.open(path, "rt", encoding="utf-8-sig") if zipped else path.open(encoding="utf-8-sig") as file:
        lines = list(islice(file, _HEAD_LINES))
    if any("\0" in line for line in lines):
        raise KnnlabError(f"{path.name} is not UTF-8 text. Save it as CSV in UTF-8.")
    form = layout.find(lines, path.name)
    body = lines[form.skip :]
    if not any(map(str.strip, body)):
        return Table([], [])
    limits.at_most(form.width - 2, limits.MAX_VALUES_PER_SAMPLE, f"columns in {path.name}", "Keep fewer.")
    rows = size / max(map(len, body))
    check_fits(path.name, 10 * rows * form.width)
    if form.titles:
        request.notes.append(f"The text above the table in {path.name} was skipped.")
    names = form.header or [str(position) for position in range(form.width)]
    block = max(_BLOCK_BYTES, 2 * sum(map(len, lines)))
    text = [position for position, name in enumerate(names) if name in verbatim]
    columns = parallel.each(arrow.cells_of, _parse(path, form, block, zipped, text).columns)

    def as_typed(some: list[str]) -> list[Text]:
        again = read(path, request, some)
        return [text_of(again.columns[again.names.index(name)]) for name in some]

    return replace(
        _tidied(names, columns, form.header is not None, path.name),
        as_typed=as_typed,
        coded=frozenset(names[position] for position in form.code_columns),
        usual_mark="." if form.separator == "," else None,
    )


def _unzipped_size(path: Path) -> int:
    """Counted, since the size that gzip records wraps at 4 GB and can lie."""
    size = 0
    with gzip.open(path) as file:
        while chunk := file.read(_BLOCK_BYTES):
            size += len(chunk)
            check_unpacked(path.name, size, path.stat().st_size)
    return size


def _parse(path: Path, form: layout.Layout, block_size: int, zipped: bool, text: list[int]) -> Any:
    import pyarrow as pa
    from pyarrow import csv

    names, ragged = list(map(str, range(form.width))), []

    def on_ragged(row: Any) -> str:
        if not row.text.strip(form.separator + " \t") or row.text.startswith("# "):
            return "skip"
        ragged.append(row)
        return "error"

    def parse(types: dict[str, Any]) -> Any:
        types |= {names[position]: pa.string() for position in text}
        with pa.input_stream(path, compression="gzip" if zipped else None) as file:
            return csv.read_csv(
                file,
                csv.ReadOptions(skip_rows=form.skip, column_names=names, block_size=block_size),
                csv.ParseOptions(delimiter=form.separator, invalid_row_handler=on_ragged),
                csv.ConvertOptions(column_types=types, null_values=MISSING, true_values=[], false_values=[]),
            )

    if len(form.byte_columns) >= _PIXEL_COLUMNS:
        with suppress(pa.ArrowInvalid):  # a later value is no byte
            return parse({names[position]: pa.uint8() for position in form.byte_columns})
    try:
        return parse({})
    except pa.ArrowInvalid:
        if ragged:
            raise KnnlabError(
                f"{path.name} has a row of {ragged[0].actual_columns} values among rows of {form.width}, "
                f"starting {listing([ragged[0].text])}. Complete or remove it."
            ) from None
        raise


def _tidied(names: list[str], columns: list[Cells], headed: bool, what: str) -> Table:
    """Without the empty rows and columns that spreadsheets leave."""
    blanks = list(map(gaps, columns))
    kept = [i for i, blank in enumerate(blanks) if not blank.all() or (headed and names[i])]
    if not kept:
        return Table([], [])
    empty = reduce(np.logical_and, blanks)
    columns = [columns[i][~empty] if empty.any() else columns[i] for i in kept]
    first = columns[0].array() if isinstance(columns[0], Text) else columns[0]
    if (
        len(kept) > 1
        and len(first) > 1
        and str(first[-1]).strip(" :").lower() in _TOTALS
        and first[-1] not in first[:-1]
    ):
        raise KnnlabError(f"The last row of {what} is a summary ({first[-1]!r}), not a sample. Remove it.")
    return Table([names[i] for i in kept] if headed else names[: len(kept)], columns)
