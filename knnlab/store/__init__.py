"""The results store. NumPy is imported only to write, so that listing and querying start at once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from knnlab.core import limits, paths
from knnlab.core.errors import KnnlabError
from knnlab.store import connection, folders
from knnlab.store.connection import Busy, Connection
from knnlab.store.records import Outcome, Run

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import pyarrow as pa

    from knnlab.datasets.dataset import Dataset

RunRef = Run | int | str

READ_PATIENCE = 3.0
WRITE_PATIENCE = limits.QUERY_SECONDS + 5.0  #: outlasts any query from the SQL page
_BIG_TABLES = ("predictions", "neighbors")

#: Read-only alone would still let a query read and write other files.
_LOCK_DOWN = """
    SET autoinstall_known_extensions = false; SET autoload_known_extensions = false;
    SET python_enable_replacements = false; SET temp_directory = ''; SET enable_external_access = false;
    SET disabled_filesystems = 'LocalFileSystem'; SET lock_configuration = true
"""


@contextmanager
def reading() -> Iterator[Connection]:
    """A read-only connection. Several queries in one are quicker, but keep it short: writers wait."""
    if _waiting():
        with suppress(KnnlabError), _writing(patience=0.2):  # else they wait for a later turn
            pass
    with connection.connect(write=False, patience=READ_PATIENCE) as db:
        yield db


@contextmanager
def _writing(patience: float | None = None) -> Iterator[Connection]:
    with connection.connect(write=True, patience=patience or WRITE_PATIENCE) as db:
        if waiting := _waiting():
            from knnlab.store import spool

            spool.ingest(db, waiting)
        yield db


def check() -> None:
    """Refuse a newer or damaged store before the work, not after it. A busy one can be waited for."""
    with suppress(Busy), connection.connect(write=False, patience=0):
        pass


def _spool() -> Path:
    return paths.home() / "spool"


def _waiting() -> list[Path]:
    return sorted(_spool().glob(f"*-{folders.HEX * 32}"))


def frame(query: str, *parameters: Any) -> pd.DataFrame:
    """Run one of knnlab's own queries. Users' text goes in as `parameters`."""
    with reading() as db:
        return db.execute(query, parameters).df()


def columns(query: str, *parameters: Any) -> dict[str, np.ndarray]:
    """As `frame`, without importing pandas."""
    with reading() as db:
        return db.execute(query, parameters).fetchnumpy()  # type: ignore[return-value]


@contextmanager
def user_query(query: str) -> Iterator[duckdb.DuckDBPyRelation]:
    """The result of a user's query, which cannot change the store. In a process of its own, it reads no file."""
    with reading() as db:
        try:
            # Settings are shared with any connection of the program's own, which must stay as it is.
            state = "SELECT current_setting('lock_configuration'), count = 1 FROM duckdb_connection_count()"
            [(locked, alone)] = db.execute(state).fetchall()
            if alone and not locked:
                db.execute(_LOCK_DOWN)
            allowed = ("SELECT", "EXPLAIN", "MULTI") if alone or locked else ("SELECT",)  # a PIVOT is MULTI
            statements = db.extract_statements(query)
            if len(statements) != 1:
                raise KnnlabError("Give one SQL statement, such as: select * from runs")
            if statements[0].type.name not in allowed:
                raise KnnlabError("SQL here cannot change the store or write files. Give a SELECT query.")
            result = db.sql(query)
            yield (
                result if len(set(result.columns)) == len(result.columns) else result.project("*")
            )  # renames twins
        except duckdb.Error as error:
            raise KnnlabError(" ".join(str(error).partition("\n\nLINE")[0].split())) from None


def sql(query: str) -> pd.DataFrame:
    """Query the store. It cannot be changed this way."""
    with user_query(query) as result:
        return result.df()


def sql_table(query: str) -> pa.Table:
    with user_query(query) as result:
        return result.to_arrow_table()


def runs(where: str = "true", *parameters: Any) -> list[Run]:
    """The stored runs, oldest first."""
    with reading() as db:
        return _runs(db, where, *parameters)


def _runs(db: Connection, where: str, *parameters: Any) -> list[Run]:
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
        return [_find(db, ref) for ref in refs]


def _find(db: Connection, ref: RunRef) -> Run:
    text = str(ref.run_id if isinstance(ref, Run) else ref)
    found = _runs(db, "run_id = try_cast(? AS INTEGER)" if text.isdecimal() else "name = ?", text)
    if not found:
        raise KnnlabError(f"There is no run {text!r}. `knnlab runs` lists them.")
    if len(found) > 1:
        ids = ", ".join(str(run.run_id) for run in found)
        raise KnnlabError(f"Several runs are named {text!r}. Give one of their ids: {ids}.")
    return found[0]


def dataset(run: Run) -> Dataset:
    """The store's copy of a run's data."""
    from knnlab.store import snapshots

    stored = snapshots.load(run.data_id)
    return replace(stored, builtin=run.builtin, label_column=run.label_column, id_column=run.id_column)


def save(outcome: Outcome, data: Dataset) -> Run:
    """Store a run, whole or not at all."""
    from knnlab.store import spool

    uid = spool.put(outcome, data, _spool())
    try:
        with _writing() as db:
            stored = _runs(db, "uid = ?", uid)
    except KnnlabError as error:
        when = "it is free" if isinstance(error, Busy) else "that is put right"
        raise type(error)(f"{error} The finished run is kept, and will appear once {when}.") from None
    if not stored:
        raise KnnlabError(f"The run could not be stored, since files in {paths.home()} are damaged.")
    return stored[0]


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
    with _writing() as db:
        db.execute("UPDATE runs SET name = ? WHERE run_id = ?", [name, _find(db, ref).run_id])
        db.checkpoint()


def delete(refs: Sequence[RunRef]) -> list[Run]:
    """Delete runs, all or none, and free their space."""
    from knnlab.store import snapshots

    with _writing() as db:
        doomed = [_find(db, ref) for ref in refs]
        ids = ", ".join(str(run.run_id) for run in doomed) or "NULL"
        db.begin()
        for table in ("runs", "accuracy", "training", "evaluated", "trials", *_BIG_TABLES):
            [(count,)] = db.execute(f"DELETE FROM {table} WHERE run_id IN ({ids})").fetchall()
            if table in _BIG_TABLES:
                db.execute("UPDATE store_info SET deleted_rows = deleted_rows + ?", [count])
        db.execute("DELETE FROM files WHERE data_id NOT IN (SELECT data_id FROM runs)")
        db.commit()
        db.checkpoint()
        snapshots.drop_unused({data_id for (data_id,) in db.execute("SELECT data_id FROM runs").fetchall()})
        folders.clear_abandoned()
        # Rewriting takes time in proportion to what stays, so it waits until a quarter of the file is dead.
        live = " + ".join(f"(SELECT count(*) FROM {table})" for table in _BIG_TABLES)
        if db.execute(f"FROM store_info WHERE 3 * deleted_rows >= {live}").fetchall():
            connection.compact(db)
    return doomed
