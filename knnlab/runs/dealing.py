"""Deal whole groups into parts of about the wanted sizes. Each function gives every group's part."""

import numpy as np

from knnlab.core.jit import kernel

_GIANT = 5  # times the mean size of a group


def in_order(sizes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Consecutive groups, cut at the borders nearest to the wanted ones. No part is left empty."""
    middles = sizes.cumsum() - sizes / 2
    cuts = np.searchsorted(middles, wanted.cumsum()[:-1])
    ranks = np.arange(1, len(wanted))
    cuts = ranks + np.maximum.accumulate(cuts - ranks).clip(0, max(len(sizes) - len(wanted), 0))
    return np.searchsorted(cuts, np.arange(len(sizes)), "right").astype(np.int32)


def stratified(y: np.ndarray, group: np.ndarray, wanted: np.ndarray, folds: bool) -> np.ndarray:
    """Each class is spread as evenly as the groups allow. Groups must be numbered at random.

    Unless the parts are folds, there are two, and the first gets a group of every class if it has the room.
    """
    sizes, classes = np.bincount(group), int(y.max()) + 1
    cells, counts = np.unique(group.astype(np.int64) * classes + y, return_counts=True)
    owner, label = np.divmod(cells, classes)
    # Large groups first make even folds, but would keep the largest out of every hold-out.
    order = np.argsort(-sizes if folds else sizes == 1, kind="stable")
    part = np.full(len(sizes), -1, np.int32)
    reserved = np.unique(owner[np.unique(label, return_index=True)[1]])
    if not folds:
        fitting = sizes[reserved].cumsum() <= wanted[0]
        reserved = reserved if wanted[0] >= wanted[1] else reserved[: max(fitting.sum(), 1)]
        part[reserved] = 0
        if wanted[0] >= wanted[1]:  # one giant would be most of the hold-out, and leave it no interval
            part[sizes > max(wanted[1] / 2, _GIANT * sizes.mean())] = 0
        order = order[np.argsort(part[order] < 0, kind="stable")]
    starts = np.searchsorted(owner, np.arange(len(sizes) + 1))
    _fill(order, starts, label, counts / np.bincount(y)[label], sizes, wanted, not folds, part)
    free = np.setdiff1d(np.arange(len(sizes)), reserved)
    if not folds and not part.any() and len(free):
        part[free[sizes[free].argmin()]] = 1
    return part


@kernel
def _fill(
    order: np.ndarray, starts: np.ndarray, label: np.ndarray, share: np.ndarray,
    sizes: np.ndarray, wanted: np.ndarray, capped: bool, part: np.ndarray,
) -> None:  # fmt: skip
    """Give each group to the part that lags most in its classes and in size. Its own size favours no part.

    A full part takes no lone row, which makes the sizes exact where they can be; if `capped`, no group either.
    """
    held, filled, n = np.zeros((len(wanted), label.max() + 1)), np.zeros(len(wanted), np.int64), wanted.sum()
    for group in order:
        if part[group] < 0:
            least = np.inf
            for each in range(len(wanted)):
                cost = sizes[group] * filled[each] / n**2
                for at in range(starts[group], starts[group + 1]):
                    cost += share[at] * held[each, label[at]]
                cost /= wanted[each]
                if (capped or sizes[group] == 1) and filled[each] + sizes[group] / 2 > wanted[each]:
                    cost += n
                if cost < least:
                    least, part[group] = cost, each
        filled[part[group]] += sizes[group]
        for at in range(starts[group], starts[group + 1]):
            held[part[group], label[at]] += share[at]
