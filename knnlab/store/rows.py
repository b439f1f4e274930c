"""A finished run as the rows of the store's tables."""

from typing import TYPE_CHECKING, Any

import numpy as np

from knnlab.datasets.dataset import Dataset
from knnlab.store import summary
from knnlab.store.records import Outcome
from knnlab.store.summary import Columns

if TYPE_CHECKING:
    from knnlab.search.measure import Neighbors


def of(outcome: Outcome, data: Dataset) -> tuple[dict[str, Any], dict[str, Columns]]:
    """The row of `runs`, and the other tables' columns. One that does not apply is left out, and so is NULL."""
    ids = outcome.sample_ids.astype(np.int32)
    true = data.splits[outcome.columns["sample_split"]].y[ids]
    trained = summary.training_labels(outcome, data.train.y)
    run, accuracy, scores = summary.of(outcome, true, data.classes, trained)
    tables = {"accuracy": accuracy, "scores": scores, "predictions": _predictions(outcome, ids, true)}
    if outcome.neighbors:
        tables["neighbors"] = _neighbors(outcome.neighbors, ids, data.train.y)
    if outcome.train_ids is not None:
        tables["training"] = {"sample_id": outcome.train_ids.astype(np.int32)}
    about = {"group_id": outcome.groups, "row_id": outcome.row_ids}
    if known := {name: values for name, values in about.items() if values is not None}:
        tables["evaluated"] = {"sample_id": ids} | known
    if outcome.trials:
        tables["trials"] = summary.columns_of(outcome.trials)
    return outcome.columns | run, tables


def _predictions(outcome: Outcome, ids: np.ndarray, true: np.ndarray) -> Columns:
    max_k, n = outcome.predicted.shape
    columns = {
        "sample_id": np.broadcast_to(ids, (max_k, n)),
        "true_label": np.broadcast_to(true, (max_k, n)),
        "predicted_label": outcome.predicted.ravel(),
        "correct": (outcome.predicted == true).ravel(),
    }
    if outcome.columns.get("k"):
        columns["k"] = np.broadcast_to(np.arange(1, max_k + 1, dtype=np.int32)[:, None], (max_k, n))
    if outcome.folds is not None:
        columns["fold"] = np.broadcast_to(outcome.folds, (max_k, n))
    votes = {"confidence": outcome.confidence, "tied": outcome.tied, "more_tied": outcome.more_tied}
    return columns | {name: values.ravel() for name, values in votes.items() if values is not None}


def _neighbors(found: "Neighbors", ids: np.ndarray, labels: np.ndarray) -> Columns:
    n, max_k = found.indices.shape
    columns = {
        "sample_id": np.broadcast_to(ids[:, None], (n, max_k)),
        "rank": np.broadcast_to(np.arange(1, max_k + 1, dtype=np.int32), (n, max_k)),
        "neighbor_id": found.indices.ravel().astype(np.int32),
        "neighbor_label": labels[found.indices.ravel()],
        "distance": found.distances.ravel(),
    }
    if found.shifts is not None:
        columns |= {
            "shift_down": found.shifts[..., 0].flatten(),
            "shift_right": found.shifts[..., 1].flatten(),
        }
    return columns
