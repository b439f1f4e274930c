"""Take the desk and the ruled lines out of a photo of a figure. Ink is light here, and paper is 0."""

import numpy as np

_ALONG_EDGE = 0.4  # of a side: a blot that touches the edge for so long is the desk
_STEEPEST = 0.18  # ten degrees
_PROBES = 40  # places at which a line is looked for across the picture
_THICKEST = 0.02  # of the picture's longer side


def cleared(ink: np.ndarray, least: float) -> np.ndarray:
    """`least` is the faintest ink that counts. If none would be left, it was all figure."""
    desk = _desk(ink, least)
    rest = _unruled(_unruled(ink, desk, least).T, desk.T, least).T
    rest = np.where(desk, 0, rest)
    return rest if rest.max() >= max(least, 0.2 * ink.max()) else ink


def _desk(ink: np.ndarray, least: float) -> np.ndarray:
    from scipy import ndimage

    # Lines and thin strokes go first, so that they do not join the figure to the desk.
    width = int(_THICKEST * max(ink.shape)) | 1
    padded = np.pad(ink > max(least, 0.25 * ink.max()), width, mode="edge")
    blots, _ = ndimage.label(ndimage.grey_opening(padded, width)[width:-width, width:-width])
    edges = (blots[0], blots[-1], blots[:, 0], blots[:, -1])
    long = [np.flatnonzero(np.bincount(edge)[1:] > _ALONG_EDGE * len(edge)) + 1 for edge in edges]
    desk = np.isin(blots, np.concatenate(long))
    # A figure that was cropped to its edges may touch one too, but it also has most of the ink in the middle.
    middle = tuple(slice(side // 3, -side // 3) for side in ink.shape)
    if ink[middle][desk[middle]].sum() > ink[middle][~desk[middle]].sum() and desk[middle].mean() > 0.1:
        return np.zeros_like(desk)
    return ndimage.maximum_filter(desk, 2 * width + 1)


def _unruled(ink: np.ndarray, desk: np.ndarray, least: float) -> np.ndarray:
    """Without the thin, straight lines that cross the picture from left to right."""
    from scipy import ndimage

    height, width = ink.shape
    faintest = np.median(ink) + least  # above the paper's grain
    if np.mean(((ink >= faintest) | desk).any(axis=0)) < 0.9:
        return ink
    near = np.where(desk, np.inf, ndimage.maximum_filter1d(ink, 3, axis=0))
    reach = int(_STEEPEST * width) + 1
    near = np.pad(near, ((2 * reach, 2 * reach), (0, 0)), constant_values=np.inf)
    starts, probes = np.arange(reach, height + 3 * reach), np.linspace(0, width - 1, _PROBES).astype(int)
    level = np.zeros(near.shape, np.float32)
    for rise in range(-reach, reach + 1):
        path = np.round(rise * np.arange(width) / width).astype(int)
        seen = np.sort(near[starts[:, None] + path[probes], probes], axis=1)
        found = (seen[:, 1] >= faintest) & (np.isfinite(seen).sum(axis=1) >= _PROBES // 4)
        for start, values in zip(starts[found], seen[found]):
            place = start + path, np.arange(width)
            level[place] = np.maximum(level[place], np.median(values[np.isfinite(values)]))
    level = ndimage.maximum_filter1d(level, 3, axis=0)[2 * reach : -2 * reach]
    strokes = ndimage.grey_opening(ink, (int(_THICKEST * max(ink.shape)) | 1, 1))
    # On a line, keep the strokes that cross it, and what is much darker than it is.
    return np.where((level > 0) & (ink < 1.5 * level), strokes, ink)
