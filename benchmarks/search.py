"""Time knnlab.nearest beside scikit-learn, scikit-learn-intelex and faiss: python benchmarks/search.py [WORD...]

It prints a column for this processor, and one with every contender held to AVX2. The word `avx2` or
`native` gives that column alone, and other words pick rows.

Each contender has a process of its own, with the same data and cores, and its preparation counts.
Peers get float32 copies of bytes, shifted copies and unit vectors for free.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from measuring import best_time
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_info
from workloads import CELLS, make

import knnlab

GLANCE_SECONDS, SLICE_SECONDS = 0.1, 0.5
POWERS = {"manhattan": 1, "chebyshev": np.inf, "minkowski:3": 3}
#: Each library's own switch.
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "FAISS_SIMD_LEVEL": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
COLUMNS = {"avx2": AVX2, "native": {}}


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


def instructions(library):
    """What a library says that it runs on."""
    contenders(CELLS[0])[library](CELLS[0], np.zeros((20, 784), np.float32))
    said = []
    if library == "knnlab":
        from knnlab.search import simd

        said = [f"{simd.INSTRUCTION} on {32 * simd.LANES} bits"]
    elif library == "faiss":
        said = [sys.modules["faiss"].SIMDConfig.get_level_name()]
    return ", ".join(
        said
        + sorted(
            {f"OpenBLAS for {each['architecture']}" for each in threadpool_info() if "architecture" in each}
        )
    )


def for_peers(cell, x, q):
    """The same problem as a plain Minkowski search."""
    if cell.metric == "sliding":
        padded = np.pad(x.reshape(-1, 28, 28), ((0, 0), (1, 1), (1, 1)))
        x = np.stack([padded[:, i : i + 28, j : j + 28] for i in range(3) for j in range(3)], 1).reshape(
            -1, 784
        )
    x, q = (a.astype(np.result_type(a, np.float32), copy=False) for a in (x, q))
    return [a / np.linalg.norm(a, axis=1, keepdims=True) if cell.metric == "cosine" else a for a in (x, q)]


def time_ours(cell, folder):
    """Seconds, and the first queries' distances."""
    x, q = (np.load(folder / f"{part}.npy") for part in "xq")
    ask = ours(cell, x)
    distances = ask(q)[:4]  # it may compile
    return best_time(partial(ask, q), 0.4), distances


def time_peer(cell, name, folder, patience):
    """Seconds, and the first queries' neighbours.

    The peer answers ever more queries, until a call outlasts `patience`. The remaining ones are
    charged at the rate between its last two calls, so its cost for each call is charged only once.
    """
    x, q = for_peers(cell, *(np.load(folder / f"{part}.npy") for part in "xq"))
    fit = partial(contenders(cell)[name], cell)
    fit(x[:1000])(q[:8])
    fitting, ask = best_time(partial(fit, x), patience / 4), fit(x)
    m, calls = cell.m if cell.m <= 100 else 4 if cell.metric in POWERS else 64, [(0, 0.0)]
    while True:
        start = time.perf_counter()
        found = ask(q[:m])
        seconds = time.perf_counter() - start
        if m == cell.m:
            again = best_time(partial(ask, q), patience / 2) if seconds < patience else seconds
            return fitting + min(seconds, again), found[:4]
        if seconds > patience:
            rate = min((seconds - calls[-1][1]) / (m - calls[-1][0]), seconds / m)
            return fitting + seconds + max(rate, seconds / m / 2) * (cell.m - m), found[:4]
        calls.append((m, seconds))
        m = min(m * (4 if seconds < patience / 3 else 2), cell.m)


def agrees(cell, x, q, distances, indices):
    """Whether a peer's neighbours are as near as ours, to float32's accuracy."""
    for query, own, rows in zip(q, distances, indices):
        theirs = np.sort(cdist(query[None], x[rows], "minkowski", p=POWERS.get(cell.metric, 2))[0])
        ranks = 1 if cell.metric == "sliding" else cell.k  # a peer lists several copies of one image
        if not np.allclose((theirs**2 / 2 if cell.metric == "cosine" else theirs)[:ranks], own[:ranks], 1e-3):
            return False
    return True


def duration(seconds):
    return f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:,.{1 if seconds < 100 else 0}f} s"


def contest(cell, pools, folder, target, problem):
    """The table's three fields for one cell and column. Peers near the fastest at a glance are timed properly."""

    def peer(name, patience):
        return pools[name.removesuffix(" tree")].submit(time_peer, cell, name, folder, patience).result()

    seconds, distances = pools["knnlab"].submit(time_ours, cell, folder).result()
    glances = {name: peer(name, GLANCE_SECONDS)[0] for name in contenders(cell) if name != "knnlab"}
    close = [
        name for name in sorted(glances, key=glances.get)[:2] if glances[name] < 2 * min(glances.values())
    ]
    timed = {name: peer(name, SLICE_SECONDS) for name in close}
    fastest = min(timed, key=lambda name: timed[name][0])
    theirs, indices = timed[fastest]
    print(f"{cell}:", *(f"{name} {each:.3g} s;" for name, each in glances.items()), file=sys.stderr)
    ratio = f"{theirs / seconds:.1f}x" if theirs >= target * seconds else f"**{theirs / seconds:.2f}x**"
    wrong = "" if agrees(cell, *problem, distances, indices) else " (wrong)"
    return f"{duration(seconds)} | {duration(theirs)}, {fastest}{wrong} | {ratio}"


def started(column):
    """A process for each library, under the column's switches."""
    pools = {}
    with patch.dict(os.environ, COLUMNS[column]):
        for library in contenders(CELLS[0]):
            pools[library] = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            said = pools[library].submit(instructions, library).result()
            print(f"{column}, {library}: {said}")
            if column == "avx2" and any(
                wide in said for wide in ("512", "vpdpbusd", "Skylake", "Cooper", "Sapphire")
            ):
                raise SystemExit(f"{library} did not keep to AVX2.")
    return pools


def main(words):
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    columns = {column: started(column) for column in [each for each in COLUMNS if each in words] or COLUMNS}
    words = [word for word in words if word not in COLUMNS]
    print("\n| Work |", *(f"{column}: knnlab | Fastest peer | Ratio |" for column in columns))
    print("|---|" + "--:|" * 3 * len(columns))
    for cell in (cell for cell in CELLS if not words or any(word in str(cell) for word in words)):
        with tempfile.TemporaryDirectory() as name:
            folder, data, targets = Path(name), make(cell), dict(zip(COLUMNS, cell.targets))
            for part, array in zip("xq", data):
                np.save(folder / part, array)
            problem = for_peers(cell, *data)
            fields = [
                contest(cell, pools, folder, targets[column], problem) for column, pools in columns.items()
            ]
        print(f"| {cell} | {' | '.join(fields)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
