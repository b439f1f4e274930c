"""Time each page with 10 and with 1,000 MNIST-sized runs in the store.

    python benchmarks/pages.py [RUNS]

A time is that of the page's script, in a warm process but with no result remembered. Both stores also hold
the preprocessing study on MNIST and the record study on digits. The large one takes about 1.5 GB.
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
        for table in ("runs", "accuracy", "predictions", "neighbors", "training"):
            db.execute(f"CREATE OR REPLACE TEMP TABLE original AS FROM {table} WHERE run_id = {run.run_id}")
            more = ", 'copy' AS name, NULL AS study, uuid() AS uid" * (table == "runs")
            db.begin()
            for run_id in range(last - count + 1, last + 1):
                db.execute(f"INSERT INTO {table} SELECT * REPLACE ({run_id} AS run_id{more}) FROM original")
            db.commit()
        db.checkpoint()
    return last


def seconds(name: str, baseline: int, latest: int) -> float:
    page = AppTest.from_file(paths.BUNDLE / "pages" / f"{name}.py", default_timeout=120)
    page.query_params.update(run=str(latest), other=str(baseline), runs=[str(baseline), str(latest)])
    explanations.class_distances.cache_clear()
    start = time.perf_counter()
    page.run()
    assert not page.exception and not page.error, name
    return time.perf_counter() - start


def main(many: int, folder: Path) -> None:
    logging.getLogger("streamlit.runtime.scriptrunner_utils.script_run_context").disabled = True
    os.environ |= {"KNNLAB_DATA": str(paths.data()), "KNNLAB_HOME": str(folder / "few")}
    _, baseline, sliding = studies.run("sliding-window", Source("mnist")).runs.values()
    studies.run("preprocessing", Source("mnist"))
    studies.run("record", Source("digits"))
    latest = {"few": copy(sliding, FEW - 3)}
    os.environ["KNNLAB_HOME"] = str(shutil.copytree(folder / "few", folder / "many"))
    latest["many"] = copy(sliding, many - FEW)

    print(f"{'page':16}{f'{FEW} runs':>12}{f'{many:,} runs':>12}{'ratio':>8}")
    for name in ui.PAGES:
        times: dict[str, list[float]] = {home: [] for home in latest}
        for home in list(latest) * (REPEATS + 1):  # in turns, so that a busy spell slows both
            os.environ["KNNLAB_HOME"] = str(folder / home)
            times[home].append(seconds(name, baseline.run_id, latest[home]))
        few, large = (statistics.median(each[1:]) for each in times.values())
        print(f"{name:16}{few:10.2f} s{large:10.2f} s{large / few:8.2f}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        main(int(sys.argv[1]) if sys.argv[1:] else 1_000, Path(temporary))
