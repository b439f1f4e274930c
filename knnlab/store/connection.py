"""Taking turns on results.duckdb.

Across processes only readers can share the file, so every connection is short. A file lock is the
turnstile: a reader holds it just to connect, and a writer throughout, so readers cannot starve it.
"""

import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb
import filelock

from knnlab.core import limits, paths, progress
from knnlab.core.errors import KnnlabError
from knnlab.store import faults, migrations
from knnlab.store.faults import Busy

Connection = duckdb.DuckDBPyConnection

PATIENCE = limits.QUERY_SECONDS + 5.0  #: outlasts any query from the SQL page
READ_PATIENCE = 3.0  #: for an outside client, which seldom lets go by itself
BRIEF = 0.2  #: for work that can as well be done later
_TURN_SECONDS = 1.0
_STORAGE = "STORAGE_VERSION 'v1.4.0'"  # so that older DuckDB clients can open the file

#: A commit goes straight into the file: a log would need room on a full disk, and a copy would lack it.
_UNLOGGED = "SET checkpoint_threshold = '0b'; SET auto_checkpoint_skip_wal_threshold = 0"
#: Rows are compressed one group at a time. For 2.5 million with two labels of 186 characters, that takes
#: 80 MB in place of 800, and no more processor time.
FRUGAL = "SET threads = 1; SET write_buffer_row_group_count = 1; SET memory_limit = '100MB'"


def path() -> Path:
    return paths.home() / "results.duckdb"


def lock_path() -> Path:
    return paths.home() / "results.lock"


@contextmanager
def turnstile(patience: float) -> Iterator[None]:
    with faults.explained():
        paths.home().mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(lock_path())
        try:
            turn = lock.acquire(timeout=patience, poll_interval=0.005)
        except filelock.Timeout:
            raise Busy(
                f"{path()} is held by another knnlab process. Let it finish; if it is stopped, as by Ctrl-Z, "
                "resume it or end it."
            ) from None
        with turn:
            yield


@contextmanager
def connect(*, write: bool, patience: float | None = None) -> Iterator[Connection]:
    """Open the store, creating or migrating it first. Raises Busy after about `patience` seconds."""
    for_turn = patience or PATIENCE
    for_file = patience or (PATIENCE if write else READ_PATIENCE)
    start, said = time.monotonic(), False
    with faults.explained(), ExitStack() as turn:
        while True:
            limit = for_turn
            try:
                turn.enter_context(turnstile(min(for_turn, READ_PATIENCE)))
                limit = for_file
                db = _open(write, until=time.monotonic() + min(for_file, _TURN_SECONDS))
                break
            except Busy as busy:
                turn.close()
                if time.monotonic() - start >= limit:
                    raise
                if limit > READ_PATIENCE and not said:
                    said = True
                    progress.say(f"Waiting up to {limit:g} seconds. {busy}")
                time.sleep(0.2)  # the readers' turn
        if not write:
            turn.close()
        with db:
            yield db


def _open(write: bool, until: float) -> Connection:
    if not path().exists():
        with duckdb.connect() as db, drafted(db):
            db.execute("USE draft")
            migrations.migrate(db, 0)
    # Reading first leaves a newer or damaged store untouched.
    with ExitStack() as unless_kept:
        db = unless_kept.enter_context(open_file(path(), write=False, until=until))
        current = migrations.is_current(db)
        if current and not write:
            unless_kept.pop_all()
            return db
    if not current:
        with open_file(path(), write=True, until=until) as db:
            migrations.migrate(db, migrations.stored_format(db))
    return open_file(path(), write=write, until=until)


def open_file(file: Path, *, write: bool, until: float) -> Connection:
    """Connect with no turnstile, trying until that moment of the monotonic clock."""
    while True:
        try:
            db = duckdb.connect(file, read_only=not write)
            return db.execute(_UNLOGGED) if write else db
        except duckdb.Error as error:
            holder = _holder(error)
            if not holder:
                raise _unopened(error) from None
            if time.monotonic() > until:
                raise Busy(f"{file} is held by {holder}. Close it there.") from None
            time.sleep(0.01)


def _holder(error: duckdb.Error) -> str | None:
    if named := re.search(r"(?:lock is held in|already open in)\s+(.*?\(PID \d+\))", str(error), re.DOTALL):
        return named[1]
    if isinstance(error, duckdb.ConnectionException | duckdb.ResourceInUseException):
        return "another DuckDB connection in this program"
    return "another program" if re.search("set lock|another process", str(error)) else None


def _unopened(error: duckdb.Error) -> duckdb.Error | KnnlabError:
    """The system's refusal is no sign of damage."""
    refused = re.search("Cannot open file|No space|quota|Out of Memory", str(error))
    return error if refused else faults.damaged(error)


@contextmanager
def drafted(db: Connection) -> Iterator[None]:
    """Attach a new file as `draft`. Once it is whole, `db` is closed and the draft becomes the store."""
    draft = paths.home() / "results.draft.duckdb"
    quoted = str(draft).replace("'", "''")
    clear_drafts()
    try:
        with db:
            db.execute(f"ATTACH '{quoted}' AS draft ({_STORAGE})")
            yield
            db.execute("CHECKPOINT draft")
        draft.replace(path())
    finally:
        clear_drafts()


def clear_drafts() -> None:
    for left in paths.home().glob("results.draft.duckdb*"):
        if left.is_file():
            left.unlink()
