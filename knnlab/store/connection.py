"""Taking turns on results.duckdb: the only code that opens DuckDB.

Across processes only readers can share the file, so every connection is short. A file lock is the
turnstile: a reader holds it just to connect, and a writer throughout, so readers cannot starve it.
"""

import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb
from filelock import FileLock

from knnlab.core import paths, progress
from knnlab.core.errors import KnnlabError

Connection = duckdb.DuckDBPyConnection

_MIGRATIONS = sorted((paths.BUNDLE / "sql" / "migrations").glob("*.sql"))
FORMAT = len(_MIGRATIONS)
_STORAGE = "STORAGE_VERSION 'v1.4.0'"  # so that older DuckDB clients can open the file
_TURN_SECONDS = 1.0


class Busy(KnnlabError):
    """Another program holds the store."""


def path() -> Path:
    return paths.home() / "results.duckdb"


def scratch() -> Connection:
    """A database in memory."""
    return duckdb.connect()


@contextmanager
def turnstile() -> Iterator[None]:
    with explained():
        paths.home().mkdir(parents=True, exist_ok=True)
        with FileLock(paths.home() / "results.lock").acquire(poll_interval=0.005):
            yield


@contextmanager
def connect(*, write: bool, patience: float) -> Iterator[Connection]:
    """Open the store, creating or migrating it first. Raises Busy after about `patience` seconds."""
    start, said = time.monotonic(), False
    with explained(), ExitStack() as turn:
        while True:
            turn.enter_context(turnstile())
            try:
                connection = _open(write, until=time.monotonic() + min(patience, _TURN_SECONDS))
                break
            except Busy as busy:
                turn.close()
                if time.monotonic() - start >= patience:
                    raise
                if write and not said:
                    said = True
                    progress.say(f"Waiting. {busy}")
                time.sleep(0.2)  # the readers' turn
        if not write:
            turn.close()
        with connection:
            yield connection


def _open(write: bool, until: float) -> Connection:
    if not path().exists():
        _create()
    # Reading first leaves a newer or damaged store untouched.
    with ExitStack() as unless_kept:
        connection = unless_kept.enter_context(_wait_for(read_only=True, until=until))
        stored = _format(connection)
        if stored == FORMAT and not write:
            unless_kept.pop_all()
            return connection
    if stored < FORMAT:
        with _wait_for(read_only=False, until=until) as connection:
            migrate(connection, stored)
    return _wait_for(read_only=not write, until=until)


def _wait_for(read_only: bool, until: float) -> Connection:
    while True:
        try:
            return duckdb.connect(path(), read_only=read_only)
        except duckdb.Error as error:
            holder = _holder(error)
            if not holder:
                raise _damaged(error) from None
            if time.monotonic() > until:
                raise Busy(f"{path()} is held by {holder}. Close it there.") from None
            time.sleep(0.01)


def _holder(error: duckdb.Error) -> str | None:
    if named := re.search(r"(?:lock is held in|already open in)\s+(.*?\(PID \d+\))", str(error), re.DOTALL):
        return named[1]
    if isinstance(error, duckdb.ConnectionException | duckdb.ResourceInUseException):
        return "another DuckDB connection in this program"
    return "another program" if re.search("set lock|another process", str(error)) else None


def _format(connection: Connection) -> int:
    try:
        [(stored,)] = connection.execute("SELECT format FROM store_info").fetchall()
    except (duckdb.Error, ValueError) as error:
        raise _damaged(error) from None
    if stored > FORMAT:
        raise KnnlabError(
            f"{path()} has format {stored}, from a newer knnlab; this one reads up to {FORMAT}. "
            "Upgrade knnlab, or set KNNLAB_HOME to another folder."
        )
    return stored


def _damaged(error: Exception) -> KnnlabError:
    return KnnlabError(
        f"{path()} cannot be read as a knnlab store, and was left as it is ({_first_line(error)}). "
        "Restore a backup, move the file away, or set KNNLAB_HOME to another folder."
    )


def _create() -> None:
    with scratch() as connection:
        draft = _attach_draft(connection)
        connection.execute("USE draft")
        migrate(connection, 0)
    draft.replace(path())


def compact(connection: Connection) -> None:
    """Rewrite the file without its deleted rows. This closes the connection."""
    [(name,)] = connection.execute("SELECT current_database()").fetchall()
    try:
        draft = _attach_draft(connection)
        connection.execute(f'COPY FROM DATABASE "{name}" TO draft')
        connection.execute("UPDATE draft.store_info SET deleted_rows = 0; CHECKPOINT draft; DETACH draft")
        connection.close()
        draft.replace(path())
    finally:
        clear_drafts()


def clear_drafts() -> None:
    for left in paths.home().glob("results.draft.duckdb*"):
        left.unlink()


def _attach_draft(connection: Connection) -> Path:
    """A new file, which takes the store's name only once it is whole."""
    clear_drafts()
    draft = paths.home() / "results.draft.duckdb"
    connection.execute(f"ATTACH {literal(str(draft))} AS draft ({_STORAGE})")
    return draft


def migrate(connection: Connection, stored: int) -> None:
    connection.begin()
    for script in (*_MIGRATIONS[stored:], *sorted((paths.BUNDLE / "sql" / "views").glob("*.sql"))):
        connection.execute(script.read_text(encoding="utf-8"))
    connection.execute("UPDATE store_info SET format = ?", [FORMAT])
    connection.commit()
    connection.checkpoint()


def literal(text: str) -> str:
    """Text as an SQL string, for the few statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


@contextmanager
def explained() -> Iterator[None]:
    """Turn a failure of the disk into a plain message."""
    try:
        yield
    except (OSError, duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        if re.search("checksum|corrupt|not read (enough|all) bytes", str(error), re.IGNORECASE):
            raise _damaged(error) from None
        raise KnnlabError(
            f"Cannot use the store in {paths.home()} ({_first_line(error)}). Earlier runs are safe. "
            "Check that the disk has space and the folder is writable, or set KNNLAB_HOME."
        ) from None
    except duckdb.SerializationException as error:
        raise _damaged(error) from None
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # how DuckDB passes on Ctrl-C
            raise KeyboardInterrupt from None
        raise


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
