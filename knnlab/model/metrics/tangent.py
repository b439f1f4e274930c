"""Two-sided tangent distance: the gap between two images when both may deform a little.

Each image has seven tangents, made from its Gaussian derivatives and scaled to length 1. With T
holding both images' tangents, the squared distance is the least value over a of
|query - neighbour - T a|² + penalty |a|². The penalty also keeps the solution unique.
"""

import numpy as np
from numpy import ndarray

from knnlab.core.jit import kernel
from knnlab.model.features.chain import with_channels
from knnlab.model.features.filters import gaussian
from knnlab.model.metrics.searchers import Match
from knnlab.model.metrics.shortlist import embedding

_TANGENTS = 7


class Tangent:
    def __init__(self, train: ndarray, shortlist: int, sigma: float, penalty: float) -> None:
        self.train, self.shortlist, self.sigma, self.penalty = train, shortlist, sigma, float(penalty)
        self.embed = embedding(train)
        self.vectors = self.embed(train)

    def distances(self, queries: ndarray, candidates: ndarray) -> ndarray:
        out = np.empty(candidates.shape)
        for i, query in enumerate(queries):
            out[i] = self._fit(query, candidates[i])[0]
        return out

    def explain(self, query: ndarray, neighbour: int) -> Match:
        """Both images' deformations are shown on the neighbour, so it lacks only the remaining gap."""
        _, gap = self._fit(query, np.array([neighbour]))
        return Match((query - gap.reshape(query.shape)).astype(np.float32), None)

    def _fit(self, query: ndarray, candidates: ndarray) -> tuple[ndarray, ndarray]:
        """The distances to the candidates, and the gap that remains to the last of them."""
        images = with_channels(np.concatenate([query[None], self.train[candidates]]))
        down, right = gaussian(images, self.sigma, 1, 0), gaussian(images, self.sigma, 0, 1)
        y, x, _ = np.indices(images.shape[1:]).reshape(3, -1)
        y, x = y - y[-1] / 2, x - x[-1] / 2
        out, gap = np.empty(len(candidates)), np.empty(query.size)
        _gaps(*(a.reshape(len(a), -1) for a in (images, down, right)), y, x, self.penalty, out, gap)
        return out, gap


@kernel
def _gaps(
    images: ndarray,
    down: ndarray,
    right: ndarray,
    y: ndarray,
    x: ndarray,
    penalty: float,
    out: ndarray,
    gap: ndarray,
) -> None:
    """Image 0 is the query. The normal equations are solved by Cholesky's method, row by row."""
    size = 2 * _TANGENTS
    tangents, factor, weights = np.empty((size, len(gap))), np.zeros((size, size)), np.empty(size)
    for j in range(len(images)):
        # The query's rows of the factor are the same for every candidate.
        first = _TANGENTS if j else 0
        for i in range(len(gap)):
            dy, dx = np.float64(down[j, i]), np.float64(right[j, i])
            tangents[first, i] = dx
            tangents[first + 1, i] = dy
            tangents[first + 2, i] = y[i] * dx - x[i] * dy  # rotation
            tangents[first + 3, i] = x[i] * dx + y[i] * dy  # scale
            tangents[first + 4, i] = x[i] * dx - y[i] * dy  # stretch along the axes
            tangents[first + 5, i] = y[i] * dx + x[i] * dy  # stretch along the diagonals
            tangents[first + 6, i] = np.sqrt(dx * dx + dy * dy)  # thickness
        for a in range(first, first + _TANGENTS):
            length = np.sqrt(_dot(tangents[a], tangents[a]))
            scale = 1 / length if length else 0.0
            for i in range(len(gap)):
                tangents[a, i] *= scale
            for b in range(a + 1):
                rest = _dot(tangents[a], tangents[b]) - _dot(factor[a, :b], factor[b, :b])
                factor[a, b] = rest / factor[b, b] if b < a else np.sqrt(rest + penalty)
        if j == 0:
            continue
        for i in range(len(gap)):
            gap[i] = np.float64(images[0, i]) - images[j, i]
        for a in range(size):
            weights[a] = (_dot(tangents[a], gap) - _dot(factor[a, :a], weights[:a])) / factor[a, a]
        for a in range(size - 1, -1, -1):
            weight = weights[a] = weights[a] / factor[a, a]
            for b in range(a):
                weights[b] -= factor[a, b] * weight
            for i in range(len(gap)):
                gap[i] -= weight * tangents[a, i]
        out[j - 1] = np.sqrt(_dot(gap, gap) + penalty * _dot(weights, weights))


@kernel(fastmath={"reassoc"})
def _dot(a: ndarray, b: ndarray) -> float:
    """The compiler orders the sum for SIMD. That order depends only on the length."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
