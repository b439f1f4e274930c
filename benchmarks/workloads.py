"""The cells of the search benchmark: data, sizes, metric, and the speed-up that each aims for."""

from typing import NamedTuple

import numpy as np

from knnlab import datasets
from knnlab.model import features


class Cell(NamedTuple):
    data: str
    n: int
    d: int
    m: int
    k: int = 10
    metric: str = "euclidean"
    target: float = 1

    def __str__(self):
        queries = "1 query" if self.m == 1 else f"{self.m:,} queries"
        return f"{self.data} {self.n:,} x {self.d:,}, {queries}, k = {self.k}, {self.metric}"


MNIST = ("mnist", 60_000, 784)
CELLS = [
    Cell(*MNIST, 10_000, target=10),
    Cell(*MNIST, 10_000, metric="manhattan", target=30),
    Cell(*MNIST, 10_000, metric="sliding", target=10),
    Cell(*MNIST, 10_000, metric="chebyshev", target=20),
    Cell(*MNIST, 10_000, metric="minkowski:3", target=20),
    Cell(*MNIST, 10_000, metric="cosine"),
    Cell(*MNIST, 10_000, k=1),
    Cell(*MNIST, 10_000, k=200),
    Cell(*MNIST, 100),
    Cell(*MNIST, 1),
    Cell("gradients", 60_000, 1568, 10_000, target=4),
    Cell("gradients", 60_000, 1568, 10_000, metric="cosine", target=4),
    Cell("embeddings", 100_000, 768, 10_000, target=4),
    Cell("embeddings", 100_000, 384, 10_000, metric="cosine", target=4),
    Cell("embeddings", 50_000, 768, 5_000, k=200, metric="cosine", target=4),
    Cell("colour", 50_000, 3072, 5_000),
    Cell("gaussian", 100_000, 128, 10_000, target=2),
    Cell("gaussian", 100_000, 384, 5_000, target=2),
    Cell("gaussian", 50_000, 768, 5_000, target=2),
    Cell("gaussian", 1_000_000, 128, 1_000, target=2),
    Cell("gaussian", 1_000_000, 128, 10),
    Cell("gaussian", 1_000_000, 128, 1),
    Cell("gaussian", 20_000, 3072, 1_000),
    Cell("gaussian", 100_000, 32, 10_000, k=100),
    Cell("gaussian", 100_000, 16, 10_000),
    Cell("gaussian", 100_000, 8, 10_000),
    Cell("gaussian", 1_000_000, 4, 10_000),
    Cell("gaussian", 10_000, 4, 10_000, k=1),
    Cell("gaussian", 50_000, 128, 2_000, metric="manhattan"),
    Cell("gaussian", 50_000, 128, 2_000, metric="chebyshev"),
    Cell("gaussian", 50_000, 128, 2_000, metric="minkowski:1.5"),
    Cell("gaussian", 1_000, 4, 1, k=1),
    Cell("gaussian", 1_000, 64, 100),
    Cell("gaussian", 1_000, 64, 10_000),
    Cell("gaussian", 1_000, 784, 1_000, k=200),
    Cell("blobs", 200_000, 64, 10_000),
    Cell("blobs", 50_000, 512, 5_000),
    Cell("blobs", 200_000, 8, 10_000),
    Cell("table", 200_000, 30, 10_000),
    Cell("table", 200_000, 30, 10_000, metric="mahalanobis"),
    Cell("table", 200_000, 12, 10_000, metric="manhattan"),
    Cell("bytes", 200_000, 128, 5_000),
]


def make(cell):
    """References and queries, as rows."""
    if cell.data in ("mnist", "gradients"):
        steps = features.parse("gradient:1.5" if cell.data == "gradients" else "none")
        parts = (
            features.fit(steps, features.Training(split.x))[1]
            for split in datasets.load("mnist").splits.values()
        )
        return [x.reshape(len(x), -1)[:size] for x, size in zip(parts, (cell.n, cell.m))]
    x = SYNTHETIC[cell.data](np.random.default_rng(1), cell.n + cell.m, cell.d)
    return x[: cell.n], x[cell.n :]


def gaussian(rng, n, d):
    return rng.standard_normal((n, d), np.float32)


def blobs(rng, n, d):
    """100 tight clusters, far apart."""
    return gaussian(rng, n, d) + rng.uniform(-10, 10, (100, d)).astype(np.float32)[rng.integers(100, size=n)]


def embeddings(rng, n, d):
    """1,000 overlapping classes, whose i-th principal variance is 1/i, off the origin."""
    x = gaussian(rng, n, d) + gaussian(rng, 1000, d)[rng.integers(1000, size=n)]
    turn = np.linalg.qr(gaussian(rng, d, d))[0] / np.sqrt(np.arange(1, d + 1, dtype=np.float32))[:, None]
    return x @ turn + 0.1


def colour(rng, n, d):
    """32 x 32 x 3 bytes with the 1/f spectrum of photographs."""
    frequency = np.hypot(*np.meshgrid(np.fft.rfftfreq(32), np.fft.fftfreq(32))).astype(np.float32) + 0.02
    noise = rng.standard_normal((n, 3, 32, 32), np.float32) + 2 * rng.standard_normal(
        (n, 1, 32, 32), np.float32
    )
    x = np.fft.irfft2(np.fft.rfft2(noise) / frequency)
    return (x * (60 / x.std()) + 128).clip(0, 255).astype(np.uint8).reshape(n, d)


def table(rng, n, d):
    """Skewed float64 columns in units that span a factor of 1,000."""
    return rng.lognormal(size=(n, d)) * np.logspace(0, 3, d)


def random_bytes(rng, n, d):
    return rng.integers(256, size=(n, d), dtype=np.uint8)


SYNTHETIC = {"bytes": random_bytes} | {f.__name__: f for f in (gaussian, blobs, embeddings, colour, table)}
