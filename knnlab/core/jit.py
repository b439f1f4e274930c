"""How knnlab compiles its Numba kernels."""

import time
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from knnlab.core import progress


def kernel(function: Callable | None = None, **options: Any) -> Any:
    """`numba.njit` without the GIL, cached on disk. Use as @kernel or @kernel(fastmath=True).

    The cache misses edits to a callee in another file: after one, touch the caller's file.
    """
    if function is None:
        return lambda function: kernel(function, **options)
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no cache folder is writable
        return numba.njit(**options)(function)


class _Announcer(event.Listener):
    """Explains the pause when a kernel is not in the cache yet."""

    said = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.said and compiling.data["dispatcher"].py_func.__module__.startswith("knnlab."):
            self.said = True
            progress.say("Compiling kernels for this machine. It takes a few seconds, and happens once.")

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())

_compiling = event.TimingListener()
event.register("numba:compiler_lock", _compiling)


def clock() -> float:
    """Seconds on a clock that stands still while kernels are compiled or loaded."""
    return time.perf_counter() - (_compiling.duration if _compiling.done else 0.0)
