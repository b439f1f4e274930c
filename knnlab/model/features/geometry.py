"""Steps that move pixels, each an affine map found from the image's moments."""

import numpy as np

from knnlab.model.features.chain import with_channels


def moments(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One image's centroid (row, column) and its 2 x 2 central second moments.

    The values, summed over channels, are the mass. A blank image has its centroid at shape / 2.
    """
    centroids, spreads = _moments(with_channels(image[None]))
    return centroids[0], spreads[0]


def recenter(images: np.ndarray) -> np.ndarray:
    pixels = with_channels(images)
    centroids, _ = _moments(pixels)
    size = np.array(images.shape[1:3])
    return _shear(pixels, centroids - size / 2, np.zeros(len(images)), 1).reshape(images.shape)


def derotate(images: np.ndarray) -> np.ndarray:
    pixels = with_channels(images)
    _, v = _moments(pixels)
    angles = -np.arctan2(2 * v[:, 0, 1], v[:, 0, 0] - v[:, 1, 1]) / 2
    cos, sin = np.cos(angles), np.sin(angles)
    turns = np.stack([cos, sin, -sin, cos], axis=1).reshape(-1, 2, 2)
    middle = (np.array(images.shape[1:3]) - 1) / 2
    return _warp(pixels, turns, middle - (turns * middle).sum(axis=2), images.shape[1:3]).reshape(
        images.shape
    )


def deskew(images: np.ndarray, order: int = 1) -> np.ndarray:
    pixels = with_channels(images)
    centroids, v = _moments(pixels)
    tall = v[:, 0, 0] >= 1e-9
    slants = v[:, 0, 1] / np.where(tall, v[:, 0, 0], np.inf)
    offsets = centroids - np.array(images.shape[1:3]) / 2
    offsets[:, 1] -= slants * images.shape[1] / 2
    out = _shear(pixels, offsets, slants, order)
    out[~tall] = pixels[~tall]
    return out.reshape(images.shape)


def resize(pixels: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Resample (n, h, w, c) images linearly, with their corner pixels kept in the corners."""
    steps = (np.array(pixels.shape[1:3]) - 1) / np.maximum(np.array(size) - 1, 1)
    return _warp(pixels, np.tile(np.diag(steps), (len(pixels), 1, 1)), np.zeros((len(pixels), 2)), size)


def _moments(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from knnlab.model.features import loops

    centroids, spreads = np.empty((len(pixels), 2)), np.empty((len(pixels), 2, 2))
    loops.moments(pixels, centroids, spreads)
    return centroids, spreads


def _warp(pixels: np.ndarray, matrices: np.ndarray, offsets: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    from knnlab.model.features import loops

    out = np.zeros((len(pixels), *size, pixels.shape[3]), np.float32)
    loops.warp(pixels, matrices, offsets, out)
    return out


def _shear(pixels: np.ndarray, offsets: np.ndarray, slants: np.ndarray, order: int) -> np.ndarray:
    from knnlab.model.features import loops

    if order > 1:
        from scipy import ndimage

        for axis in (1, 2):
            pixels = ndimage.spline_filter1d(pixels, order, axis, np.float32, "mirror")
    rows, columns = (np.pad(np.arange(size), order, "reflect") for size in pixels.shape[1:3])
    out = np.zeros_like(pixels)
    loops.shear(pixels, offsets, slants, order, rows, columns, out)
    return out
