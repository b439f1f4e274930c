"""Use a stored run's pipeline on new samples."""

from dataclasses import dataclass

import numpy as np

from knnlab import store
from knnlab.core import arrays
from knnlab.model.pipeline import Model, Pipeline
from knnlab.search.measure import Neighbors
from knnlab.store import Run


@dataclass(frozen=True)
class Classified:
    labels: np.ndarray  #: (m,) text
    confidence: np.ndarray  #: (m,)
    neighbors: Neighbors  #: whose indices are rows of the training split


class Classifier:
    """A run's pipeline, fitted again to the store's copy of its training samples."""

    def __init__(self, run: Run) -> None:
        self.pipeline, self.k, self.data = Pipeline.of(run), run.k or 1, store.dataset(run)
        query = "SELECT sample_id FROM training WHERE run_id = ? ORDER BY sample_id"
        self.train_ids = store.columns(query, run.run_id)["sample_id"]
        self.model = Model(self.pipeline, arrays.take(self.data.train.x, self.train_ids))

    def __call__(self, x: np.ndarray) -> Classified:
        """Classify samples of the data's own shape, as `datasets.load_inputs` gives them."""
        found = self.model.neighbors(x, self.k)
        found = found._replace(indices=self.train_ids[found.indices])
        votes = self.pipeline.vote(found, self.data.train.y)
        return Classified(np.array(self.data.classes)[votes.winner[-1]], votes.confidence[-1], found)
