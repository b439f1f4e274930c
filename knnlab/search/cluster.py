"""The search on a Dask cluster: workers search shards of the references, and their lists are merged here."""

import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from knnlab.core import parallel, progress
from knnlab.core.errors import KnnlabError
from knnlab.search import kernels, plan
from knnlab.search.index import Index, neighbors
from knnlab.search.measure import Folds, Measure, Neighbors

CONNECT_SECONDS = 10
_SHARD_BYTES = 2**28


def search(address: str, index: Index, queries: np.ndarray, k: int, folds: Folds | None) -> Neighbors:
    try:
        import distributed
    except ImportError:
        raise KnnlabError(
            "--scheduler needs Dask. Install the extra `cluster`: pip install '.[cluster]' in knnlab's checkout."
        ) from None
    x, best = index.x.reshape(-1, *index.shape), plan.empty_lists(len(queries), k)
    try:
        with distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            workers = len(client.nthreads())
            size = max(min(_SHARD_BYTES // x[0].nbytes, -(-len(x) // (2 * workers))), 1)

            def submitted() -> Iterator[Any]:
                # A shard travels inside its task, so the scheduler can send it again if a worker dies.
                for shard in parallel.blocks(len(x), size):
                    own = folds and Folds(folds.references[shard], folds.queries)
                    task = np.asarray(x[shard]), shard.start, index.measure, np.asarray(queries), k, own
                    with warnings.catch_warnings():
                        warnings.filterwarnings("ignore", "Sending large graph")
                        future = client.submit(search_shard, *task, pure=False)
                    yield future

            tasks = submitted()
            running = distributed.as_completed(list(islice(tasks, 2 * workers)), loop=client.loop)
            with progress.task("Searching on the cluster", -(-len(x) // size)) as advance:
                for done in running:
                    kernels.merge(best, done.result(), len(index.measure.shifts))
                    running.update(list(islice(tasks, 1)))
                    advance(1)
    except KnnlabError:
        raise
    except (OSError, ValueError, ImportError, distributed.KilledWorker, distributed.CancelledError) as error:
        raise KnnlabError(
            f"Cannot search on the Dask cluster at {address} ({str(error).splitlines()[0]}). "
            "Check that the scheduler runs there, with workers that have knnlab installed."
        ) from None
    return neighbors(best, index.measure)


def search_shard(
    x: np.ndarray, first: int, measure: Measure, queries: np.ndarray, k: int, folds: Folds | None
) -> kernels.Best:
    best = Index(x, measure).lists(queries, k, folds, advance=lambda _: None)
    best.rows[best.rows != kernels.NOBODY] += first * len(measure.shifts)
    return best
