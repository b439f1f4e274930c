"""Time each page with 10 and with 1,000 MNIST-sized runs in the store.

    python benchmarks/pages.py [RUNS]

A time is that of the page's script, in a warm process but with no result remembered. Both stores also hold
the preprocessing study on MNIST, and the record study and a tuning on digits. The large one takes about 1.5 GB.
"""

import logging
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from streamlit.testing.v1 import AppTest

import knnlab
from knnlab import store, ui
from knnlab.analysis import explanations
from knnlab.core import paths
from knnlab.runs import studies
from knnlab.runs.settings import Source
from knnlab.store import connection

FEW, REPEATS = 10, 5


def copy(run: store.Run, count: int) -> int:
    """Store copies of a run, and return the last one's id."""
    with connection.connect(write=True, patience=5) as db:
        [(last,)] = db.execute(
            "UPDATE store_info SET last_run_id = last_run_id + ? RETURNING last_run_id", [count]
        ).fetchall()
        for table in ("runs", "accuracy", "scores", "predictions", "neighbors", "training"):
            db.execute(f"CREATE OR REPLACE TEMP TABLE original AS FROM {table} WHERE run_id = {run.run_id}")
            more = ", 'copy' AS name, NULL AS study, uuid() AS uid" if table == "runs" else ""
            db.begin()
            for run_id in range(last - count + 1, last + 1):
                db.execute(f"INSERT INTO {table} SELECT * REPLACE ({run_id} AS run_id{more}) FROM original")
            db.commit()
        db.checkpoint()
    return last


def seconds(name: str, run: int, baseline: int) -> float:
    page = AppTest.from_file(paths.BUNDLE / "pages" / f"{name}.py", default_timeout=120)
    page.query_params.update(run=str(run), other=str(baseline), runs=[str(baseline), str(run)])
    explanations.class_distances.cache_clear()
    start = time.perf_counter()
    page.run()
    assert not page.exception and not page.error, name
    assert not any("The link names" in warning.value for warning in page.warning), name
    return time.perf_counter() - start


def main(many: int, folder: Path) -> None:
    logging.getLogger("streamlit.runtime.scriptrunner_utils.script_run_context").disabled = True
    os.environ |= {"KNNLAB_DATA": str(paths.data()), "KNNLAB_HOME": str(folder / "few")}
    _, baseline, sliding = studies.run("sliding-window", Source("mnist")).runs.values()
    studies.run("preprocessing", Source("mnist"))
    studies.run("record", Source("digits"))
    tuned = knnlab.tune("digits")
    latest = {"few": copy(sliding, FEW - 3)}
    os.environ["KNNLAB_HOME"] = str(shutil.copytree(folder / "few", folder / "many"))
    latest["many"] = copy(sliding, many - FEW)

    print(f"| Page | {FEW} runs | {many:,} runs |\n|---|--:|--:|")
    for name, title in ui.PAGES.items():
        times: dict[str, list[float]] = {home: [] for home in latest}
        for home in list(latest) * (REPEATS + 1):  # in turns, so that a busy spell slows both
            os.environ["KNNLAB_HOME"] = str(folder / home)
            run = tuned.run_id if name == "find_best" else latest[home]
            times[home].append(seconds(name, run, baseline.run_id))
        few, large = (statistics.median(each[1:]) for each in times.values())
        print(f"| {title} | {few:.2f} s | {large:.2f} s |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        main(int(sys.argv[1]) if sys.argv[1:] else 1_000, Path(temporary))
