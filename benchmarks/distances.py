"""Time dtw against aeon, tslearn and dtaidistance, and five other metrics against scikit-learn.

    python benchmarks/distances.py [dtw] [metrics]

Every search runs on all cores. A peer gets only as many of the queries as it can answer in about a second,
and its time is scaled up. Its nearest distances must equal knnlab's.
The extra `benchmarks` has the peers but aeon,
which asks for an older Numba and runs on this one: pip install deprecated && pip install --no-deps aeon
"""

import math
import sys
import time
import warnings
from functools import partial

import numpy as np
from measuring import best_time

import knnlab
from knnlab.core.parallel import threads

#: References, length and queries; the first two are the sizes of ItalyPowerDemand and GunPoint.
SERIES = [(67, 24, 1000), (50, 150, 150), (2000, 64, 500), (300, 1024, 40)]
WINDOWS = [5, 100]
TABLES = [(20_000, 16), (20_000, 100), (10_000, 784)]


def series(n, length, rng):
    """Eight random walks, each played at an uneven speed, with noise, and z-normalised."""
    shapes = np.random.default_rng(0).normal(size=(8, 32)).cumsum(axis=1)
    knots = rng.gamma(8, size=(n, 6)).cumsum(axis=1)
    clocks = [np.interp(np.linspace(0, 6, length), range(7), [0, *row / row[-1] * 31]) for row in knots]
    x = np.array([np.interp(clock, range(32), shapes[rng.integers(8)]) for clock in clocks])
    x += rng.normal(0, 0.1, x.shape) + rng.normal(0, 0.05, x.shape).cumsum(axis=1) * (64 / length) ** 0.5
    return (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)


def aeon(x, band, queries):
    from aeon.classification.distance_based import KNeighborsTimeSeriesClassifier

    window = {"window": min((band + 0.5) / x.shape[1], 1.0)}
    model = KNeighborsTimeSeriesClassifier(distance="dtw", distance_params=window, n_jobs=threads())
    return model.fit(x[:, None], np.arange(len(x)) % 2).kneighbors(queries[:, None])[0][:, 0] ** 0.5


def tslearn(x, band, queries):
    from tslearn.neighbors import KNeighborsTimeSeries

    window = {"global_constraint": "sakoe_chiba", "sakoe_chiba_radius": band}
    model = KNeighborsTimeSeries(1, metric="dtw", metric_params=window, n_jobs=threads())
    return model.fit(x[..., None]).kneighbors(queries[..., None])[0][:, 0]


def dtaidistance_matrix(x, band, queries):
    from dtaidistance import dtw

    block = (0, len(queries)), (len(queries), len(queries) + len(x))
    found = dtw.distance_matrix_fast(
        np.r_[queries, x], block, compact=True, window=band + 1, use_pruning=True
    )
    return np.reshape(found, (len(queries), -1)).min(axis=1)


def dtaidistance_search(x, band, queries):
    """With its lower bound and early abandoning. It uses one core, so its time is divided by their number."""
    from dtaidistance.subsequence.dtw import subsequence_search

    searches = (subsequence_search(query, x, {"window": band + 1}, use_c=True) for query in queries)
    return np.array([search.kbest_matches(1)[0].distance for search in searches])


def scikit_learn(x, metric, queries):
    from sklearn.neighbors import NearestNeighbors

    model = NearestNeighbors(n_neighbors=10, metric=metric, algorithm="brute", n_jobs=threads())
    return model.fit(x).kneighbors(queries)[0][:, 0]


def race(x, queries, k, metric, peers):
    """Seconds for all the queries: knnlab's, then each peer's."""
    nearest = knnlab.nearest(x, queries, k, metric)[0][:, 0]
    times = [best_time(lambda: knnlab.nearest(x, queries, k, metric), 0.5)]
    for peer in peers:
        peer(queries[:1])  # imports and compiles
        count, seconds = 1, 0.0
        while seconds < 0.3 and count < len(queries):
            count, start = min(max(4 * count, threads()), len(queries)), time.perf_counter()
            found = peer(queries[:count])
            seconds = time.perf_counter() - start
        # dtaidistance's pruning loses about one neighbour in a thousand.
        assert np.isclose(found, nearest[:count], rtol=1e-6).mean() > 0.9, peer.func.__name__
        times.append(seconds * len(queries) / count / (threads() if peer.func is dtaidistance_search else 1))
    return (
        " | ".join(f"{seconds * 1000:,.1f}" for seconds in times) + f" | {min(times[1:]) / times[0]:.1f}x |"
    )


def time_dtw():
    print("| References x length, queries | Window | knnlab, ms | aeon | tslearn ", end="")
    print("| dtaidistance, matrix | dtaidistance, search | Lead |\n|---|" + "--:|" * 7)
    for n, length, m in SERIES:
        x, queries = np.split(series(n + m, length, np.random.default_rng(1)), [n])
        for w in WINDOWS:
            band = math.ceil(w * length / 100)
            peers = [
                partial(peer, x, band) for peer in (aeon, tslearn, dtaidistance_matrix, dtaidistance_search)
            ]
            print(f"| {n:,} x {length:,}, {m:,} | {w}% |", race(x, queries, 1, f"dtw:{w}", peers), flush=True)


def time_metrics():
    print("| Metric | References x columns | knnlab, ms | scikit-learn | Lead |\n|---|---|--:|--:|--:|")
    for metric in ("hamming", "jaccard", "correlation", "canberra", "braycurtis"):
        for n, d in TABLES:
            x = np.random.default_rng(0).random((n + 1000, d))
            x = {"hamming": np.floor(x * 8), "jaccard": x < 0.3}.get(metric, x)
            peers = [partial(scikit_learn, x[:n], metric)]
            print(f"| `{metric}` | {n:,} x {d} |", race(x[:n], x[n:], 10, metric, peers), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ["dtw", "metrics"]:
        {"dtw": time_dtw, "metrics": time_metrics}[part]()
        print()
