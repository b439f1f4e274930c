"""In few dimensions, SciPy's k-d tree finds candidates faster than any scan."""

import numpy as np

from knnlab.core import arrays, parallel
from knnlab.search import kernels, plan
from knnlab.search.codes import filter_norm, read_only
from knnlab.search.measure import Folds, Measure


def suits(x: np.ndarray, scan: plan.Plan, m: int, k: int) -> bool:
    """Whether building a tree on one core, and asking it on all, beats the planned scan."""
    (n, d), measure = x.shape, scan.coder.measure
    if measure.cosine or measure.radius or filter_norm(measure.power) != measure.power:
        return False
    if d > 16 or n < 8 * k + 100 or arrays.is_mapped(x):  # a tree would load it whole
        return False
    asking = (k + 5) * (500 + 80 * 1.9 ** ((d + scan.dimension) / 2))
    return (3e6 + 750 * n) * parallel.threads() + m * asking < m * scan.cycles


def lists(x: np.ndarray, queries: np.ndarray, measure: Measure, k: int, folds: Folds | None) -> kernels.Best:
    """Each query's k best rows. Where a tie or the query's own fold leaves doubt, its list is left unfilled."""
    from scipy.spatial import KDTree

    tree, best = KDTree(x, leafsize=32, balanced_tree=False), plan.empty_lists(len(queries), k)
    rule = plan.unfiltered(measure, x.shape[1:]).rule
    own_share = np.bincount(folds.references).max() / len(x) if folds else 0
    asked = min(int(k * (1 + 3 * own_share)) + 3, len(x))
    x, queries = read_only(x), read_only(queries)

    def search(block: slice) -> None:
        distances, rows = tree.query(queries[block], asked, p=measure.power)
        rows[np.isinf(distances)] = -1  # the powers overflowed
        if folds:
            rows[folds.references[rows] == folds.queries[block, None]] = -1
        part = kernels.Best(best.costs[block], best.rows[block])
        kernels.refine(rule, x, queries[block], rows, part)
        reached = np.sqrt(part.costs[:, -1]) if measure.power == 2 else part.costs[:, -1]
        part.rows[~(reached * (1 + 1e-9) + 1e-24 < distances[:, -1])] = kernels.NOBODY

    parallel.each(search, parallel.blocks(len(queries), 1024))
    return best
