"""The child process of a job: it waits its turn, does the work, and reports to the job's file."""

import _thread
import signal
import sys
import threading
import time
import traceback
from pathlib import Path

import knnlab
from knnlab.core import paths, progress
from knnlab.core.errors import KnnlabError
from knnlab.runs import jobs
from knnlab.runs.jobs import Job, update

_PAUSE = 0.2  # seconds between looks at the queue, and between reports of progress
_NO_MEMORY = (
    "The job ran out of memory. Runs that had finished are kept. Use fewer samples, or a lower --max-k."
)


class _Reporter:
    """Writes the engine's messages and progress to the job's file."""

    def __init__(self, file: Path) -> None:
        self.file, self.due = file, 0.0

    def say(self, text: str) -> None:
        update(self.file, said=[text], task="", fraction=0.0)

    def advance(self, title: str, fraction: float) -> None:
        if time.monotonic() > self.due:
            self.due = time.monotonic() + _PAUSE
            update(self.file, task=title, fraction=fraction)


def _run(job: Job) -> None:
    from knnlab.runs import settings
    from knnlab.runs.experiment import Experiment

    source, sweep = settings.parse(**job.options)
    for run in Experiment(source).sweep(sweep):
        update(job.file, run_ids=[run.run_id])


def _tune(job: Job) -> None:
    def watch() -> None:
        while (now := jobs.read(job.file)) and not now.stopping:
            time.sleep(_PAUSE)
        _thread.interrupt_main()  # as Ctrl-C would; Windows cannot send that to one process

    threading.Thread(target=watch, daemon=True).start()
    update(job.file, run_ids=[knnlab.tune(**job.options).run_id])


def _study(job: Job) -> None:
    from knnlab.runs import settings, studies

    source = settings.Source(**job.options)
    if job.fallback:
        try:
            source.load()
        except KnnlabError as error:
            folder = paths.data() / source.data
            where = "" if str(folder) in str(error) else f" Replace the file in {folder}, or remove it."
            warning = f"{error}{where} Meanwhile, the study uses {job.fallback}."
            update(job.file, warning=warning, files=jobs.stamp(folder))
            source = settings.Source(job.fallback)
    runs = studies.run(job.kind, source).runs.values()
    update(job.file, run_ids=list(dict.fromkeys(run.run_id for run in runs)))


def _serve(file: Path) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a server in the background passes on "ignore"
    sys.stdin.read()  # ends once the job is written
    if not (job := jobs.read(file)):
        return
    progress.listener = _Reporter(file)
    try:
        while any(other.active and other.file < file for other in jobs.listed()):
            time.sleep(_PAUSE)
        update(file, state="running")
        {"run": _run, "tune": _tune}.get(job.kind, _study)(job)
        update(file, state="done")
    except (KnnlabError, OSError) as error:
        update(file, state="failed", error=str(error))
    except MemoryError:
        update(file, state="failed", error=_NO_MEMORY)
    except KeyboardInterrupt:
        if (now := jobs.read(file)) and now.stopping:
            update(file, state="cancelled")
        else:
            update(file, state="interrupted", error=jobs.INTERRUPTED)
    except Exception as error:
        traceback.print_exc()
        update(file, state="failed", error=f"A fault in knnlab: {error}. The terminal has the details.")


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
