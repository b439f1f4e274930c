"""Uploads, kept as files that a child process can read and a run's command can name."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from knnlab.core import paths
from knnlab.store import access, backlog, faults, folders, read_only
from knnlab.store.connection import Connection
from knnlab.store.records import Run

_DIGITS = 12
#: Only the end of a path counts, since the store may have been moved after the run.
_IN_PATH = re.compile(rf"uploads[/\\]({folders.HEX}{{{_DIGITS}}})[/\\]")


def keep(name: str, content: bytes | memoryview) -> Path:
    """The upload as a file. It goes with the last run on it, or after a day if it got none."""
    read_only.refuse()
    folder = _folder() / hashlib.sha256(content).hexdigest()[:_DIGITS]
    file = folder / Path(name).name
    with faults.explained():
        folder.mkdir(parents=True, exist_ok=True)
        folder.touch()
        if file.is_file() and file.stat().st_size == len(content):
            return file
        with suppress(faults.Busy), access.reading() as db:
            drop_unused(db)
        with folders.drafted() as draft:
            (draft / file.name).write_bytes(content)
            (draft / file.name).replace(file)
    return file


def drop_unused(db: Connection, deleted: Sequence[Run] = ()) -> None:
    """Remove the uploads that no run uses: those of the `deleted` runs, and those that never got one."""
    # Runs from before `sources` was stored name their upload in their command alone.
    users = db.execute("SELECT DISTINCT command, sources FROM runs").fetchall()
    used = _named_by([*users, *((row.get("command"), row.get("sources")) for row in backlog.described())])
    released = _named_by((run.command, run.sources) for run in deleted)
    for folder in folders.named(_folder(), _DIGITS):
        is_due = folder.name in released or folders.is_abandoned(folder)
        if is_due and folder.name not in used and _is_upload(folder):
            folders.discard(folder)


def _named_by(runs: Iterable[tuple[str | None, list[str] | None]]) -> set[str]:
    texts = (text for command, sources in runs for text in (command or "", *(sources or ())))
    return {name for text in texts for name in _IN_PATH.findall(text)}


def _is_upload(folder: Path) -> bool:
    """KNNLAB_HOME may be a folder of the user's own. An upload's content hashes to its folder's name."""

    def matches(file: Path) -> bool:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest().startswith(folder.name)

    return all(file.is_file() and matches(file) for file in folder.iterdir())


def _folder() -> Path:
    return paths.home() / "uploads"
