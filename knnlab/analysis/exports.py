"""Tables as CSV, Parquet and JSON."""

from __future__ import annotations

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from knnlab.core.errors import KnnlabError

if TYPE_CHECKING:
    import pyarrow as pa

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def rows(table: pa.Table) -> Iterator[tuple]:
    for batch in table.to_batches(10_000):
        yield from zip(*(column.to_pylist() for column in batch.columns))


def csv_text(header: Sequence[str], lines: Iterable[Sequence]) -> str:
    """CSV in which no spreadsheet finds a formula."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, line) for line in lines)
    return text.getvalue()


def _inert(value: Any) -> Any:
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + value if risky and not _NUMBER.fullmatch(value) else value


def to_csv(table: pa.Table) -> bytes:
    return csv_text(table.column_names, rows(table)).encode()


def to_parquet(table: pa.Table) -> bytes:
    import pyarrow.parquet

    buffer = io.BytesIO()
    pyarrow.parquet.write_table(table, buffer)
    return buffer.getvalue()


def to_json(value: Any) -> str:
    """Strict JSON, in which infinity and NaN are null."""
    return json.dumps(_plain(value), default=str)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value


def suffix_of(path: Path, allowed: Iterable[str]) -> str:
    """Check an output's name before the work that it will hold."""
    if path.suffix.lower() not in allowed:
        raise KnnlabError(
            f"Cannot tell the format of {path}. End its name with one of: {', '.join(allowed)}."
        )
    if not path.parent.is_dir():
        raise KnnlabError(f"Cannot write {path}: there is no folder {path.parent}. Make it first.")
    return path.suffix.lower()
