"""Gaussian filters, as scipy.ndimage defines them: cut off at 4 sigma, with reflected borders."""

from functools import lru_cache

import numpy as np

from knnlab.model.features import geometry
from knnlab.model.features.chain import with_channels


def blur(images: np.ndarray, sigma: float) -> np.ndarray:
    return gaussian(images, sigma, 0, 0)


def laplacian(images: np.ndarray, sigma: float) -> np.ndarray:
    return gaussian(images, sigma, 2, 0) + gaussian(images, sigma, 0, 2)


def gradient(images: np.ndarray, sigma: float, power: int = 1, zoom: float = 1) -> np.ndarray:
    """(n, h, w, 2c): each channel's derivative down the rows, then each one's along them."""
    images = with_channels(images)
    both = np.concatenate([gaussian(images, sigma, 1, 0), gaussian(images, sigma, 0, 1)], axis=3)
    if power != 1:
        both **= power
    return both if zoom == 1 else geometry.resize(both, gradient_shape(images.shape[1:], zoom)[:2])


def gradient_shape(shape: tuple[int, ...], zoom: float, **_: float) -> tuple[int, ...]:
    height, width, channels = (*shape, 1)[:3]
    return max(1, round(height * zoom)), max(1, round(width * zoom)), 2 * channels


def gaussian(images: np.ndarray, sigma: float, down: int, right: int) -> np.ndarray:
    """The Gaussian derivative of order `down` on axis 0 and `right` on axis 1 of each image."""
    from knnlab.model.features import loops

    down_taps, rows = _axis(images.shape[1], sigma, down)
    right_taps, columns = _axis(images.shape[2], sigma, right)
    pixels = with_channels(images)
    out = np.empty_like(pixels)
    loops.correlate(pixels, down_taps, right_taps, rows, columns, out)
    return out.reshape(images.shape)


@lru_cache(32)
def _axis(size: int, sigma: float, order: int) -> tuple[np.ndarray, np.ndarray]:
    """The filter's taps along one axis, and the pixel behind each place of that axis when padded."""
    radius = int(4 * sigma + 0.5)
    taps = np.ones(1)
    if radius:
        z = np.arange(-radius, radius + 1) / sigma
        bell = np.exp(-z * z / 2)
        taps = bell / bell.sum() * (1, z, z * z - 1)[order] / sigma**order
    return taps.astype(np.float32), np.pad(np.arange(size), radius, "symmetric")
