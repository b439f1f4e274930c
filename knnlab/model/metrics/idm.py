"""The image distortion model: each place in the query picks its own best match nearby in the neighbour.

Images are compared as edge channels on a grid of cells (see `edges`). A move is a whole number of
half cells, at most `warp` on each axis; between cells the neighbour's channels are interpolated
cubically, and outside the grid they are 0. A cell's cost for a move is the squared difference of
the channels, averaged over the cells within `context` of it with binomial weights. The distance is
the square root of the sum of each cell's least cost, times the neighbour's crowding to the power
`hubs`: images in crowded places are near too many queries.

A channel is held as one flat line, its rows parted by blank cells. A move is then an offset, and
every loop runs over the whole line at full SIMD width.
"""

import itertools
import math

import numpy as np
from numpy import ndarray

from knnlab.core import limits, parallel
from knnlab.core.jit import kernel
from knnlab.model.features.chain import with_channels
from knnlab.model.metrics.edges import DIRECTIONS, edges, grid_places
from knnlab.model.metrics.searchers import Match
from knnlab.model.metrics.shortlist import crowding, embedding

_CELLS = 14  # roughly, along an image's longer side, unless `cell` is given
_LANES = 16  # float32 values in a cache line


class Idm:
    def __init__(
        self, train: ndarray, shortlist: int, warp: int, context: int, cell: float, hubs: float
    ) -> None:
        cell = max(cell or round(max(train.shape[1:3]) / _CELLS), 1)
        self.train, self.shortlist, self.context, self.cell = train, shortlist, context, cell
        self.embed = embedding(train)
        self.vectors = self.embed(train)
        self.handicaps = crowding(self.vectors) ** hubs if hubs else np.ones(len(train))
        channels, rows, columns = edges(train[:1], cell).shape[1:]
        self.grid = rows, columns
        # How many cells past the grid a move, with its interpolation, or the context reaches.
        blank = max((warp + 1) // 2 + 1, context)
        self.stride = columns + blank
        self.margin = _whole_lanes(blank * (self.stride + 1))
        self.inside = self._lines(np.ones((rows, columns), np.float32))
        # Shortest first, so that a draw is shown as the smallest move.
        moves = itertools.product(range(-warp, warp + 1), repeat=2)
        self.moves = np.array(sorted(moves, key=lambda move: math.hypot(*move)))

        shape = (len(train), channels, len(self.inside))
        limits.need_memory(math.prod(shape), "idm", "Use a subset, or larger cells, as in idm:cell=4.")
        self.codes, self.scales = np.empty(shape, np.uint8), np.empty(len(train), np.float32)

        def fill(block: slice) -> None:
            self.codes[block], self.scales[block] = self._encode(train[block])

        parallel.each(fill, parallel.blocks(len(train), max(1, 2**18 // self.codes[0].size)))

    def distances(self, queries: ndarray, candidates: ndarray) -> ndarray:
        out = np.empty(candidates.shape)
        for i, query in enumerate(self._decode(queries)):
            out[i] = np.sqrt(self._costs(query, candidates[i], self.moves).sum(axis=1, dtype=np.float64))
        return out * self.handicaps[candidates]

    def explain(self, query: ndarray, neighbour: int) -> Match:
        from scipy import ndimage

        lines = self._decode(query[None])[0]
        costs = [self._costs(lines, np.array([neighbour]), move[None])[0] for move in self.moves]
        chosen = np.argmin(costs, axis=0)[self.inside > 0].reshape(self.grid)
        rows, columns = (
            np.rint(grid_places(size, self.cell)).astype(int).clip(0, cells - 1)
            for size, cells in zip(query.shape, self.grid)
        )
        field = -self.moves[chosen[np.ix_(rows, columns)]] * self.cell / 2
        image = with_channels(self.train[neighbour][None])[0]
        places = np.indices(image.shape, dtype=float)
        places[:2] -= np.moveaxis(field, 2, 0)[..., None]
        return Match(ndimage.map_coordinates(image, places, order=1).reshape(query.shape), field)

    def _costs(self, query: ndarray, candidates: ndarray, moves: ndarray) -> ndarray:
        out = np.empty((len(candidates), len(self.inside)), np.float32)
        codes, scales = self.codes[candidates], self.scales[candidates]
        _least_costs(query, codes, scales, moves, self.context, self.stride, self.margin, self.inside, out)
        return out

    def _encode(self, images: ndarray) -> tuple[ndarray, ndarray]:
        """Channels rounded to 255ths of each image's strongest, and the size of a 255th."""
        channels = edges(images, self.cell)
        scales = channels.max(axis=(1, 2, 3)) / 255
        channels /= np.where(scales > 0, scales, 1)[:, None, None, None]
        return self._lines(np.rint(channels, out=channels).astype(np.uint8)), scales

    def _decode(self, images: ndarray) -> ndarray:
        codes, scales = self._encode(images)
        return codes * scales[:, None, None]

    def _lines(self, grids: ndarray) -> ndarray:
        *lead, rows, columns = grids.shape
        lines = np.zeros((*lead, _whole_lanes(rows * self.stride)), grids.dtype)
        lines[..., : rows * self.stride].reshape(*lead, rows, self.stride)[..., :columns] = grids
        return lines


def _whole_lanes(size: int) -> int:
    return _LANES * math.ceil(size / _LANES)


@kernel
def _least_costs(
    query: ndarray,
    codes: ndarray,
    scales: ndarray,
    moves: ndarray,
    context: int,
    stride: int,
    margin: int,
    inside: ndarray,
    out: ndarray,
) -> None:
    """out[j, i]: the least cost, over the moves, of the query's cell i against candidate j.

    Lines lie end to end, with `margin` zeros round each. Indices are unsigned, since the test for
    negative ones would stop the loops from vectorising.
    """
    channels, n = query.shape
    pitch = n + margin
    fixed, best = _zeros(channels * n).reshape(channels, n), _zeros(n)
    # The candidate, then itself half a cell to the right, half a cell down, and both.
    size = channels * pitch + 3 * margin
    phases = _zeros(4 * size).reshape(4, size)
    costs, spare = _zeros(len(moves) * pitch + margin), _zeros(len(moves) * pitch + margin)
    one, row, line = np.uintp(1), np.uintp(stride), np.uintp(n)
    for c in range(channels):
        for i in range(line):
            fixed[c, i] = query[c, i]
    for j in range(len(codes)):
        scale = scales[j]
        for c in range(channels):
            first = np.uintp(2 * margin + c * pitch)
            for i in range(line):
                phases[0, first + i] = codes[j, c, i] * scale
        _halfway(phases[0], one, phases[1])
        _halfway(phases[0], row, phases[2])
        _halfway(phases[1], row, phases[3])
        costs.fill(0)
        for m in range(len(moves)):
            down, right = moves[m, 0], moves[m, 1]
            phase, first = np.uintp(2 * (down & 1) + (right & 1)), np.uintp(margin + m * pitch)
            start = 2 * margin + (down >> 1) * stride + (right >> 1)
            for group in range(channels // DIRECTIONS):
                for i in range(line):
                    total = costs[first + i]
                    for k in range(DIRECTIONS):
                        c = group * DIRECTIONS + k
                        gap = fixed[np.uintp(c), i] - phases[phase, np.uintp(start + c * pitch) + i]
                        total += gap * gap
                    costs[first + i] = total * inside[i]
        for _ in range(context):
            _smooth(costs, row, spare)
            _smooth(spare, one, costs)
        best.fill(np.inf)
        for m in range(len(moves)):
            first = np.uintp(margin + m * pitch)
            for i in range(line):
                best[i] = min(best[i], costs[first + i])
        for i in range(line):
            out[j, i] = best[i] * inside[i]


@kernel
def _halfway(values: ndarray, step: np.uintp, out: ndarray) -> None:
    """out[i] is the cubic interpolation between values[i] and values[i + step]."""
    for i in range(step, np.uintp(len(values)) - step - step):
        near, far = values[i] + values[i + step], values[i - step] + values[i + step + step]
        out[i] = (np.float32(9) * near - far) / np.float32(16)


@kernel
def _smooth(values: ndarray, step: np.uintp, out: ndarray) -> None:
    for i in range(step, np.uintp(len(values)) - step):
        out[i] = (values[i - step] + values[i + step] + np.float32(2) * values[i]) / np.float32(4)


@kernel
def _zeros(size: int) -> ndarray:
    """float32 zeros that start on a cache line, so that a vector's load does not straddle two."""
    spare = np.zeros(size + _LANES, np.float32)
    skip = -np.intp(spare.ctypes.data) // 4 % _LANES
    return spare[skip : skip + size]
