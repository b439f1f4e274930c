"""Format 2's columns for runs that were stored in format 1. What those runs already hold stays as it is."""

import functools
import json
import os
import shlex
from dataclasses import replace
from typing import Any

import numpy as np

from knnlab.core import progress
from knnlab.core.errors import KnnlabError
from knnlab.store import recorded, snapshots, summary
from knnlab.store.connection import Connection
from knnlab.store.records import Run

#: Format 1 left out options at their defaults. These are those defaults, whatever today's are.
#: The key "" is the value that is written without a key.
_DEFAULTS = {
    "gradient": {"power": "1", "zoom": "1"},
    "normalize": {"": "2"},
    "deskew": {"order": "1"},
    "sliding": {"": "1"},
    "tangent": {"shortlist": "50", "sigma": "0.75", "penalty": "0.01"},
    "idm": {"shortlist": "50", "warp": "2", "context": "1", "cell": "0", "hubs": "0"},
    "distance": {"": "1"},
}
_BUILTIN = ("mnist", "fashion-mnist", "kmnist", "digits")
_KEPT = ("n", "correct", "accuracy", "std_error", "ci_low", "ci_high")


def fill(db: Connection) -> None:
    """Complete every run that has no score yet, within the caller's transaction."""
    query = f"SELECT {', '.join(Run.__dataclass_fields__)} FROM runs WHERE score IS NULL ORDER BY run_id"
    runs = [Run(*row) for row in db.execute(query).fetchall()]
    if not runs:
        return
    labels_of = functools.lru_cache(maxsize=4)(_labels)
    made = "SELECT eval_id, arg_min(command, run_id), min(run_id) FROM runs WHERE k IS NOT NULL GROUP BY 1"
    models = {eval_id: (command, run_id) for eval_id, command, run_id in db.execute(made).fetchall()}
    run_rows, accuracy_rows, score_rows = [], [], []
    with progress.task("Upgrading the store", len(runs)) as advance:
        for run in runs:
            # Imported predictions take their data from the first run that they could have been like.
            command, trained_as = (run.command, run.run_id) if run.k else models.get(run.eval_id, ("", 0))
            row, accuracy, scores = _summary(db, run, trained_as, labels_of(run.data_id))
            row = {name: value for name, value in row.items() if name not in _KEPT}
            run_rows.append({"run_id": run.run_id} | row | _origin(command) | _pipeline(run))
            accuracy_rows += _rows(
                run, {name: values for name, values in accuracy.items() if name not in _KEPT}
            )
            score_rows += _rows(run, scores)
            advance(1)
    _update(db, "runs", run_rows, keys=("run_id",))
    _update(db, "accuracy", accuracy_rows, keys=("run_id", "k"))
    db.execute(f"INSERT INTO scores BY NAME {_given(db, 'scores')}", [json.dumps(score_rows)])


def _labels(data_id: str) -> tuple[tuple[str, ...], np.ndarray] | None:
    """The classes and the training split's labels, unless the samples' folder is gone."""
    try:
        data = snapshots.load(data_id)
    except KnnlabError:
        return None
    return data.classes, data.train.y


def _summary(
    db: Connection, run: Run, trained_as: int, labels: tuple[tuple[str, ...], np.ndarray] | None
) -> tuple[dict[str, Any], summary.Columns, summary.Columns]:
    outcome, true, hashes, _ = recorded.read(db, replace(run, score="accuracy"))
    seen = recorded.labels(db, run)
    classes = labels[0] if labels else tuple(seen.values())
    place = {label: code for code, label in enumerate(classes)}
    codes = np.array([place[seen[key]] for key in hashes.tolist()])
    outcome, true = replace(outcome, predicted=codes[outcome.predicted]), codes[true]
    trained = None if run.evaluation == "test" else true
    if labels:
        ids = db.execute(f"SELECT sample_id FROM training WHERE run_id = {trained_as}").fetchnumpy()[
            "sample_id"
        ]
        trained = summary.training_labels(
            replace(outcome, train_ids=np.asarray(ids) if len(ids) else None), labels[1]
        )
    return summary.of(outcome, true, classes, trained)


def _origin(command: str) -> dict[str, Any]:
    """Where the data came from, which format 1 kept only in the command."""
    try:
        words = (
            shlex.split(command)
            if os.name != "nt"
            else [w.strip('"') for w in shlex.split(command, posix=False)]
        )
    except ValueError:  # a Python call, or another system's quotes
        words = []
    if words[:2] != ["knnlab", "run"]:
        return {"builtin": False, "sources": []}
    sources = [words[2], words[4]] if words[3:4] == ["--test"] else [words[2]]
    return {
        "builtin": len(sources) == 1 and sources[0] in _BUILTIN,
        "sources": [source for source in sources if source not in _BUILTIN],
    }


def _pipeline(run: Run) -> dict[str, Any]:
    if run.features is None or run.metric is None or run.weights is None:
        return {}
    resolved = {
        "features": ",".join(map(_written_out, run.features.split(","))),
        "metric": _written_out(run.metric),
        "weights": _written_out(run.weights),
    }
    return {"equidistant": "first", "balance": False, "resolved": json.dumps(resolved)}


def _written_out(choice: str) -> str:
    name, *parts = choice.split(":")
    options = _DEFAULTS.get(name, {}) | {
        key: value for key, _, value in (part.rpartition("=") for part in parts)
    }
    keyless = [options.pop("")] if "" in options else []
    return ":".join([name, *keyless, *(f"{key}={value}" for key, value in options.items())])


def _rows(run: Run, columns: summary.Columns) -> list[dict[str, Any]]:
    rows = zip(*(values.tolist() for values in columns.values()))
    return [{"run_id": run.run_id, "k": None} | dict(zip(columns, row)) for row in rows]


def _given(db: Connection, table: str) -> str:
    """SQL for rows of this table that are passed as JSON, many times faster than one by one."""
    types = {name: kind for name, kind, *_ in db.execute(f"DESCRIBE {table}").fetchall()}
    return f"SELECT unnest(from_json(?, '{json.dumps([types])}'), max_depth := 2)"


def _update(db: Connection, table: str, rows: list[dict[str, Any]], keys: tuple[str, ...]) -> None:
    changes = ", ".join(f"{name} = given.{name}" for name in set().union(*rows) - set(keys))
    match = " AND ".join(f"{table}.{key} IS NOT DISTINCT FROM given.{key}" for key in keys)
    db.execute(
        f"UPDATE {table} SET {changes} FROM ({_given(db, table)}) given WHERE {match}", [json.dumps(rows)]
    )
