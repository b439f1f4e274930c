"""Room on the disk: a reserve that lets a delete work when it is full, and giving deleted rows' space back."""

import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path

from knnlab.core import paths
from knnlab.store import connection, faults, migrations
from knnlab.store.connection import Connection

BIG_TABLES = ("predictions", "neighbors")
_RESERVE = 2 * 2**20
_SIZE = "FROM pragma_database_size() WHERE database_name = current_database()"


def _reserve_path() -> Path:
    return paths.home() / "results.reserve"


def reserve() -> None:
    """Set aside what a delete needs, or as much of it as there is. A delete rewrites the file's index of blocks."""
    wanted = _RESERVE + connection.path().stat().st_size // 200
    with suppress(OSError), _reserve_path().open("ab") as file:
        file.write(os.urandom(max(wanted - file.tell(), 0)))  # some file systems give zeros no room


@contextmanager
def released() -> Iterator[None]:
    _reserve_path().unlink(missing_ok=True)
    connection.clear_drafts()
    try:
        yield
    finally:
        reserve()


def give_back(db: Connection) -> None:
    """Shrink the file. This may close the connection.

    A fresh copy takes time in proportion to what stays, so it waits until a quarter of the file is dead.
    Where the disk has no room for one, space matters more than time, and the file is shrunk in place.
    """
    db.execute(connection.FRUGAL)
    [(name, live_bytes)] = db.execute(f"SELECT database_name, used_blocks * block_size {_SIZE}").fetchall()
    live = " + ".join(f"(SELECT count(*) FROM {table})" for table in BIG_TABLES)
    is_due = db.execute(f"FROM store_info WHERE 3 * deleted_rows >= {live}").fetchall()
    # If this fails the runs are gone all the same, and later ones reuse their blocks.
    with suppress(faults.Shortage), faults.explained():
        if shutil.disk_usage(paths.home()).free < live_bytes + _RESERVE:
            _close_gaps(db)
            # A small file is mostly part-filled blocks, so its copy may yet fit.
            is_due = live_bytes < 8 * _RESERVE
        if is_due:
            with connection.drafted(db):
                db.execute(f'COPY FROM DATABASE "{name}" TO draft')
                db.execute("UPDATE draft.store_info SET deleted_rows = 0")


def _close_gaps(db: Connection) -> None:
    """DuckDB writes to its first free blocks, and cuts off those at the end. So rewrite what lies last."""
    db.execute("RESET max_vacuum_tasks")
    smallest, idle = math.inf, 0
    while idle < 2:
        [(total, free)] = db.execute(f"SELECT total_blocks, free_blocks {_SIZE}").fetchall()
        smallest, idle = (total, 0) if total < smallest else (smallest, idle + 1)
        for table in (*migrations.RUN_TABLES, "files"):
            _rewrite(db, table, first_block=total - free // 2)  # so the gaps before it can hold it all


def _rewrite(db: Connection, table: str, first_block: int) -> None:
    """Delete and insert again, in one transaction, the groups of rows that reach this block."""
    groups = db.execute(f"""
        SELECT sum(count) FILTER (column_path = '[0]') AS size, max(block_id) AS last
        FROM pragma_storage_info('{table}') GROUP BY row_group_id ORDER BY row_group_id
    """).fetchall()
    ends = accumulate(size for size, _ in groups)
    late = [
        f"rowid BETWEEN {end - size} AND {end - 1}"
        for end, (size, last) in zip(ends, groups)
        if last >= first_block
    ]
    if not late:
        return
    rows = f"FROM {table} WHERE {' OR '.join(late)}"
    db.begin()
    if table == "runs":  # its key allows no twins
        db.execute(f"CREATE OR REPLACE TEMP TABLE moved AS {rows}")
        db.execute(f"DELETE {rows}; INSERT INTO runs FROM moved")
    else:
        db.execute(f"INSERT INTO {table} {rows}; DELETE {rows}")
    db.commit()
    db.checkpoint()
