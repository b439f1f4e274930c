"""Distances that forgive small deformations of an image. They re-rank a shortlist, so are not exact."""

from typing import Any

import numpy as np

from knnlab.core.spec import Entry, Option
from knnlab.model.metrics.reranker import Match, Reranker

__all__ = ["METRICS", "Match", "Reranker"]


def _tangent(train: np.ndarray, **options: Any) -> Reranker:
    from knnlab.model.metrics.tangent import Tangent

    return Tangent(train, **options)


def _idm(train: np.ndarray, **options: Any) -> Reranker:
    from knnlab.model.metrics.idm import Idm

    return Idm(train, **options)


METRICS: dict[str, Entry] = {
    "tangent": Entry(
        _tangent,
        "Two-sided tangent distance (Simard et al.), over a shortlist",
        options=(
            Option("shortlist", 50, 1, 10_000, whole=True),
            Option("sigma", 0.75, 0.125, 100),
            Option("penalty", 0.01, 1e-6, 1e6),
        ),
        images=True,
    ),
    "idm": Entry(
        _idm,
        "Image distortion model (Keysers et al.), over a shortlist",
        options=(
            Option("shortlist", 50, 1, 10_000, whole=True),
            Option("warp", 2, 0, 8, whole=True),
            Option("context", 1, 0, 8, whole=True),
            Option("cell", 0, 0, 100),
            Option("hubs", 0, 0, 1),
        ),
        images=True,
    ),
}
