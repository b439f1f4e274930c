"""Spread work that releases the GIL over the cores."""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from knnlab.core import quota
from knnlab.core.errors import KnnlabError

T = TypeVar("T")
R = TypeVar("R")

_turn, _limit, _users = threading.RLock(), ExitStack(), 0
_allowed_cores = cache(quota.cores)


def threads() -> int:
    """KNNLAB_THREADS, or else every core that this process may use.

    joblib tells each of its workers their share in NUMBA_NUM_THREADS.
    """
    for variable in ("KNNLAB_THREADS", "NUMBA_NUM_THREADS"):
        if wanted := os.environ.get(variable):
            if not wanted.isdecimal() or int(wanted) < 1:
                raise KnnlabError(f"{variable} is {wanted!r}. Set it to a whole number from 1, or unset it.")
            return int(wanted)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, _allowed_cores()))


def blocks(n: int, size: int) -> list[slice]:
    """Cut range(n) into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def imap(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield work(item) for each item, in order, computed on all cores."""
    items = list(items)
    if len(items) < 2:
        yield from map(work, items)
        return
    with one_blas_thread(), ThreadPoolExecutor(threads()) as pool:
        yield from pool.map(work, items)


def each(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    return list(imap(work, items))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS threads spin after each product, which takes cores from ours.

    The limit is the whole process's, so the first user sets it and the last lifts it.
    """
    global _users
    with _turn:
        if not _users:
            _limit.enter_context(_blas().limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _turn:
            _users -= 1
            if not _users:
                _limit.close()


@cache
def _blas() -> ThreadpoolController:
    import numpy  # noqa: F401  (the controller sees only libraries that are loaded)

    return ThreadpoolController().select(user_api="blas")
