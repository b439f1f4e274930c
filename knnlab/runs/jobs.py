"""Runs, tuning and studies in the background, each in a child process that waits for the earlier ones.

A job is one file of JSON lines, each of which updates its fields. Files outlive a page, and
appending to them needs neither a lock nor the store.
"""

import hashlib
import json
import os
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from knnlab import store
from knnlab.core import children, paths
from knnlab.store import read_only

_KEPT = 3  # finished jobs that stay listed when another starts
INTERRUPTED = "The job was interrupted. Runs that had finished are kept."
_FIRST_DATA, _FALLBACK = "mnist", "digits"


@dataclass
class Job:
    file: Path
    title: str
    options: dict[str, Any]  #: the keywords of `knnlab.run` or `knnlab.tune`; for a study, those of the data
    study: str | None
    fallback: str | None  #: the data to use if the built-in set cannot be had
    pid: int
    born: float  #: tells the process from a later one with its pid
    tune: bool = False
    state: str = "queued"  #: then running; then done, failed, interrupted or cancelled
    stopping: bool = False  #: asked to end early, and keep what it has
    task: str = ""
    fraction: float = 0.0
    warning: str = ""  #: why it fell back
    files: str = ""  #: a stamp of the built-in set's folder when it fell back
    error: str = ""
    said: list[str] = field(default_factory=list)
    run_ids: list[int] = field(default_factory=list)

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def kind(self) -> str:
        return self.study or ("tune" if self.tune else "run")


def submit(
    title: str,
    options: dict[str, Any],
    study: str | None = None,
    *,
    fallback: str | None = None,
    tune: bool = False,
) -> None:
    for old in [job for job in listed() if not job.active][:-_KEPT]:
        dismiss(old)
    file = _writable_folder() / f"{time.time_ns()}.jsonl"
    child = children.start("knnlab.runs.worker", str(file), stdin=subprocess.PIPE)
    process = {"pid": child.pid, "born": psutil.Process(child.pid).create_time()}
    update(file, title=title, options=options, study=study, fallback=fallback, tune=tune, **process)
    threading.Thread(target=child.communicate, daemon=True).start()  # lets it start, and reaps it


def again(job: Job) -> None:
    dismiss(job)
    submit(job.title, job.options, job.study, fallback=job.fallback, tune=job.tune)


def first_launch(study: str, resume: bool = True) -> None:
    """Start a study on MNIST, once in the life of a store, unless it already has runs.

    It starts again if it fell back and MNIST's folder has changed since; with `resume`, if it was interrupted.
    """
    if read_only.applies():
        return
    for job in [job for job in listed() if job.fallback and not job.active][-1:]:
        mended = job.warning and job.files != stamp(paths.data() / _FIRST_DATA)
        if mended or (resume and job.state == "interrupted"):
            again(job)
    if not store.columns("SELECT last_run_id FROM store_info")["last_run_id"][0]:
        with suppress(FileExistsError):
            (_writable_folder() / "launched").touch(exist_ok=False)
            submit(f"The {study} study", {"data": _FIRST_DATA}, study, fallback=_FALLBACK)


def stamp(path: Path) -> str:
    """Changes when a file does, or any file under a folder."""
    digest = hashlib.sha256()
    for file in [str(path), *(f"{top}/{name}" for top, _, names in os.walk(path) for name in sorted(names))]:
        with suppress(OSError):
            about = os.stat(file)  # noqa: PTH116 (three times as quick as a Path, on a folder of images)
            digest.update(repr((file, about.st_size, about.st_mtime_ns)).encode())
    return digest.hexdigest()


def listed() -> list[Job]:
    """The jobs that have not been dismissed, oldest first."""
    return [job for file in sorted(_folder().glob("[0-9]" * 19 + ".jsonl")) if (job := _current(file))]


def cancel(job: Job) -> None:
    """A kill is safe: the store takes a run whole or not at all. Tuning is asked first, to keep its trials."""
    if job.tune and job.state == "running" and not job.stopping:
        update(job.file, stopping=True)
    elif process := _process(job):
        with suppress(psutil.NoSuchProcess):
            process.kill()
        update(job.file, state="cancelled")


def dismiss(job: Job) -> None:
    job.file.unlink(missing_ok=True)


def _folder() -> Path:
    return paths.home() / "jobs"


def _writable_folder() -> Path:
    read_only.refuse()
    _folder().mkdir(parents=True, exist_ok=True)
    return _folder()


def update(file: Path, **fields: Any) -> None:
    with file.open("a", encoding="utf-8") as lines:
        lines.write(f"\n{json.dumps(fields)}")


def read(file: Path) -> Job | None:
    fields: dict[str, Any] = {}
    with suppress(FileNotFoundError):
        for line in file.read_text(encoding="utf-8").splitlines():
            with suppress(ValueError):  # a line that is half written
                for name, value in json.loads(line).items():
                    fields[name] = fields.get(name, []) + value if isinstance(value, list) else value
    return Job(file, **fields) if "pid" in fields else None


def _current(file: Path) -> Job | None:
    job = read(file)
    if job and job.active and not _process(job):
        job = read(file)  # it may have finished between the two looks
        if job and job.active:
            job.state, job.error = "interrupted", INTERRUPTED
    return job


def _process(job: Job) -> psutil.Process | None:
    with suppress(psutil.Error):
        process = psutil.Process(job.pid)
        if abs(process.create_time() - job.born) < 5 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None
