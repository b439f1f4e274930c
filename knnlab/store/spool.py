"""Finished runs wait on disk until one transaction takes each in, so no busy store or kill loses one."""

import json
import math
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import duckdb
import numpy as np

from knnlab.core import parallel, paths
from knnlab.core.version import __version__
from knnlab.datasets.cells import storable
from knnlab.datasets.dataset import Dataset
from knnlab.store import connection, faults, folders, rows, snapshots, upgrade
from knnlab.store.records import Outcome

#: How these tables' rows are made from a spooled run's arrays. `$labels` turns codes into text.
_ROWS = {
    "predictions": "* REPLACE ($labels[true_label + 1] AS true_label, $labels[predicted_label + 1] AS predicted_label)",
    "neighbors": "* REPLACE ($labels[neighbor_label + 1] AS neighbor_label)",
}
_BLOCK_ROWS = 122_880  # one of DuckDB's row groups
_DAMAGE = (
    *(ValueError, LookupError, TypeError, EOFError, BadZipFile, FileNotFoundError),
    *(duckdb.DataError, duckdb.ProgrammingError, duckdb.IntegrityError),
)


class Unreadable(Exception):
    """A spooled run that no later attempt could store either."""


def put(outcome: Outcome, data: Dataset) -> str:
    """Spool a run, keep its data, and return its uid."""
    row, tables = rows.of(outcome, data)
    row = {name: _storable(value) for name, value in row.items()}
    row |= {"uid": uuid.uuid4().hex, "version": __version__, "created_at": f"{datetime.now(UTC):%F %T.%f}"}
    with faults.explained(), folders.drafted() as draft, ExitStack() as turn:
        (draft / "run.json").write_text(json.dumps(row), encoding="utf-8")
        for table, columns in tables.items():
            np.savez(draft / table, **columns)  # type: ignore[arg-type]
        snapshots.keep(data, row["data_id"])
        with suppress(faults.Busy):  # its holder may be stopped, and the run must be kept all the same
            turn.enter_context(connection.turnstile(connection.BRIEF))
        folders.publish(draft, paths.home() / "spool" / f"{time.time_ns()}-{row['uid']}")
        snapshots.keep(data, row["data_id"])  # again, in case a delete has just dropped it
    return row["uid"]


def _storable(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_storable(item) for item in value]
    return storable(value) if isinstance(value, str) else value


def ingest(db: connection.Connection, folder: Path) -> None:
    """Take in a spooled run, unless the store has it already."""
    db.execute(connection.FRUGAL)
    db.begin()
    try:
        row = json.loads((folder / "run.json").read_text(encoding="utf-8"))
        if not db.execute("FROM runs WHERE uid = ?", [row["uid"]]).fetchall():
            _insert(db, folder, row)
            if "score" not in row:  # it was spooled in format 1
                upgrade.fill(db)
    except _DAMAGE as error:
        db.rollback()
        raise Unreadable(faults.first_line(error)) from None
    db.commit()
    db.checkpoint()  # so that a copy of the file alone is complete


def _insert(db: connection.Connection, folder: Path, row: dict) -> None:
    data = snapshots.load(row["data_id"])
    [(run_id,)] = db.execute(
        "UPDATE store_info SET last_run_id = last_run_id + 1 RETURNING last_run_id"
    ).fetchall()
    if not db.execute("FROM runs WHERE data_id = ? LIMIT 1", [row["data_id"]]).fetchall():
        for split, first, names in _file_names(data):
            db.execute(
                "INSERT INTO files SELECT ?, ?, ? + generate_subscripts(names, 1) - 1, unnest(names) "
                "FROM (SELECT ?::JSON::VARCHAR[] AS names)",
                [row["data_id"], split, first, names],
            )
    db.execute(
        f"INSERT INTO runs (run_id, {', '.join(row)}) VALUES (?{', ?' * len(row)})", [run_id, *row.values()]
    )
    for file in folder.glob("*.npz"):
        selected = _ROWS.get(file.stem, "*")
        labels = {"labels": list(data.classes)} if "$labels" in selected else {}
        for columns in _blocks(file):
            db.register("spooled", columns)
            db.execute(
                f"INSERT INTO {file.stem} BY NAME SELECT {run_id} AS run_id, {selected} FROM spooled", labels
            )
            db.unregister("spooled")


def _blocks(file: Path) -> Iterator[dict[str, np.ndarray]]:
    """A table's columns, some rows at a time. np.load would read them whole.

    A column may have several axes, as a broadcast one has, which took no memory to write.
    """
    with ZipFile(file) as archive:
        streams = {name.removesuffix(".npy"): archive.open(name) for name in archive.namelist()}
        types = {}
        for name, stream in streams.items():
            np.lib.format.read_magic(stream)
            shape, by_column, types[name] = np.lib.format.read_array_header_1_0(stream)
            assert not by_column
            count = math.prod(shape)
        for start in range(0, count, _BLOCK_ROWS):
            size = min(_BLOCK_ROWS, count - start)
            yield {
                name: np.frombuffer(streams[name].read(size * kind.itemsize), kind, size)
                for name, kind in types.items()
            }


def _file_names(data: Dataset) -> Iterator[tuple[str, int, str]]:
    for name, split in data.splits.items():
        if split.names is not None:
            for block in parallel.blocks(len(split.names), 100_000):
                yield name, block.start, json.dumps(split.names[block].tolist())
