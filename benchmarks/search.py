"""Time knnlab.nearest beside scikit-learn, scikit-learn-intelex and faiss: python benchmarks/search.py [WORD...]

Each contender runs in a fresh process on the same data and cores, and its preparation counts.
Peers get float32 copies of bytes, shifted copies, whitening and unit vectors for free.
A peer that would take long answers a slice of the queries, and its query time is scaled up.
"""

import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from measuring import best_time, peak_growth
from scipy.spatial.distance import cdist
from workloads import CELLS, make

import knnlab
from knnlab.model import features

SLICE_SECONDS = 2
POWERS = {"manhattan": 1, "chebyshev": np.inf, "minkowski:3": 3, "minkowski:1.5": 1.5}


def ours(cell, x):
    shape = (-1, 28, 28) if cell.metric == "sliding" else (-1, cell.d)
    return lambda q: knnlab.nearest(x.reshape(shape), q.reshape(shape), cell.k, cell.metric)[0]


def scikit(module, algorithm, cell, x):
    neighbors = __import__(f"{module}.neighbors").neighbors
    metric = {"metric": "chebyshev"} if cell.metric == "chebyshev" else {"p": POWERS.get(cell.metric, 2)}
    model = neighbors.NearestNeighbors(n_neighbors=cell.k, algorithm=algorithm, n_jobs=-1, **metric).fit(x)
    return partial(model.kneighbors, return_distance=False)


def flat(cell, x):
    import faiss

    p = POWERS.get(cell.metric, 2)
    metric = {1: faiss.METRIC_L1, 2: faiss.METRIC_L2, np.inf: faiss.METRIC_Linf}.get(p, faiss.METRIC_Lp)
    return lambda q: faiss.knn(q, x, cell.k, metric, p if metric == faiss.METRIC_Lp else 0)[1]


def contenders(cell):
    found = {"knnlab": ours, "faiss": flat}
    for name, module in (("scikit-learn", "sklearn"), ("intelex", "sklearnex")):
        found[name] = partial(scikit, module, "brute")
        if cell.d <= 32:
            found[f"{name} tree"] = partial(scikit, module, "kd_tree")
    return found


def for_peers(cell, x, q):
    """The same problem as a plain Minkowski search."""
    if cell.metric == "sliding":
        padded = np.pad(x.reshape(-1, 28, 28), ((0, 0), (1, 1), (1, 1)))
        x = np.stack([padded[:, i : i + 28, j : j + 28] for i in range(3) for j in range(3)], 1).reshape(
            -1, 784
        )
    if cell.metric == "mahalanobis":
        x, q = map(features.fitted.whitening(features.Training(x)), (x, q))
    x, q = (a.astype(np.result_type(a, np.float32)) for a in (x, q))
    return [a / np.linalg.norm(a, axis=1, keepdims=True) if cell.metric == "cosine" else a for a in (x, q)]


def measure(cell, name, folder):
    """Seconds, extra bytes at the peak, and the first queries' answers."""
    x, q = (np.load(folder / f"{'own' if name == 'knnlab' else 'peer'}_{part}.npy") for part in "xq")
    fit, m = partial(contenders(cell)[name], cell), cell.m
    fit(x if name == "knnlab" else x[:1000])(q[:8])  # import and compile
    if name != "knnlab":
        ask, m = fit(x), 4
        while m < cell.m and best_time(partial(ask, q[:m]), 0) < SLICE_SECONDS / 3:
            m *= 3
        m = min(m, cell.m)
        del ask
    times, answers = [], []

    def once():
        start = time.perf_counter()
        ask = fit(x)
        fitted = time.perf_counter()
        answers[:] = ask(q[:m])[:4]
        times.append(fitted - start + (time.perf_counter() - fitted) * cell.m / m)

    memory = peak_growth(once)
    best_time(once, 1)
    return min(times), memory, np.array(answers)


def agree(cell, x, q, distances, indices):
    """Whether a peer's neighbours are as near as ours, to float32's accuracy."""
    for query, own, rows in zip(q, distances, indices):
        theirs = np.sort(cdist(query[None], x[rows], "minkowski", p=POWERS.get(cell.metric, 2))[0])
        ranks = 1 if cell.metric == "sliding" else cell.k  # a peer lists several copies of one image
        if not np.allclose((theirs**2 / 2 if cell.metric == "cosine" else theirs)[:ranks], own[:ranks], 1e-3):
            return False
    return True


def duration(seconds):
    return f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:,.{1 if seconds < 100 else 0}f} s"


def main(words):
    print("| Work | knnlab | Fastest peer | Ratio | Target | Extra MB, ours / peer | Agree |")
    print("|---|--:|--:|--:|--:|--:|---|")
    spawn = multiprocessing.get_context("spawn")
    for cell in (cell for cell in CELLS if not words or any(word in str(cell) for word in words)):
        with (
            tempfile.TemporaryDirectory() as name,
            ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool,
        ):
            folder, own = Path(name), make(cell)
            peer = for_peers(cell, *own)
            for file, array in zip(("own_x", "own_q", "peer_x", "peer_q"), (*own, *peer)):
                np.save(folder / file, array)
            results = {name: pool.submit(measure, cell, name, folder).result() for name in contenders(cell)}
        print(
            f"{cell}:", *(f"{name} {result[0]:.4g} s;" for name, result in results.items()), file=sys.stderr
        )
        seconds, memory, distances = results.pop("knnlab")
        fastest, (theirs, their_memory, _) = min(results.items(), key=lambda item: item[1][0])
        differing = [name for name, result in results.items() if not agree(cell, *peer, distances, result[2])]
        ratio = (
            f"{theirs / seconds:.1f}x" if theirs >= cell.target * seconds else f"**{theirs / seconds:.2f}x**"
        )
        verdict = "not " + ", ".join(differing) if differing else "yes"
        print(
            f"| {cell} | {duration(seconds)} | {duration(theirs)}, {fastest} | {ratio} | {cell.target}x "
            f"| {memory / 1e6:.0f} / {their_memory / 1e6:.0f} | {verdict} |",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:])
