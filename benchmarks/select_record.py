"""Leave-one-out errors on MNIST's training set: the record pipeline, its neighbours and the lower rungs.

No test image is evaluated. It takes about ten minutes on two cores.
"""

import os
import tempfile

import knnlab
from knnlab.core import paths
from knnlab.runs.studies.record import RECORD

IDM = RECORD["metric"]
CHANGES = [
    {},
    {"features": "deskew"},
    {"metric": "idm:shortlist=100:hubs=0.25"},
    {"metric": "idm:shortlist=200"},
    {"metric": "idm:shortlist=200:hubs=0.5"},
    {"metric": f"{IDM}:warp=1"},
    {"metric": f"{IDM}:context=2"},
    {"weights": "distance:4"},
    {"weights": "distance:16"},
]
RUNGS = [{"features": "deskew", "metric": metric, "k": 3} for metric in ("idm", "tangent")]


def main():
    os.environ["KNNLAB_DATA"] = str(paths.data())  # by default it would move with the store
    with tempfile.TemporaryDirectory() as home:
        os.environ["KNNLAB_HOME"] = home
        for options in [RECORD | change for change in CHANGES] + RUNGS:
            run = knnlab.run("mnist", cv="loo", **options)
            by_k = knnlab.sql(
                f"select n - correct as errors from accuracy where run_id = {run.run_id} order by k"
            )
            print(
                f"{run.features:15} {run.metric:38} {run.weights:12} k={run.k:<2} "
                f"{run.n - run.correct} errors; for k = 1 to {run.max_k}:",
                *by_k.errors,
                flush=True,
            )


if __name__ == "__main__":
    main()
