"""Finding and naming stored runs."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from knnlab.core import limits
from knnlab.core.errors import KnnlabError
from knnlab.store.access import columns, reading, writing
from knnlab.store.connection import Connection
from knnlab.store.records import Run

if TYPE_CHECKING:
    import numpy as np

    from knnlab.datasets.dataset import Dataset

RunRef = Run | int | str


def runs(where: str = "true", *parameters: Any) -> list[Run]:
    """The stored runs, oldest first."""
    with reading() as db:
        return select(db, where, *parameters)


def select(db: Connection, where: str, *parameters: Any) -> list[Run]:
    names = ", ".join(Run.__dataclass_fields__)
    return [
        Run(*row)
        for row in db.execute(
            f"SELECT {names} FROM runs WHERE {where} ORDER BY run_id", parameters
        ).fetchall()
    ]


def find(*refs: RunRef) -> list[Run]:
    """The runs with these ids or names."""
    with reading() as db:
        return [find_one(db, ref) for ref in refs]


def find_one(db: Connection, ref: RunRef) -> Run:
    text = str(ref.run_id if isinstance(ref, Run) else ref)
    found = select(db, "run_id = try_cast(? AS INTEGER)" if text.isdecimal() else "name = ?", text)
    if not found:
        raise KnnlabError(f"There is no run {text!r}. `knnlab runs` lists them.")
    if len(found) > 1:
        ids = ", ".join(str(run.run_id) for run in found)
        raise KnnlabError(f"Several runs are named {text!r}. Give one of their ids: {ids}.")
    return found[0]


def training_ids(run: Run) -> np.ndarray:
    """The rows of the training split that the run trained on, ascending."""
    query = "SELECT sample_id FROM training WHERE run_id = ? ORDER BY sample_id"
    return columns(query, run.run_id)["sample_id"]


def dataset(run: Run) -> Dataset:
    """The store's copy of a run's data."""
    from knnlab.store import snapshots

    stored = snapshots.load(run.data_id)
    return replace(stored, builtin=run.builtin, label_column=run.label_column, id_column=run.id_column)


def check_name(name: str) -> str:
    """A name that cannot be taken for an id."""
    name = str(name).strip()
    if not name or name.isdecimal() or not name.isprintable() or len(name) > limits.MAX_NAME:
        raise KnnlabError(
            f"{name[:40]!r} cannot name a run. Give one line of 1 to {limits.MAX_NAME} characters, not all digits."
        )
    return name


def rename(ref: RunRef, name: str) -> None:
    name = check_name(name)
    with writing() as db:
        db.execute("UPDATE runs SET name = ? WHERE run_id = ?", [name, find_one(db, ref).run_id])
        db.checkpoint()
