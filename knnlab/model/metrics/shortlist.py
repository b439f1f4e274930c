"""The short vectors on which a deformation distance's candidates are found."""

from functools import partial

import numpy as np

from knnlab.model.features import Chain, Training, fitted, scaling
from knnlab.model.metrics.edges import edges
from knnlab.search.index import Index
from knnlab.search.measure import Measure

_CELLS = 6  # along an image's longer side
_AXES = 64
_SAMPLE = 2_000
_CROWD = 5


def embedding(train: np.ndarray) -> Chain:
    """The map from images to unit vectors: the principal components of their coarse edges.

    The components are half whitened, since the strongest are mostly the deformations to be forgiven.
    """
    side = max(train.shape[1:3]) + 1e-9  # so that rounding cannot add a cell
    coarse = partial(edges, cell=max(1, side / _CELLS))
    sample = Chain((coarse,))(_sample(train))
    axes = fitted.pca(Training(sample), min(_AXES, len(sample), sample[0].size))
    spreads = Chain((axes,))(sample).std(axis=0, dtype=np.float64)
    floor = spreads[0] / 100 or 1.0
    whiten = fitted.Scaling(np.zeros(len(spreads)), np.sqrt(np.maximum(spreads, floor)))
    return Chain((coarse, axes, whiten, partial(scaling.normalize, p=2)))


def crowding(vectors: np.ndarray) -> np.ndarray:
    """How crowded it is round each vector: 1 for the median one, and from 1/4 to 4.

    It is the inverse of the mean distance to the few nearest in a sample of the vectors.
    """
    sample = _sample(vectors)
    found = Index(sample, Measure()).search(vectors, min(_CROWD + 1, len(sample)))
    # The very nearest is left out, since it may be the vector itself.
    room = found.distances[:, 1:].sum(axis=1) + 1e-9
    return np.clip(np.median(room) / room, 1 / 4, 4)


def _sample(x: np.ndarray) -> np.ndarray:
    """Drawn at random, since rows at even steps could all be of one class."""
    return x[np.sort(np.random.default_rng(0).permutation(len(x))[:_SAMPLE])]
