"""The cells of the search benchmark: data, sizes, metric, and the speed-up that each aims for."""

from typing import NamedTuple

import numpy as np
import sentences

from knnlab import datasets
from knnlab.model import features


class Cell(NamedTuple):
    data: str
    n: int
    d: int
    m: int
    k: int = 10
    metric: str = "euclidean"
    targets: tuple[float, float] = (1, 1)  #: with AVX2, and with VNNI

    def __str__(self):
        queries = "1 query" if self.m == 1 else f"{self.m:,} queries"
        return f"{self.data} {self.n:,} x {self.d:,}, {queries}, k = {self.k}, {self.metric}"


MNIST, SENTENCES = ("mnist", 60_000, 784), ("sentences", 30_000, 384, 5_000)
FEW = {"targets": (1.5, 1.5)}
AWKWARD = (20_000, 256, 1_000)
CELLS = [
    Cell(*MNIST, 10_000, targets=(15, 30)),
    Cell(*MNIST, 10_000, metric="sliding", targets=(15, 29)),
    Cell(*MNIST, 10_000, metric="manhattan", targets=(30, 48)),
    Cell(*MNIST, 1_000, metric="chebyshev", targets=(20, 20)),
    Cell(*MNIST, 1_000, metric="minkowski:3", targets=(20, 20)),
    Cell("textured", 60_000, 784, 10_000, targets=(12, 20)),
    Cell("colour", 30_000, 3072, 5_000, targets=(12, 20)),
    Cell("gradients", 60_000, 1568, 10_000, metric="cosine", targets=(8, 20)),
    Cell(*SENTENCES, k=20, metric="cosine", targets=(4, 8)),
    Cell("embeddings", 100_000, 384, 10_000, k=20, targets=(4, 8)),
    Cell(*MNIST, 10_000, k=200, targets=(4, 5)),
    Cell(*SENTENCES, k=200, metric="cosine", targets=(4, 5)),
    Cell("gaussian", 100_000, 128, 10_000, targets=(2, 5)),
    Cell("gaussian", 50_000, 768, 5_000, targets=(2, 5)),
    Cell("gaussian", 10_000, 2, 10_000, **FEW),
    Cell("gaussian", 1_000_000, 4, 10_000, **FEW),
    Cell("gaussian", 300_000, 6, 20_000, **FEW),
    Cell("blobs", 200_000, 8, 10_000, **FEW),
    Cell("gaussian", 100_000, 12, 10_000, **FEW),
    Cell(*MNIST, 100, **FEW),
    Cell(*MNIST, 30, **FEW),
    Cell(*MNIST, 10, **FEW),
    Cell("gaussian", 500_000, 128, 10, **FEW),
    Cell(*MNIST, 1),
    Cell("cauchy", *AWKWARD),
    Cell("sentinels", *AWKWARD),
    Cell("far queries", *AWKWARD),
    Cell("rescaled queries", *AWKWARD),
    Cell("far clusters", *AWKWARD),
    Cell("repeated", *AWKWARD),
    Cell("gaussian", 1_000, 784, 1_000, k=200),
    Cell("gaussian", 1_000, 64, 10_000),
    Cell("gaussian", 3_000, 20, 3_000, k=51),
    Cell("one-hot", 30_000, 105, 10_000, k=51),
    Cell("table", 200_000, 30, 10_000),
    Cell("table", 20_000, 12, 5_000, k=51, metric="manhattan"),
]


def make(cell):
    """References and queries, as rows."""
    rng, n = np.random.default_rng(1), cell.n
    if cell.data in ("mnist", "gradients", "textured"):
        mnist = datasets.load("mnist")
        x = np.concatenate([mnist.train.x[:n], mnist.test.x[: cell.m]])
        if cell.data == "gradients":
            x = features.fit(features.parse("gradient:1.5"), features.Training(x))[1]
        elif cell.data == "textured":
            x = textured(rng, x)
    elif cell.data == "sentences":
        x = sentences.embedded(n + cell.m)
    elif cell.data.endswith(" queries"):
        x = gaussian(rng, n + cell.m, cell.d)
        x[n:] = x[n:] + 50 if cell.data == "far queries" else x[n:] * 255
    else:
        x = SYNTHETIC[cell.data](rng, n + cell.m, cell.d)
    return x[:n].reshape(n, -1), x[n:].reshape(cell.m, -1)


def textured(rng, digits):
    """Digits of varied brightness, with grain in their strokes: a flatter spectrum than MNIST's."""
    ink = rng.uniform(0.6, 1, (len(digits), 1, 1)).astype(np.float32)
    return (digits * ink * (0.35 + 0.65 * rng.random(digits.shape, np.float32))).astype(np.uint8)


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


def one_hot(rng, n, d):
    """Five standardised numbers and ten lopsided categories of ten levels, as in a census."""
    levels = np.minimum(rng.geometric(0.6, (n, (d - 5) // 10)) - 1, 9)
    numbers = rng.normal(size=(n, 5)).round(1) * (rng.random((n, 5)) < [1, 1, 0.5, 0.1, 0.05])
    return np.hstack([numbers, np.eye(10)[levels].reshape(n, -1)]).astype(np.float32)


def sentinels(rng, n, d):
    """0.2% of the values are -9999."""
    return np.where(rng.random((n, d)) < 0.002, np.float32(-9999), gaussian(rng, n, d))


def far_clusters(rng, n, d):
    """Four clusters, 1,000 standard deviations apart in each column."""
    return gaussian(rng, n, d) + 1000 * gaussian(rng, 4, d)[rng.integers(4, size=n)]


SYNTHETIC = {f.__name__: f for f in (gaussian, blobs, embeddings, colour, table, sentinels)} | {
    "one-hot": one_hot,
    "far clusters": far_clusters,
    "cauchy": lambda rng, n, d: rng.standard_cauchy((n, d)).astype(np.float32),
    "repeated": lambda rng, n, d: gaussian(rng, 3, d)[rng.integers(3, size=n)],
}
