"""Tables as CSV, Parquet and JSON."""

from __future__ import annotations

import csv
import io
import json
import math
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, BinaryIO

from knnlab import store
from knnlab.core.errors import KnnlabError

if TYPE_CHECKING:
    import pyarrow as pa

    from knnlab.store.user_sql import Result

_BATCH_ROWS = 16_384  # 100,000 rows of long labels ran out of memory under `ulimit -v 1500000`
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def csv_text(header: Sequence[str], lines: Iterable[Sequence]) -> str:
    """CSV in which no spreadsheet finds a formula."""
    return "".join(_csv_lines(header, lines))


def _csv_lines(header: Sequence[str], lines: Iterable[Sequence]) -> Iterator[str]:
    # The writer quotes only the line breaks in its own line ending, so it is given both kinds.
    writer = csv.writer(SimpleNamespace(write=lambda text: text[:-2] + "\n"), lineterminator="\r\n")
    for line in chain([header], lines):
        yield writer.writerow(map(_inert, line))


def _inert(value: Any) -> Any:
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + value if risky and not _NUMBER.fullmatch(value) else value


def _write_csv(batches: pa.RecordBatchReader, file: BinaryIO) -> None:
    rows = (row for batch in batches for row in zip(*(column.to_pylist() for column in batch.columns)))
    file.writelines(line.encode() for line in _csv_lines(batches.schema.names, rows))


def _write_parquet(batches: pa.RecordBatchReader, file: BinaryIO) -> None:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetWriter(file, batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


_WRITERS = {".csv": _write_csv, ".parquet": _write_parquet}


def to_csv(table: pa.Table) -> bytes:
    return _in_memory(table, ".csv")


def to_parquet(table: pa.Table) -> bytes:
    return _in_memory(table, ".parquet")


def _in_memory(table: pa.Table, suffix: str) -> bytes:
    buffer = io.BytesIO()
    _WRITERS[suffix](table.to_reader(_BATCH_ROWS), buffer)
    return buffer.getvalue()


def write_query(query: str, path: Path) -> None:
    """Stream a query's result to a file, which appears whole or not at all. It may be larger than memory."""
    import pyarrow.parquet  # noqa: F401 (before the query takes what memory there is)

    write = _WRITERS[suffix_of(path, _WRITERS)]
    # Beside the output, since the system's temporary folder may itself be in memory.
    with tempfile.TemporaryDirectory(prefix=".knnlab-", dir=path.resolve().parent) as folder:
        draft = Path(folder) / "result"

        def stream(result: Result) -> None:
            with draft.open("wb") as file, result.to_arrow_reader(_BATCH_ROWS) as batches:
                write(batches, file)

        store.export(query, stream, spill=Path(folder) / "spill")
        draft.replace(path.resolve())


def to_json(value: Any) -> str:
    """Strict JSON, in which infinity and NaN are null."""
    return json.dumps(_plain(value), default=str)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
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
