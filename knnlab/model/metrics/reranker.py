"""What the pipeline and the pages need from a deformation distance."""

from typing import NamedTuple, Protocol

import numpy as np


class Match(NamedTuple):
    """Why a neighbour is near a query."""

    deformed: np.ndarray  #: the neighbour, deformed to fit the query
    #: (h, w, 2): how far the neighbour's pixel moved (down, right) to reach each place; None for tangent
    field: np.ndarray | None


class Reranker(Protocol):
    """A distance to the training images that it was built on."""

    shortlist: int  #: how many candidates to re-rank

    def embed(self, images: np.ndarray) -> np.ndarray:
        """(n, d) float32 vectors. A query's candidates are its Euclidean neighbours among them."""

    def distances(self, queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """(m, s) float64 distances from m images to their (m, s) training indices, on this thread."""

    def explain(self, query: np.ndarray, neighbour: int) -> Match:
        """The deformation behind one image's distance to one training image."""
