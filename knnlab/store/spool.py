"""Finished runs wait on disk until one transaction takes each in, so no busy store or kill loses one."""

import json
import time
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from knnlab.core import parallel, progress
from knnlab.core.version import __version__
from knnlab.datasets.dataset import Dataset
from knnlab.datasets.labels import storable
from knnlab.store import connection, folders, rows, snapshots
from knnlab.store.records import Outcome

#: How each table's rows are made from a spooled run's arrays. `$labels` turns codes into text.
_ROWS = {
    "predictions": "* REPLACE ($labels[true_label + 1] AS true_label, $labels[predicted_label + 1] AS predicted_label)",
    "neighbors": "* REPLACE ($labels[neighbor_label + 1] AS neighbor_label)",
    "accuracy": "*",
    "training": "*",
    "evaluated": "*",
    "trials": "*",
}


def put(outcome: Outcome, data: Dataset, spool: Path) -> str:
    """Spool a run, keep its data, and return its uid."""
    row, tables = rows.of(outcome, data)
    row = {name: storable(value) if isinstance(value, str) else value for name, value in row.items()}
    row |= {"uid": uuid.uuid4().hex, "version": __version__, "created_at": f"{datetime.now(UTC):%F %T.%f}"}
    with connection.explained(), folders.drafted() as draft:
        (draft / "run.json").write_text(json.dumps(row), encoding="utf-8")
        for table, columns in tables.items():
            np.savez(draft / table, allow_pickle=False, **columns)
        snapshots.keep(data, row["data_id"])
        with connection.turnstile():
            snapshots.keep(data, row["data_id"])  # again, in case a delete has just dropped it
            folders.publish(draft, spool / f"{time.time_ns()}-{row['uid']}")
    return row["uid"]


def ingest(db: connection.Connection, waiting: list[Path]) -> None:
    for folder in waiting:
        db.begin()
        try:
            row = json.loads((folder / "run.json").read_text(encoding="utf-8"))
            if not db.execute("FROM runs WHERE uid = ?", [row["uid"]]).fetchall():
                _insert(db, folder, row)
        except (ValueError, EOFError, BadZipFile, FileNotFoundError) as error:  # it must not block the others
            db.rollback()
            aside = folder.with_name(folder.name.replace("-", "_"))
            folder.rename(aside)
            progress.say(f"A run that was waiting for the store is damaged ({error}). It is now in {aside}.")
            continue
        db.commit()
        db.checkpoint()  # so that a copy of the file alone is complete
        folders.remove(folder)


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
        with np.load(file) as columns:
            db.register("spooled", dict(columns))
        selected = _ROWS[file.stem]
        labels = {"labels": list(data.classes)} if "$labels" in selected else {}
        db.execute(
            f"INSERT INTO {file.stem} BY NAME SELECT {run_id} AS run_id, {selected} FROM spooled", labels
        )
        db.unregister("spooled")


def _file_names(data: Dataset) -> Iterator[tuple[str, int, str]]:
    for name, split in data.splits.items():
        if split.names is not None:
            for block in parallel.blocks(len(split.names), 100_000):
                yield name, block.start, json.dumps(split.names[block].tolist())
