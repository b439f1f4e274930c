"""Time whole jobs on MNIST beside scikit-learn: python benchmarks/workflows.py [PART...]

The parts are: processes, classifier, record, scale, cluster.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np
import psutil
from measuring import best_time, peak_growth
from sklearn.neighbors import KNeighborsClassifier

import knnlab
from knnlab import datasets
from knnlab.core import paths
from knnlab.runs.studies.record import RECORD

SCRIPT = """
import gzip, os, numpy as np
from sklearn.neighbors import KNeighborsClassifier

def read(name, skip):
    with gzip.open(f"{os.environ['KNNLAB_DATA']}/mnist/{name}-ubyte.gz") as file:
        return np.frombuffer(file.read(), np.uint8, offset=skip)

x, q = (read(f"{split}-images-idx3", 16).reshape(-1, 784).astype(np.float32) for split in ("train", "t10k"))
model = KNeighborsClassifier(3, n_jobs=-1).fit(x, read("train-labels-idx1", 8))
print(model.score(q, read("t10k-labels-idx1", 8)))
"""


def process(*words, repeats=3, **variables):
    """The best seconds and the peak bytes of Python with these arguments, on an empty store."""
    times, peak = [], 0
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as home:
            env, start = os.environ | {"KNNLAB_HOME": home} | variables, time.perf_counter()
            child = psutil.Popen(
                [sys.executable, *words], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            while child.poll() is None:
                peak = max(peak, child.memory_info().rss)
                time.sleep(0.01)
            times.append(time.perf_counter() - start)
        if child.returncode:
            raise SystemExit(f"{words} failed.")
    return min(times), peak


def processes():
    theirs, peak = process("-c", SCRIPT)
    print(f"scikit-learn script: {theirs:.2f} s, {peak / 1e6:.0f} MB")
    for command in ("run mnist", "study sliding-window", "--help", "runs"):
        seconds, peak = process("-m", "knnlab", *command.split())
        print(f"knnlab {command}: {seconds:.2f} s ({theirs / seconds:.1f}x), {peak / 1e6:.0f} MB")
    with tempfile.TemporaryDirectory() as cache:
        seconds, _ = process("-m", "knnlab", "run", "mnist", repeats=1, NUMBA_CACHE_DIR=cache)
    print(f"knnlab run mnist, compiling its kernels: {seconds:.1f} s")


def rows():
    mnist = datasets.load("mnist")
    return mnist.train.x.reshape(-1, 784), mnist.train.y, mnist.test.x.reshape(-1, 784)


def scikit_predict(m):
    x, y, q = rows()
    model = KNeighborsClassifier(3, n_jobs=-1).fit(x.astype(np.float32), y)
    return best_time(partial(model.predict, q[:m].astype(np.float32)), 10 if m > 1000 else 2)


def classifier():
    x, y, q = rows()
    model = knnlab.KNNClassifier(3).fit(x, y)
    for m in (1, 100, 10_000):
        ours, theirs = best_time(partial(model.predict, q[:m])), scikit_predict(m)
        print(f"predict {m:,}: {1000 * ours:.1f} ms against {1000 * theirs:.1f} ms ({theirs / ours:.1f}x)")


def record():
    theirs = scikit_predict(10_000)
    print(f"scikit-learn's Euclidean prediction: {theirs:.2f} s")
    knnlab.run("digits", **RECORD)  # loads the kernels
    for options in ({"features": "deskew", "metric": "idm"}, RECORD):
        start = time.perf_counter()
        run = knnlab.run("mnist", **options)
        seconds = time.perf_counter() - start
        print(f"{run.metric}, with loading and storing: {seconds:.2f} s ({seconds / theirs:.2f} of that)")


def tenfold():
    """MNIST's training images, and ten variants of each: rolled by up to two pixels, so that none is a copy."""
    mnist = datasets.load("mnist")
    moves = [(down, right) for down in (-2, 0, 2) for right in (-2, 0, 2)] + [(1, 1)]
    return (
        mnist.train.x,
        np.concatenate([np.roll(mnist.train.x, move, (1, 2)) for move in moves]),
        mnist.test.x,
    )


def scale():
    small, large, q = tenfold()
    for metric in ("euclidean", "sliding"):
        base = best_time(partial(knnlab.nearest, small, q, 10, metric), 4)
        work = partial(knnlab.nearest, large, q, 10, metric)
        extra, seconds = peak_growth(work), best_time(work)
        print(
            f"{metric}, 600,000 references ({large.nbytes / 1e6:.0f} MB): {seconds:.2f} s, "
            f"{seconds / base:.1f} times 60,000; {extra / 1e6:.0f} MB beyond the data"
        )


def cluster():
    from distributed import LocalCluster

    from knnlab.search.cluster import disconnect

    _, large, q = tenfold()
    local = best_time(partial(knnlab.nearest, large, q, 10))
    os.environ["KNNLAB_THREADS"] = "1"
    workers = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    del os.environ["KNNLAB_THREADS"]
    with workers, tempfile.TemporaryDirectory() as folder:
        search = partial(knnlab.nearest, queries=q, k=10, scheduler=workers.scheduler_address)
        search(large[:60_000])  # loads the kernels
        np.save(f"{folder}/x.npy", large)
        mapped = np.load(f"{folder}/x.npy", mmap_mode="r")
        for name, x in (
            ("first search", large),
            ("second", large),
            ("third", large),
            ("mapped file", mapped),
        ):
            sent, seconds = psutil.net_io_counters().bytes_sent, best_time(partial(search, x), 0)
            sent = psutil.net_io_counters().bytes_sent - sent
            print(
                f"600,000 references on two one-core workers, {name}: {seconds:.2f} s, "
                f"{seconds / local:.2f} times the local {local:.2f} s; {sent / 1e6:.0f} MB sent"
            )
        disconnect(workers.scheduler_address)


if __name__ == "__main__":
    os.environ["KNNLAB_DATA"] = str(paths.data())  # by default it would move with the store
    with tempfile.TemporaryDirectory() as folder:
        os.environ["KNNLAB_HOME"] = folder
        for part in (processes, classifier, record, scale, cluster):
            if part.__name__ in sys.argv or len(sys.argv) == 1:
                part()
