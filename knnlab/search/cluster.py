"""The search on a Dask cluster: workers search shards of the references, and their lists are merged here.

The connection, and the shards that were sent over it, are kept for later searches until this process ends.
"""

import hashlib
import threading
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from knnlab.core import parallel, progress
from knnlab.core.errors import KnnlabError
from knnlab.search import lists
from knnlab.search.index import Index, neighbors
from knnlab.search.mapped import Mapped
from knnlab.search.measure import Folds, Measure, Neighbors

CONNECT_SECONDS = 10
_SHARD_BYTES = 2**28
_ROUNDS = 4  #: of sending again what a dead worker held, or what one could not read


@dataclass
class _Sent:
    """A shard on a worker, as Dask's futures."""

    size: int
    samples: Any
    index: Any = None  #: prepared for the last measure that was asked for
    measure: Measure | None = None


@dataclass
class _Cluster:
    client: Any
    sent: dict[tuple, _Sent] = field(default_factory=dict)  #: by content, the last used last


_clusters: dict[str, _Cluster] = {}
_turn = threading.Lock()


def search(address: str, index: Index, queries: np.ndarray, k: int, folds: Folds | None) -> Neighbors:
    try:
        import distributed
    except ImportError:
        raise KnnlabError(
            "--scheduler needs Dask. Install the extra `cluster`: pip install '.[cluster]' in knnlab's checkout."
        ) from None
    with _turn:
        try:
            if address not in _clusters or _clusters[address].client.status != "running":
                client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
                _clusters[address] = _Cluster(client)
            return neighbors(_lists(_clusters[address], index, queries, k, folds), index.measure)
        except KnnlabError:
            raise
        except (OSError, ValueError, ImportError, distributed.KilledWorker) as error:
            disconnect(address)
            raise KnnlabError(
                f"Cannot search on the Dask cluster at {address} ({str(error).splitlines()[0]}). "
                "Check that the scheduler runs there, with workers that have knnlab installed."
            ) from None


def disconnect(address: str) -> None:
    """Close the connection, which frees the workers' memory."""
    if cluster := _clusters.pop(address, None):
        cluster.client.close()


def _lists(cluster: _Cluster, index: Index, queries: np.ndarray, k: int, folds: Folds | None) -> lists.Best:
    from distributed import CancelledError, as_completed

    client, x, best = cluster.client, index.x.reshape(-1, *index.shape), lists.Best.empty(len(queries), k)
    client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    workers = len(client.nthreads())
    count = -(-x.nbytes // (_SHARD_BYTES * workers)) * workers
    waiting, readable = parallel.blocks(len(x), -(-len(x) // count)), True
    with progress.task("Searching on the cluster", len(waiting)) as advance:
        for _ in range(_ROUNDS):
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            asked, running = client.scatter(np.asarray(queries), hash=False), {}
            mapped = [Mapped.of(x[shard]) for shard in waiting] if readable else [None]
            sources = (
                mapped if all(mapped) else _placed(cluster, [x[shard] for shard in waiting], index.measure, k)
            )
            for shard, source in zip(waiting, sources):
                own = folds and Folds(folds.references[shard], folds.queries)
                task = source, shard.start, index.measure, asked, k, own
                running[client.submit(_search_shard, *task, pure=False)] = shard
            waiting = []
            for done in as_completed(running, loop=client.loop):
                shard = running.pop(done)
                try:
                    found = done.result()
                    readable = readable and found is not None
                except CancelledError:
                    found = None
                if found is None:
                    waiting.append(shard)
                else:
                    lists.merge(best, found, len(index.measure.shifts))
                    advance(1)
            if not waiting:
                return best
    raise OSError("its workers keep losing their data")


def _placed(cluster: _Cluster, shards: list[np.ndarray], measure: Measure, k: int) -> list[Any]:
    """A future of each shard's index. A shard is sent only if no worker has it yet."""
    client, sent = cluster.client, cluster.sent
    placed: list[Any] = []
    workers = client.scheduler_info(n_workers=-1)["workers"]
    for key, shard in zip(parallel.each(_content, shards), shards):
        own = sent.pop(key, None)
        if own is None or own.samples.status != "finished":
            worker = [*workers][len(placed) % len(workers)]
            own = _Sent(shard.nbytes, client.scatter(np.asarray(shard), workers=[worker], hash=False))
        if own.measure != measure or own.index.status not in ("pending", "finished"):
            own.index, own.measure = client.submit(_prepared, own.samples, measure, k, pure=False), measure
        sent[key] = own
        placed.append(own.index)
    room = sum(worker["memory_limit"] or 2**32 for worker in workers.values()) / 8
    while len(sent) > len(shards) and sum(each.size for each in sent.values()) > room:
        del sent[next(iter(sent))]
    return placed


def _content(shard: np.ndarray) -> tuple:
    return shard.shape, shard.dtype.str, hashlib.sha256(np.ascontiguousarray(shard).data).digest()


def _prepared(x: np.ndarray, measure: Measure, k: int) -> Index:
    index = Index(x, measure)
    index.prepare(k)
    return index


def _search_shard(
    source: Index | Mapped, first: int, measure: Measure, queries: np.ndarray, k: int, folds: Folds | None
) -> lists.Best | None:
    """None if this worker cannot see the mapped file."""
    if isinstance(source, Mapped):
        if (x := source.open()) is None:
            return None
        source = Index(x, measure)
    best = source.lists(queries, k, folds, advance=lambda _: None)
    best.rows[best.costs < np.inf] += first * len(measure.shifts)
    return best
