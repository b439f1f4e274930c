"""The table of metrics. The command line, the pages and the docs all list this one."""

import math
from functools import partial

from knnlab.core.spec import Entry, Option
from knnlab.model.metrics import deform
from knnlab.search.measure import Measure

#: An exact metric's function gives the Measure to search by; if `fitted`, after whitening.
#: The others re-rank a shortlist: their function takes the training images (see `deform`).
METRICS = {
    "euclidean": Entry(Measure, "The straight-line distance"),
    "manhattan": Entry(partial(Measure, 1), "The sum of absolute differences"),
    "chebyshev": Entry(partial(Measure, math.inf), "The largest absolute difference"),
    "minkowski": Entry(
        lambda p: Measure(p), "The P-th root of the sum of P-th powers", Option("p", None, 0.1, 1000)
    ),
    "cosine": Entry(partial(Measure, cosine=True), "1 minus the cosine; 1 where a vector is zero"),
    "mahalanobis": Entry(
        Measure, "Euclidean after whitening by the training covariance (Ledoit-Wolf shrinkage)", fitted=True
    ),
    "sliding": Entry(
        lambda r: Measure(radius=r),
        "The smallest Euclidean distance over shifts of the training image by up to R pixels",
        Option("r", 1, 0, 10, whole=True),
        images=True,
    ),
    **deform.METRICS,
}


def is_exact(name: str) -> bool:
    return name not in deform.METRICS
