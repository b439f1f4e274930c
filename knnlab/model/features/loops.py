"""The steps' Numba kernels. Images are (n, h, w, c) float32, and results go to `out`."""

import math

import numpy as np
from numpy import ndarray

from knnlab.core.jit import kernel

_EDGE = 1e-9  # a position this near the border is on it, whatever the rounding
_LANES = 64


@kernel
def correlate(
    images: ndarray, down: ndarray, right: ndarray, rows: ndarray, columns: ndarray, out: ndarray
) -> None:
    """Separable correlation. `rows` and `columns` give the source of each place in the padded image.

    The padded image is one flat array, so that each tap is one long loop however narrow the image.
    """
    n, h, w, c = images.shape
    stride = len(columns) * c
    padded = np.empty(len(rows) * stride, np.float32)
    half = np.empty(h * stride, np.float32)
    whole = np.empty(len(half) - (len(right) - 1) * c, np.float32)
    sources = np.empty(stride, np.uintp)
    for x in range(stride):
        sources[x] = columns[x // c] * c + x % c
    lines, out_lines = images.reshape(n, h, w * c), out.reshape(n, h, w * c)
    for i in range(n):
        for y in range(len(rows)):
            source, target = lines[i, rows[y]], padded[y * stride :]
            for x in range(stride):
                target[x] = source[sources[x]]
        _correlate_flat(padded, down, stride, half)
        _correlate_flat(half, right, c, whole)
        for y in range(h):
            source, target = whole[y * stride :], out_lines[i, y]
            for x in range(w * c):
                target[x] = source[x]


@kernel
def _correlate_flat(values: ndarray, taps: ndarray, step: int, out: ndarray) -> None:
    """Opposite taps go in pairs, so that a constant's derivative is exactly 0."""
    radius = len(taps) // 2
    sign = np.float32(1 if taps[0] == taps[-1] else -1)
    middle, tap = values[radius * step :], taps[radius]
    for i in range(len(out)):
        out[i] = tap * middle[i]
    for k in range(1, radius + 1):
        before, after, tap = values[(radius - k) * step :], values[(radius + k) * step :], taps[radius + k]
        for i in range(len(out)):
            out[i] += tap * (after[i] + sign * before[i])


@kernel
def moments(images: ndarray, centroids: ndarray, spreads: ndarray) -> None:
    n, h, w, c = images.shape
    mass = np.empty((h, w))
    for i in range(n):
        total = down = right = v00 = v01 = v11 = 0.0
        for y in range(h):
            for x in range(w):
                m = np.float64(images[i, y, x, 0])
                for k in range(1, c):
                    m += images[i, y, x, k]
                mass[y, x] = m
                total += m
                down += m * y
                right += m * x
        if total == 0:
            total, down, right = 1.0, h / 2, w / 2
        else:
            down, right = down / total, right / total
            for y in range(h):
                for x in range(w):
                    v00 += mass[y, x] * (y - down) * (y - down)
                    v01 += mass[y, x] * (y - down) * (x - right)
                    v11 += mass[y, x] * (x - right) * (x - right)
        centroids[i, 0], centroids[i, 1] = down, right
        spreads[i, 0, 0], spreads[i, 1, 1] = v00 / total, v11 / total
        spreads[i, 0, 1] = spreads[i, 1, 0] = v01 / total


@kernel
def warp(images: ndarray, matrices: ndarray, offsets: ndarray, out: ndarray) -> None:
    """Sample image i linearly at matrices[i] @ p + offsets[i]. Where that is outside it, `out` stays."""
    n, h, w, c = images.shape
    for i in range(n):
        yy, yx, xy, xx = matrices[i, 0, 0], matrices[i, 0, 1], matrices[i, 1, 0], matrices[i, 1, 1]
        for k in range(c):
            image = images[i, :, :, k]
            for row in range(out.shape[1]):
                start_y, start_x = offsets[i, 0] + yy * row, offsets[i, 1] + xy * row
                for column in range(out.shape[2]):
                    y, x = start_y + yx * column, start_x + xx * column
                    if -_EDGE <= y <= h - 1 + _EDGE and -_EDGE <= x <= w - 1 + _EDGE:
                        # Unsigned indices spare the test for negative ones.
                        y0, x0 = np.uintp(int(y)), np.uintp(int(x))
                        y1, x1 = np.uintp(min(int(y) + 1, h - 1)), np.uintp(min(int(x) + 1, w - 1))
                        fy, fx = y - int(y), x - int(x)
                        top = (1 - fx) * image[y0, x0] + fx * image[y0, x1]
                        bottom = (1 - fx) * image[y1, x0] + fx * image[y1, x1]
                        out[i, row, column, k] = (1 - fy) * top + fy * bottom


@kernel
def shear(
    splines: ndarray,
    offsets: ndarray,
    slants: ndarray,
    order: int,
    rows: ndarray,
    columns: ndarray,
    out: ndarray,
) -> None:
    """Add image i's value at (y, x + slants[i] y) + offsets[i] to out[i, y, x], where that is inside it.

    `splines` holds B-spline coefficients; `rows` and `columns` extend them by `order` on each side.
    A row of the result has one set of weights, which makes this quicker than `warp`.
    """
    n, h, w, c = splines.shape
    down, right, line = np.empty(order + 1), np.empty(order + 1), np.empty(len(columns))
    for i in range(n):
        for y in range(h):
            place, shift = offsets[i, 0] + y, offsets[i, 1] + slants[i] * y
            if not (-_EDGE <= place <= h - 1 + _EDGE and abs(shift) < w):
                continue
            first, last = max(math.ceil(-shift - _EDGE), 0), min(math.floor(w - 1 - shift + _EDGE), w - 1)
            top, left = _spline_weights(place, down) + order, _spline_weights(shift, right) + order
            for k in range(c):
                line.fill(0)
                for a in range(order + 1):
                    row, weight = np.uintp(rows[top + a]), down[a]
                    for x in range(len(columns)):
                        line[x] += weight * splines[i, row, np.uintp(columns[x]), k]
                for b in range(order + 1):
                    weight = right[b]
                    for x in range(first, last + 1):
                        out[i, y, np.uintp(x), k] += weight * line[np.uintp(left + b + x)]


@kernel(inline="always")
def _spline_weights(place: float, weights: ndarray) -> int:
    """Fill in the B-spline's weights at `place`, by de Boor's recurrence. Returns the first one's index."""
    order = len(weights) - 1
    start = math.floor(place - (order - 1) / 2)
    t = place - (order - 1) / 2 - start
    weights[0] = 1
    for k in range(1, order + 1):
        weights[k] = t * weights[k - 1] / k
        for j in range(k - 1, 0, -1):
            weights[j] = ((t + k - j) * weights[j - 1] + (j + 1 - t) * weights[j]) / k
        weights[0] *= (1 - t) / k
    return start


@kernel
def project(rows: ndarray, axes: ndarray, out: ndarray) -> None:
    """out = rows @ axes.T, with each sum taken in one fixed order.

    BLAS rounds a row differently by its place in the batch, so twins would not stay twins.
    Here each row has a SIMD lane of its own.
    """
    n, d = rows.shape
    four = np.zeros((4, _LANES))
    for start in range(0, n, _LANES):
        count = min(_LANES, n - start)
        sums = np.zeros((len(axes), _LANES))
        for j in range(0, d, 4):
            for k in range(4):
                for i in range(count):
                    four[k, i] = rows[start + i, j + k] if j + k < d else 0.0
            j1, j2, j3 = min(j + 1, d - 1), min(j + 2, d - 1), min(j + 3, d - 1)
            for a in range(len(axes)):
                w0, w1, w2, w3 = axes[a, j], axes[a, j1], axes[a, j2], axes[a, j3]
                for i in range(_LANES):
                    sums[a, i] += (w0 * four[0, i] + w1 * four[1, i]) + (w2 * four[2, i] + w3 * four[3, i])
        for i in range(count):
            for a in range(len(axes)):
                out[start + i, a] = sums[a, i]
