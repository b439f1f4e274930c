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
        trials = summary.columns_of(outcome.trials)
        # A spooled column is flat, so a list goes as text, which DuckDB casts back.
        tables["trials"] = {
            name: values if values.ndim == 1 else np.array([str(row) for row in values.tolist()])
            for name, values in trials.items()
        }
    return outcome.columns | run, tables


def _predictions(outcome: Outcome, ids: np.ndarray, true: np.ndarray) -> Columns:
    max_k, n = outcome.predicted.shape
    columns = {
        "sample_id": np.tile(ids, max_k),
        "true_label": np.tile(true, max_k),
        "predicted_label": outcome.predicted.ravel(),
        "correct": (outcome.predicted == true).ravel(),
    }
    if outcome.columns.get("k"):
        columns["k"] = np.arange(1, max_k + 1, dtype=np.int32).repeat(n)
    if outcome.folds is not None:
        columns["fold"] = np.tile(outcome.folds, max_k)
    votes = {"confidence": outcome.confidence, "tied": outcome.tied, "more_tied": outcome.more_tied}
    return columns | {name: values.ravel() for name, values in votes.items() if values is not None}


def _neighbors(found: "Neighbors", ids: np.ndarray, labels: np.ndarray) -> Columns:
    n, max_k = found.indices.shape
    columns = {
        "sample_id": ids.repeat(max_k),
        "rank": np.tile(np.arange(1, max_k + 1, dtype=np.int32), n),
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
