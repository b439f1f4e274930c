"""The table of weightings: from (m, k) sorted distances to each neighbour's weight in the vote."""

from dataclasses import dataclass

import numpy as np

from knnlab.core.spec import Entry, Option


@dataclass(frozen=True, kw_only=True)
class Weighting(Entry):
    sloped: bool = False  #: the distance of the first sample outside the vote is added to each weight


def _distance(distances: np.ndarray, p: float) -> np.ndarray:
    """Relative to the nearest, which changes no share, cannot overflow, and lets zeros take the vote."""
    return np.divide(distances[:, :1], distances, out=np.ones_like(distances), where=distances > 0) ** p


def _softmax(distances: np.ndarray, t: float) -> np.ndarray:
    return np.exp((distances[:, :1] - distances) / t)


WEIGHTS = {
    "uniform": Weighting(np.ones_like, "One vote each"),
    "distance": Weighting(
        _distance, "1/d^P; neighbours at distance 0 share the whole vote", Option("p", 1, 0.01, 100)
    ),
    "softmax": Weighting(
        _softmax, "exp(-(d - d₁)/T), with d₁ the nearest distance", Option("t", None, 1e-12, 1e12)
    ),
    "triangular": Weighting(
        np.negative, "How much nearer the neighbour is than the first one outside the vote", sloped=True
    ),
}
