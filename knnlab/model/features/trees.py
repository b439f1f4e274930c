"""scikit-learn's extra-trees, grown on labelled samples, and the step that weighs columns by them."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from knnlab.core import limits, parallel
from knnlab.core.arrays import flat
from knnlab.model.features import fitted
from knnlab.model.features.step import Training

FEW = 32  #: trees that are enough to weigh columns, or to compare a forest with other distances
_BATCH = 8  # trees that share a random stream, since seeding one costs as much as a small tree
_FAR = 1e30  # standard deviations: past every threshold, and within float32


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees take float32, and see no difference under 1e-7, so they are given standardized columns."""

    scaling: fitted.Scaling
    trees: list[Any]
    importances: np.ndarray  #: each column's share of the fall in Gini impurity

    def leaves(self, x: np.ndarray) -> np.ndarray:
        """(n, trees) numbers of the leaves that the samples fall in."""
        rows = _readable(self.scaling, x)
        kind = np.min_scalar_type(max(tree.node_count for tree in self.trees))
        return np.stack([tree.apply(rows).astype(kind) for tree in self.trees], axis=1)


def grow(train: Training, trees: int) -> Forest:
    """No rows are drawn, so the forest depends neither on their order nor on the number of threads."""
    assert train.y is not None
    x, y = flat(train.x[:]), np.unique(train.y, return_inverse=True)[1]
    key = (trees, x.shape, train.categories, hashlib.sha1(np.ascontiguousarray(x).data).digest())
    if key not in train.learnt:
        train.learnt[key] = _grown(fitted.standardize(replace(train, x=x)), x, y, trees)
    return train.learnt[key]


def _grown(scaling: fitted.Scaling, x: np.ndarray, y: np.ndarray, trees: int) -> Forest:
    from sklearn import config_context
    from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

    classes = int(y.max()) + 1
    # Leaving nodes of under 10 samples whole gained 0.6 points over full trees on the benchmark's tables.
    # Small classes need smaller nodes, and larger ones keep the memory for many rows in bounds.
    split = max(min(10, len(x) // (4 * classes)), len(x) // 5000, 2)
    size = trees * 4 * len(x) // split * (64 + 8 * classes) + 16 * x.size
    limits.need_memory(size, f"Growing {trees:,} trees", "Use a subset, with --train-size.")
    columns = np.asfortranarray(_readable(scaling, x))

    # The variance of the classes' indicators is the Gini impurity. A regressor spares the check of the labels,
    # which takes as long as a small tree, but its work grows with the number of classes.
    kind, target = ExtraTreeClassifier, y
    if classes <= 3:
        kind, target = ExtraTreeRegressor, np.eye(classes)[y] if classes > 2 else y.astype(np.float64)

    def batch(numbers: slice) -> list[Any]:
        random = np.random.RandomState(numbers.start)
        # ExtraTreesClassifier spends three times as long on each small tree, in copying and checking.
        with config_context(skip_parameter_validation=True, assume_finite=True):
            return [
                kind(min_samples_split=split, max_features="sqrt", random_state=random)
                .fit(columns, target, check_input=False)
                .tree_
                for _ in range(numbers.start, numbers.stop)
            ]

    grown = [tree for part in parallel.imap(batch, parallel.blocks(trees, _BATCH)) for tree in part]
    falls = np.sum([tree.compute_feature_importances(normalize=False) for tree in grown], axis=0).clip(0)
    return Forest(scaling, grown, falls / falls.sum() if falls.any() else np.full(len(falls), 1 / len(falls)))


def _readable(scaling: fitted.Scaling, x: np.ndarray) -> np.ndarray:
    return ((flat(x) - scaling.mean) / scaling.scale).clip(-_FAR, _FAR).astype(np.float32)


def weighted(forest: Forest) -> fitted.Scaling:
    """Each standardized column, times its importance as a share of the greatest."""
    with np.errstate(divide="ignore", over="ignore"):
        return replace(
            forest.scaling, scale=forest.scaling.scale * forest.importances.max() / forest.importances
        )


def relevance(train: Training) -> fitted.Scaling:
    return weighted(grow(train, FEW))
