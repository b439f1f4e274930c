"""Where a search's time goes, on one core, and the filter's rate: python benchmarks/search_profile.py

Set search.py's AVX2 variables to see that path.
"""

import os
import time
from collections import Counter
from contextlib import ExitStack
from unittest.mock import patch

import numba
import numpy as np
from measuring import best_time
from workloads import MNIST, SENTENCES, Cell, make

from knnlab.search import codes, index, plan, scan, simd, tree
from knnlab.search.measure import Measure

STEPS = {
    "Plan": (plan, "choose"),
    "Code": (codes.Coder, "encode"),
    "Order": (tree, "build"),
    "Scan": (scan, "scan"),
}
CELLS = [
    Cell(*MNIST, 10_000),
    Cell(*SENTENCES, k=20),
    Cell(*SENTENCES, k=200),
    Cell("gaussian", 300_000, 6, 20_000),
    Cell("gaussian", 50_000, 256, 2_000, k=1),
]


def profiled(x, q, k):
    """Seconds in each step; and the products that the filter summed, and the pairs that were refined."""
    spent, running = Counter(), []

    def timed(name, function):
        def call(*args, **options):
            running.append(name)
            start = time.thread_time()
            result = function(*args, **options)
            if len(running) == 1:  # the plan's trials are the plan's
                spent[name] += time.thread_time() - start
                if name == "Scan":
                    sieve, work = args[1], args[-1]
                    spent["products"] += (
                        work.counts[:-2] @ (np.diff(sieve.starts) - 1) * (1 if sieve.floats else 4)
                    )
                    spent["refined"] += work.counts[-1]
                    work.counts[:] = 0
            running.pop()
            return result

        return call

    with ExitStack() as stack:
        for name, (owner, function) in STEPS.items():
            stack.enter_context(patch.object(owner, function, timed(name, getattr(owner, function))))
        index.Index(x, Measure()).search(q, k)
    return spent


@numba.njit
def squarings(value, count):
    """Each multiplication waits three cycles for the one before."""
    for _ in range(count):
        value *= value
    return value


def main():
    os.environ["KNNLAB_THREADS"] = "1"
    hertz = 3 * 10**6 / best_time(lambda: squarings(3, 10**6))
    limit = simd.BYTES_PER_CYCLE * hertz
    print(f"{simd.INSTRUCTION} at {hertz / 1e9:.1f} GHz: at most {limit / 1e9:.0f} G products a second\n")
    print(f"| Work | {' | '.join(STEPS)} | Values sifted a pair | Refined a query | G products a second |")
    print("|---|" + "--:|" * (len(STEPS) + 3))
    for cell in CELLS:
        x, q = make(cell)
        spent = min(
            (profiled(x, q, cell.k) for _ in range(4)), key=lambda each: sum(each[step] for step in STEPS)
        )
        print(
            f"| {cell} |",
            *(f"{1000 * spent[step]:.0f} ms |" for step in STEPS),
            f"{spent['products'] / cell.n / cell.m:.3g} | {spent['refined'] / cell.m:.0f} |",
            f"{spent['products'] / spent['Scan'] / 1e9:.0f} |",
        )


if __name__ == "__main__":
    main()
