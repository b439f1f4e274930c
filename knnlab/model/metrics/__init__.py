"""The table of metrics. The command line, the pages and the docs all list this one.

Metrics import their kernels late, so that listing the table stays quick.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from knnlab.core import arrays
from knnlab.core.spec import Entry, Option
from knnlab.model.features.step import Step
from knnlab.model.metrics.mahalanobis import whitening
from knnlab.model.metrics.searchers import Blocked, Match, Searcher, Shortlisted, Tuned, pairwise
from knnlab.search.measure import Measure


@dataclass(frozen=True, kw_only=True)
class Metric(Entry):
    """A row of METRICS. At its plainest, the function is the distance between two vectors."""

    search: Callable[[Any, np.ndarray], Searcher] = pairwise  #: says what the function is: see `searchers`
    exact: bool = True
    before: Step | None = None  #: a last step, which may learn
    explain: Callable[[Any, np.ndarray, int], Match] | None = None  #: from the searcher, a query and a row
    unscaled: bool = False  #: it reads zeros, signs or shapes, so a table is never scaled for it unasked
    takes_levels: bool = False  #: it only asks whether values are equal, so categories need no encoding


def shifted(image: np.ndarray, down: int, right: int) -> np.ndarray:
    """One of the sliding window's crops."""
    from scipy import ndimage

    return ndimage.shift(image, (down, right, 0)[: image.ndim], order=0)


def _best_shift(searcher: Tuned, query: np.ndarray, row: int) -> Match:
    shifts = searcher.index_of(searcher.x[[row]]).search(query[None], 1).shifts
    down, right = (0, 0) if shifts is None else shifts[0, 0].tolist()
    return Match(shifted(searcher.x[row], down, right), shift=(down, right))


def _deformation(searcher: Shortlisted, query: np.ndarray, row: int) -> Match:
    return searcher.reranker.explain(query, row)


def _warping(function: Callable, x: np.ndarray) -> Blocked:
    return Blocked(function, x, block=min(max(2**34 // x.size // x[0].size, 8), 1024))


def _warping_path(searcher: Any, query: np.ndarray, row: int) -> Match:
    return _late("dtw", "match", query, searcher.x[row], **searcher.function.keywords)


def _late(module: str, name: str, *inputs: Any, **options: Any) -> Any:
    return getattr(import_module(f"{__name__}.{module}"), name)(*inputs, **options)


def _centred(x: np.ndarray) -> np.ndarray:
    """Measured from the first value, so that a constant sample becomes exactly zero."""
    rows = arrays.flat(x).astype(np.float64)
    rows -= rows[:, :1].copy()
    return rows - rows.mean(axis=1, keepdims=True)


_SHORTLIST = Option("shortlist", 50, 1, 10_000, whole=True)
_FOREST = Option("trees", 100, 1, 1000, whole=True), Option("blend", 0, 0, 100)

METRICS = {
    "euclidean": Metric(Measure, "The straight-line distance", search=Tuned),
    "manhattan": Metric(partial(Measure, 1), "The sum of absolute differences", search=Tuned),
    "chebyshev": Metric(partial(Measure, math.inf), "The largest absolute difference", search=Tuned),
    "minkowski": Metric(
        lambda p: Measure(p),
        "The P-th root of the sum of P-th powers",
        Option("p", None, 0.1, 1000),
        search=Tuned,
    ),
    "cosine": Metric(
        partial(Measure, cosine=True), "1 minus the cosine; 1 where a vector is zero", search=Tuned
    ),
    "mahalanobis": Metric(
        Measure,
        "Euclidean after whitening by the training covariance, in any units (Ledoit-Wolf shrinkage)",
        search=Tuned,
        before=Step(whitening, "Whiten", learns=True),
    ),
    "correlation": Metric(
        partial(Measure, cosine=True),
        "1 minus Pearson's correlation; 1 where a sample is constant",
        search=Tuned,
        before=Step(_centred, "Subtract each sample's mean"),
        unscaled=True,
    ),
    "hamming": Metric(
        partial(_late, "columnwise", "hamming"),
        "The share of the columns that differ",
        search=Blocked,
        unscaled=True,
        takes_levels=True,
    ),
    "jaccard": Metric(
        partial(_late, "columnwise", "jaccard"),
        "Of the columns where either sample is not zero, the share where only one is",
        search=Blocked,
        unscaled=True,
    ),
    "canberra": Metric(
        partial(_late, "ratios", "canberra"),
        "The sum of absolute differences, each over the sum of the two absolute values",
        search=Blocked,
        unscaled=True,
    ),
    "braycurtis": Metric(
        partial(_late, "ratios", "braycurtis"),
        "The sum of absolute differences, over the sum of absolute sums",
        search=Blocked,
        unscaled=True,
    ),
    "dtw": Metric(
        partial(_late, "dtw", "search"),
        "Dynamic time warping of series, within W% of their length",
        Option("w", 10, 0, 100),
        search=_warping,
        explain=_warping_path,
        unscaled=True,
    ),
    "forest": Metric(
        partial(_late, "forest", "search"),
        "The share of extra-trees in which two samples fall in different leaves",
        options=_FOREST,
        search=Blocked,
        before=Step(
            partial(_late, "forest", "fit"),
            "Find the leaves",
            None,
            _FOREST,
            learns=True,
            labels=True,
            whole=True,
        ),
        unscaled=True,
    ),
    "sliding": Metric(
        lambda r: Measure(radius=r),
        "The smallest Euclidean distance over shifts of the training image by up to R pixels",
        Option("r", 1, 0, 10, whole=True),
        images=True,
        search=Tuned,
        explain=_best_shift,
    ),
    "tangent": Metric(
        partial(_late, "tangent", "Tangent"),
        "Two-sided tangent distance (Simard et al.), over a shortlist",
        options=(_SHORTLIST, Option("sigma", 0.75, 0.125, 100), Option("penalty", 0.01, 1e-6, 1e6)),
        images=True,
        search=Shortlisted,
        exact=False,
        explain=_deformation,
    ),
    "idm": Metric(
        partial(_late, "idm", "Idm"),
        "Image distortion model (Keysers et al.), over a shortlist",
        options=(
            _SHORTLIST,
            Option("warp", 2, 0, 8, whole=True),
            Option("context", 1, 0, 8, whole=True),
            Option("cell", 0, 0, 100),
            Option("hubs", 0, 0, 1),
        ),
        images=True,
        search=Shortlisted,
        exact=False,
        explain=_deformation,
    ),
}
