"""Use a stored run's pipeline on new samples."""

import json
from dataclasses import dataclass, replace

import numpy as np

from knnlab import store
from knnlab.core.errors import KnnlabError
from knnlab.datasets import Dataset
from knnlab.model.features import Training, embed
from knnlab.model.fitting import Model
from knnlab.model.pipeline import Pipeline
from knnlab.search.measure import Neighbors
from knnlab.store import Run

_NEARLY_ALL = 0.99
FAR = "farther from the training data than nearly all the evaluated samples were"


@dataclass(frozen=True)
class Classified:
    labels: np.ndarray  #: (m,) text
    confidence: np.ndarray  #: (m,)
    #: Its indices are rows of the training split; with all rows, the test split's follow them.
    neighbors: Neighbors
    more_tied: np.ndarray  #: (m,) samples beyond those neighbours that shared the vote
    far: np.ndarray  #: (m,) whether the run's accuracy says nothing about such a sample
    shares: np.ndarray  #: (m, classes) of the vote, if asked for


def pipeline_of(run: Run) -> Pipeline:
    """The run's pipeline, provided that what it reads from outside is as it was."""
    pipeline = Pipeline.of(run)
    if pipeline.identities() != json.loads(run.resolved or "{}").get("identities", []):
        raise KnnlabError(
            f"The weights behind {run.features} have changed since run {run.run_id}. Restore them, or repeat the run."
        )
    return pipeline


def trained_on(run: Run, data: Dataset, all_rows: bool = False) -> tuple[np.ndarray, Training]:
    """The rows that the run trained on, or every labelled one, with their ids."""
    ids = np.arange(len(data.train.y)) if all_rows else store.training_ids(run)
    train = Training.of(data, ids)
    if all_rows and data.test:
        x, y = np.concatenate([train.x, data.test.x]), np.concatenate([data.train.y, data.test.y])
        return np.arange(len(y)), replace(train, x=x, y=y)
    return ids, train


class Classifier:
    """A run's pipeline, fitted again to the store's copy of its training samples."""

    def __init__(self, run: Run, all_rows: bool = False) -> None:
        self.pipeline, self.k, self.data = pipeline_of(run), run.k or 1, store.dataset(run)
        self.train_ids, self.train = trained_on(run, self.data, all_rows)
        self.data_id = run.data_id
        with embed.kept_for(self.data_id):
            self.model = Model(self.pipeline, self.train)
        # A training sample's nearest neighbour is itself.
        query = "SELECT quantile_disc(distance, ?) AS reach FROM neighbors WHERE run_id = ? AND rank = ?"
        reach = store.columns(query, _NEARLY_ALL, run.run_id, 1 + (run.evaluation == "train"))["reach"]
        self.reach = np.ma.filled(reach, np.inf)[0] * (1 + 1e-6)

    def __call__(self, x: np.ndarray, shares: bool = False) -> Classified:
        """Classify samples of the data's own shape, as `datasets.load_inputs` gives them."""
        with embed.kept_for(self.data_id):
            poll = self.model.poll(x, self.k).numbered(self.train_ids)
        votes = self.pipeline.vote(poll, shares=shares)
        return Classified(
            labels=np.array(self.data.classes, object)[votes.winner[-1]],
            confidence=votes.confidence[-1],
            neighbors=poll.neighbors,
            more_tied=votes.more_tied[-1],
            far=(poll.neighbors.distances[:, 0] > self.reach) | self._out_of_range(x),
            shares=np.pad(votes.shares, [(0, 0), (0, len(self.data.classes) - len(poll.sizes))]),
        )

    def _out_of_range(self, x: np.ndarray) -> np.ndarray | bool:
        """Ranks and forests put any outlier beside the largest training value, so a table's columns are checked too."""
        if x.ndim > 2 or not self.pipeline.learns:
            return False
        low, high = (extreme.reduce(self.train.x, dtype=np.float64) for extreme in (np.fmin, np.fmax))
        outside = (np.abs(x - (low + high) / 2) > 1.5 * (high - low)) & (high > low)
        return np.delete(outside, self.data.categories, axis=1).any(axis=1)
