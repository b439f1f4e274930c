"""The runs that wait in the spool. One that cannot be stored never holds up the others, or a reader."""

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from knnlab.core import paths, progress
from knnlab.core.errors import KnnlabError
from knnlab.store import connection, faults, folders, space

#: An attempt leaves a mark before it starts, since a lack of memory may kill the process. After
#: the first few, the pause before the next one doubles.
_FREE_ATTEMPTS = 3
_FIRST_PAUSE = 30.0


def folder() -> Path:
    return paths.home() / "spool"


def waiting(uid: str = folders.HEX * 32) -> list[Path]:
    """Oldest first."""
    return sorted(folder().glob(f"*-{uid}"))


def described() -> Iterator[dict[str, Any]]:
    """Each waiting run's row of `runs`."""
    for run in waiting():
        with suppress(FileNotFoundError, ValueError):
            yield json.loads((run / "run.json").read_text(encoding="utf-8"))


def take_in(patience: float | None, own: str | None = None) -> None:
    """Store the runs that are due. Raises Busy, or what kept out the run whose uid is `own`."""
    with ExitStack() as turn:
        db = None
        for run in filter(_is_due, waiting()):
            try:
                db = db or turn.enter_context(connection.connect(write=True, patience=patience))
                with faults.explained():
                    _attempt(db, run)
            except Exception as error:
                turn.close()  # a failed write makes its connection useless
                db = None
                stops_all = isinstance(error, KnnlabError) and not isinstance(error, faults.Shortage)
                if stops_all or (own and run.name.endswith(own)):
                    raise
                progress.say(f"A finished run is still waiting, in {run}. {faults.first_line(error)}")


def retry_soon() -> None:
    """Forget the failed attempts, now that there may be room."""
    for run in waiting():
        for mark in _marks(run):
            mark.unlink(missing_ok=True)


def _marks(run: Path) -> list[Path]:
    try:
        return sorted(run.glob("tried-*"))
    except FileNotFoundError:  # another process has just stored it
        return []


def _is_due(run: Path) -> bool:
    marks = _marks(run)
    if len(marks) < _FREE_ATTEMPTS:
        return True
    since = time.time() - int(marks[-1].name.removeprefix("tried-")) / 1e9
    return abs(since) > _FIRST_PAUSE * 2 ** (len(marks) - _FREE_ATTEMPTS)


def _attempt(db: connection.Connection, run: Path) -> None:
    if not run.exists():
        return
    (run / f"tried-{time.time_ns()}").touch()
    from knnlab.store import spool

    space.reserve()
    try:
        spool.ingest(db, run)
    except spool.Unreadable as error:
        aside = run.rename(run.with_name(run.name.replace("-", "_")))
        progress.say(f"A run that was waiting for the store is damaged ({error}). It is now in {aside}.")
    else:
        folders.remove(run)
