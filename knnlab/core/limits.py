"""The stated limits, and the refusals that name them."""

import psutil

from knnlab.core import quota
from knnlab.core.errors import KnnlabError

MAX_K = 1_000
MAX_CLASSES = 100_000
MAX_VALUES_PER_SAMPLE = 1_000_000
MAX_SAMPLES = 2_000_000_000
MAX_MAGNITUDE = 1e30
MAX_NAME = 200
MAX_SWEEP = 1_000
MAX_FITTED_FOLDS = 20_000
MAX_UPLOAD_MB = 2_000
QUERY_SECONDS = 30
QUERY_MEMORY_MB = 2_000
#: A file may unpack to any size up to the first figure, and beyond it to the second times its own.
MAX_UNPACKED_BYTES = 500_000_000
MAX_UNPACKED_RATIO = 100


def at_most(count: int, limit: int, what: str, fix: str) -> None:
    if count > limit:
        raise KnnlabError(f"{count:,} {what} is past the limit of {limit:,}. {fix}")


def free_memory() -> int:
    """How many more bytes the machine, a container's quota and `ulimit -v` allow this process."""
    free = min(psutil.virtual_memory().available, quota.free_memory())
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            free = min(free, cap - process.memory_info().vms)
    return int(free)


def need_memory(size: float, what: str, fix: str) -> None:
    """Refuse work that would take `size` bytes, if they are not free."""
    if size < 64e6:
        return
    free = free_memory()
    if size > free:
        raise KnnlabError(
            f"{what} needs {size / 1e9:,.1f} GB of memory, past the limit of the "
            f"{free / 1e9:,.1f} GB that is free. {fix}"
        )
