"""An image as the strength of its edges, by direction and place."""

import math

import numpy as np
from numpy import ndarray

from knnlab.core.jit import kernel
from knnlab.model.features.chain import with_channels

DIRECTIONS = 8


def edges(images: ndarray, cell: float) -> ndarray:
    """(n, 8c, rows, columns) float32 channels, on a centred grid of cells `cell` pixels wide.

    Each pixel's Sobel gradient is split between the two compass directions beside it, and shared
    linearly between the four cells round it. A channel is the square root of what a cell collects.
    """
    pixels = with_channels(images)
    n, h, w, c = pixels.shape
    out = np.empty((n, DIRECTIONS * c, math.ceil(h / cell), math.ceil(w / cell)), np.float32)
    _collect(pixels, grid_places(h, cell), grid_places(w, cell), out)
    return np.sqrt(out, out=out)


def grid_places(size: int, cell: float) -> ndarray:
    """Where each pixel of one axis lies on the grid, in cells from the first cell's middle."""
    return (np.arange(size) - (size - 1) / 2) / cell + (math.ceil(size / cell) - 1) / 2


@kernel
def _collect(images: ndarray, rows: ndarray, columns: ndarray, out: ndarray) -> None:
    n, h, w, c = images.shape
    # Both have a border of one: pixels outside the image are 0, and cells outside the grid are dropped.
    padded = np.zeros((h + 2, w + 2))
    cells = np.empty((DIRECTIONS, out.shape[2] + 2, out.shape[3] + 2))
    for i in range(n):
        for k in range(c):
            for y in range(h):
                for x in range(w):
                    padded[y + 1, x + 1] = images[i, y, x, k]
            cells.fill(0)
            for y in range(h):
                above, level, below = padded[y], padded[y + 1], padded[y + 2]
                row = int(rows[y] + 1)
                low = rows[y] + 1 - row
                for x in range(w):
                    falling, rising = below[x + 2] - above[x], above[x + 2] - below[x]
                    down = falling - rising + 2 * (below[x + 1] - above[x + 1])
                    right = falling + rising + 2 * (level[x + 2] - level[x])
                    if down == 0 and right == 0:
                        continue
                    column = int(columns[x] + 1)
                    far = columns[x] + 1 - column
                    # Channels 0 to 3 point down, up, right and left; 4 to 7 lie between them.
                    straight = (down < 0) + 0 if abs(down) > abs(right) else (right < 0) + 2
                    slanted = 4 + 2 * (down < 0) + (right < 0)
                    for direction, part in (
                        (straight, abs(abs(down) - abs(right))),
                        (slanted, min(abs(down), abs(right)) * math.sqrt(2)),
                    ):
                        d, y0, x0, one = np.uintp(direction), np.uintp(row), np.uintp(column), np.uintp(1)
                        cells[d, y0, x0] += part * (1 - low) * (1 - far)
                        cells[d, y0, x0 + one] += part * (1 - low) * far
                        cells[d, y0 + one, x0] += part * low * (1 - far)
                        cells[d, y0 + one, x0 + one] += part * low * far
            for direction in range(DIRECTIONS):
                for y in range(out.shape[2]):
                    for x in range(out.shape[3]):
                        out[i, k * DIRECTIONS + direction, y, x] = cells[direction, y + 1, x + 1]
