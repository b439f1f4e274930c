"""How knnlab compiles its Numba kernels."""

import hashlib
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.runtime import rtsys

from knnlab.core import progress

_IMPORT = re.compile(r"^from ([\w.]+) import (\([^)]*|.*)", re.MULTILINE)


def kernel(function: Callable | None = None, **options: Any) -> Any:
    """`numba.njit` without the GIL, cached on disk. Use as @kernel or @kernel(fastmath=True)."""
    if function is None:
        return lambda function: kernel(function, **options)
    compiled = numba.njit(**{"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options})(
        function
    )
    with suppress(RuntimeError):  # no cache folder is writable
        compiled.enable_caching()
        # Numba stamps the cache with the kernel's own file, and would miss a change in one that it imports.
        # It reads the version first, so it then unpickles no stale signature, whose types may be gone.
        compiled._cache._cache_file._version += _source_stamp(function.__module__)
        compiled._cache.load_overload = partial(_load, compiled._cache)
    return compiled


def _load(stored: Any, signature: Any, context: Any) -> Any:
    """Numba's own first imports all that it can compile, and SciPy's BLAS: a third of a short command's time."""
    rtsys.initialize(context)
    with stored._guard_against_spurious_io_errors():
        return stored._load_overload(signature, context)


#: For kernels that only kernels call, and that allocate nothing. Counting references to their arrays
#: would cost as much as a distance, and a way in from Python as much to compile as the kernel itself.
inner = kernel(_nrt=False, no_cpython_wrapper=True)


@cache
def _source_stamp(module: str) -> str:
    """A hash of a module's source, and of all in its package that it imports, directly or not."""
    package, digest, names = module.partition(".")[0], hashlib.sha256(), [module]
    for name in names:
        source = Path(sys.modules[name].__file__ or "").read_text("utf-8")
        digest.update(source.encode())
        for origin, members in _IMPORT.findall(source):
            if origin.partition(".")[0] == package:
                for member in re.findall(r"\w+", members):
                    used = f"{origin}.{member}" if f"{origin}.{member}" in sys.modules else origin
                    if used not in names:
                        names.append(used)
    return digest.hexdigest()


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
