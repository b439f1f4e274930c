"""Runs and studies in the background, each in a child process that waits for the earlier ones.

A job is one file of JSON lines, each of which updates its fields. Files outlive a page, and
appending to them needs neither a lock nor the store.
"""

import json
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from knnlab import store
from knnlab.core import children, paths, progress
from knnlab.core.errors import KnnlabError

_PAUSE = 0.2  # seconds between looks at the queue, and between reports of progress
_KEPT = 3  # finished jobs that stay listed when another starts
_VANISHED = "The job was interrupted, or ran out of memory. Runs that had finished are kept."


@dataclass
class Job:
    file: Path
    title: str
    options: dict[str, Any]  #: the keywords of `knnlab.run`; for a study, those that name the data
    study: str | None
    fallback: str | None  #: the data to use if the built-in set cannot be had
    pid: int
    born: float  #: tells the process from a later one with its pid
    state: str = "queued"  #: then running; then done, failed or cancelled
    task: str = ""
    fraction: float = 0.0
    warning: str = ""
    error: str = ""
    said: list[str] = field(default_factory=list)
    run_ids: list[int] = field(default_factory=list)

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")


def submit(
    title: str, options: dict[str, Any], study: str | None = None, fallback: str | None = None
) -> None:
    for old in [job for job in listed() if not job.active][:-_KEPT]:
        dismiss(old)
    file = _folder() / f"{time.time_ns()}.jsonl"
    child = children.start("knnlab.runs.jobs", str(file), stdin=subprocess.PIPE)
    process = {"pid": child.pid, "born": psutil.Process(child.pid).create_time()}
    _append(file, title=title, options=options, study=study, fallback=fallback, **process)
    threading.Thread(target=child.communicate, daemon=True).start()  # lets it start, and reaps it


def first_launch(study: str) -> None:
    """Start a study on MNIST, once in the life of a store, unless it already has runs."""
    if not store.columns("SELECT last_run_id FROM store_info")["last_run_id"][0]:
        with suppress(FileExistsError):
            (_folder() / "launched").touch(exist_ok=False)
            submit(f"The {study} study", {"data": "mnist"}, study, fallback="digits")


def listed() -> list[Job]:
    """The jobs that have not been dismissed, oldest first."""
    return [job for file in sorted(_folder().glob("[0-9]" * 19 + ".jsonl")) if (job := _current(file))]


def cancel(job: Job) -> None:
    """A kill is safe: the store takes a run whole or not at all."""
    if process := _process(job):
        with suppress(psutil.NoSuchProcess):
            process.kill()
        _append(job.file, state="cancelled")


def dismiss(job: Job) -> None:
    job.file.unlink(missing_ok=True)


def _folder() -> Path:
    folder = paths.home() / "jobs"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _append(file: Path, **update: Any) -> None:
    with file.open("a", encoding="utf-8") as lines:
        lines.write(f"\n{json.dumps(update)}")


def _read(file: Path) -> Job | None:
    fields: dict[str, Any] = {}
    with suppress(FileNotFoundError):
        for line in file.read_text(encoding="utf-8").splitlines():
            with suppress(ValueError):  # a line that is half written
                for name, value in json.loads(line).items():
                    fields[name] = fields.get(name, []) + value if isinstance(value, list) else value
    return Job(file, **fields) if "pid" in fields else None


def _current(file: Path) -> Job | None:
    job = _read(file)
    if job and job.active and not _process(job):
        job = _read(file)  # it may have finished between the two looks
        if job and job.active:
            job.state, job.error = "failed", _VANISHED
    return job


def _process(job: Job) -> psutil.Process | None:
    with suppress(psutil.Error):
        process = psutil.Process(job.pid)
        if abs(process.create_time() - job.born) < 5 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


class _Reporter:
    """Writes the engine's messages and progress to the job's file."""

    def __init__(self, file: Path) -> None:
        self.file, self.due = file, 0.0

    def say(self, text: str) -> None:
        _append(self.file, said=[text], task="", fraction=0.0)

    def advance(self, title: str, fraction: float) -> None:
        if time.monotonic() > self.due:
            self.due = time.monotonic() + _PAUSE
            _append(self.file, task=title, fraction=fraction)


def _work(job: Job) -> None:
    from knnlab import datasets
    from knnlab.runs import settings, studies
    from knnlab.runs.experiment import Experiment

    if not job.study:
        source, sweep = settings.parse(**job.options)
        for run in Experiment(source).sweep(sweep):
            _append(job.file, run_ids=[run.run_id])
        return
    try:
        result = studies.run(job.study, settings.Source(**job.options))
    except datasets.Unavailable as error:
        if not job.fallback:
            raise
        _append(job.file, warning=f"{error} Meanwhile, the study uses {job.fallback}.")
        result = studies.run(job.study, settings.Source(job.fallback))
    _append(job.file, run_ids=list(dict.fromkeys(run.run_id for run in result.runs.values())))


def _serve(file: Path) -> None:
    sys.stdin.read()  # ends once the job is written
    if not (job := _read(file)):
        return
    progress.listener = _Reporter(file)
    try:
        while any(other.active and other.file < file for other in listed()):
            time.sleep(_PAUSE)
        _append(file, state="running")
        _work(job)
        _append(file, state="done")
    except (KnnlabError, OSError) as error:
        _append(file, state="failed", error=str(error))
    except (KeyboardInterrupt, MemoryError):
        _append(file, state="failed", error=_VANISHED)
    except Exception as error:
        traceback.print_exc()
        _append(file, state="failed", error=f"A fault in knnlab: {error}. The terminal has the details.")


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
