"""The features and metrics that are worth trying on some data, the plainest first."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from knnlab.core import arrays
from knnlab.datasets import Dataset
from knnlab.model.encoding import Encoding
from knnlab.model.features import Training, embed, trees
from knnlab.model.pipeline import Pipeline

_BLEND = "forest:blend=0.5"
_IDM = "idm:shortlist=200:hubs=0.25"
_MOST_CLASSES = 200  # for trees, each of whose nodes counts every class
_LOOKED_AT = 1000  # rows that are enough to tell what kind of data it is


@dataclass(frozen=True)
class Candidate:
    """One search, from which every weighting and k is scored."""

    features: str
    metric: str = "euclidean"
    favoured: bool = False  #: it is usually the best on such data, so another must beat it clearly

    @property
    def weights(self) -> tuple[str, ...]:
        """Deformation distances lie close together, and only a high power tells them apart."""
        return (
            "uniform",
            "distance" if Pipeline.parse(metric=self.metric).exact else "distance:8",
            "triangular",
        )

    def pipeline(self, equidistant: str = "first", racing: bool = False) -> Pipeline:
        """Sloped weights make a poll look beyond its list. In a race, a forest has only its first trees."""
        few = f":trees={trees.FEW}" if racing and self.metric.startswith("forest") else ""
        return Pipeline.parse(self.features, self.metric + few, "triangular", equidistant=equidistant)


def suiting(data: Dataset, rows: np.ndarray, plain: str) -> list[Candidate]:
    """`plain` are the features that `run` would use. Only these training rows are looked at."""
    x = data.train.x[rows[:: -(-len(rows) // _LOOKED_AT)]]
    many = len(np.unique(data.train.y[rows])) > _MOST_CLASSES
    listed = _for_images(data, len(rows), many) if x.ndim > 2 else _for_vectors(data, x, many)
    return list(dict.fromkeys([Candidate(plain), *listed]))


def _for_images(data: Dataset, count: int, many_classes: bool) -> Iterator[Candidate]:
    yield Candidate("none", "cosine")
    yield Candidate("blur:1")
    yield Candidate("gradient:1,normalize")
    yield Candidate("deskew")
    if min(count // 2, data.train.x[0].size) > 40:
        yield Candidate("pca:40")
        yield Candidate("pca:40,lda") if many_classes else Candidate("pca:40", _BLEND)
    yield Candidate("none", "sliding")
    for features in ("none", "deskew:order=3"):
        yield Candidate(features, "tangent")
        yield Candidate(features, _IDM)
    colour = data.train.x.ndim == 4 and min(arrays.channels_last(data.train.x[:1]).shape[1:3]) >= 32
    if (data.form == "photos" or colour) and embed.installed():
        yield Candidate("embed")
        yield Candidate("embed,lda")


def _for_vectors(data: Dataset, x: np.ndarray, many_classes: bool) -> Iterator[Candidate]:
    x = Encoding(Training(x), 2).filled(x).astype(np.float64)
    numbers = np.delete(x, data.categories, axis=1)
    graded = numbers[:, ((numbers > numbers.min(axis=0)) & (numbers < numbers.max(axis=0))).any(axis=0)]
    series = data.form == "series" or (not data.categories and _is_smooth(x))
    if graded.size:
        yield Candidate("none")
        yield Candidate("standardize")
        yield Candidate("standardize", "manhattan")
        yield Candidate("rank", "manhattan")
    if not data.categories and x.shape[1] >= 50:  # embeddings, counts of words, spectra
        yield Candidate("none", "cosine")
    if series:
        yield Candidate("none", "correlation")
        yield from (Candidate("none", f"dtw{window}") for window in (":3", "", ":30"))
        yield Candidate("demean,normalize", "dtw")
    if many_classes:
        yield Candidate("lda")
        return
    yield Candidate("relevance", "manhattan")
    yield Candidate("relevance,lda")
    favoured = not series and numbers.shape[1] <= 100
    yield Candidate("none", "forest", favoured)
    yield Candidate("none", _BLEND, favoured)
    if graded.size and _skewed(graded).mean() > 0.3:  # a random threshold then parts only the outliers
        yield Candidate("rank", _BLEND, favoured)


def _is_smooth(x: np.ndarray) -> bool:
    """Whether the rows look like series: each value is near the one before."""
    return x.shape[1] >= 20 and bool(np.median(np.diff(x).var(axis=1) < 0.5 * x.var(axis=1)))


def _skewed(x: np.ndarray) -> np.ndarray:
    centred = (x - x.mean(axis=0)) / np.ptp(x, axis=0)
    return np.abs((centred**3).mean(axis=0)) > 2 * centred.std(axis=0) ** 3
