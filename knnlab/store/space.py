"""Room on the disk: a reserve that lets a delete work when it is full, and giving deleted rows' space back."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from knnlab.core import paths
from knnlab.store import connection
from knnlab.store.connection import Connection

BIG_TABLES = ("predictions", "neighbors")
_RESERVE = 2 * 2**20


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
    """Rewriting takes time in proportion to what stays, so it waits until a quarter of the file is dead."""
    live = " + ".join(f"(SELECT count(*) FROM {table})" for table in BIG_TABLES)
    if db.execute(f"FROM store_info WHERE 3 * deleted_rows >= {live}").fetchall():
        [(name,)] = db.execute("SELECT current_database()").fetchall()
        with connection.drafted(db):
            db.execute(f'COPY FROM DATABASE "{name}" TO draft; UPDATE draft.store_info SET deleted_rows = 0')
