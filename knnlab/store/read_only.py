"""Reading a store that cannot be written, such as a backup or a teacher's copy."""

import functools
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from knnlab.core import paths
from knnlab.core.errors import KnnlabError
from knnlab.store import backlog, connection, faults, migrations


def applies() -> bool:
    needed = (paths.home(), connection.path(), connection.lock_path())
    return os.path.exists(needed[1]) and any(  # noqa: PTH110 (Path.exists raises in a closed folder)
        each.exists() and not os.access(each, os.W_OK) for each in needed
    )


def refuse() -> None:
    if applies():
        raise KnnlabError(
            f"The store in {paths.home()} is read-only. Make it writable, or set KNNLAB_HOME to another folder."
        )


@contextmanager
def connect() -> Iterator[connection.Connection]:
    """The turnstile cannot be taken, but DuckDB's own lock still keeps readers and writers apart."""
    with faults.explained():
        file, waiting = connection.path(), tuple(backlog.waiting())
        with connection.open_file(file, write=False, until=time.monotonic() + connection.READ_PATIENCE) as db:
            if migrations.is_current(db) and not waiting:
                yield db
                return
        copy = Path(_updated_copy(file, file.stat().st_mtime_ns, waiting).name) / file.name
        with connection.open_file(copy, write=False, until=0) as db:
            yield db


@functools.lru_cache(maxsize=1)
def _updated_copy(file: Path, changed: int, waiting: tuple[Path, ...]) -> tempfile.TemporaryDirectory:
    """A folder with the file migrated, and the waiting runs in it. It lasts while it is cached."""
    from knnlab.store import spool

    folder = tempfile.TemporaryDirectory(prefix="knnlab-")
    for part in (file, file.with_suffix(".duckdb.wal")):
        if part.exists():
            shutil.copyfile(part, Path(folder.name) / part.name)
    with connection.open_file(Path(folder.name) / file.name, write=True, until=0) as db:
        migrations.migrate(db, migrations.stored_format(db))
        for run in waiting:
            with suppress(spool.Unreadable):
                spool.ingest(db, run)
    return folder
