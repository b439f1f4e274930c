"""A finished run as the rows of the store's tables."""

from typing import Any

import numpy as np

from knnlab.core import stats
from knnlab.datasets.dataset import Dataset
from knnlab.store.records import Outcome


def of(outcome: Outcome, data: Dataset) -> tuple[dict[str, Any], dict[str, dict[str, np.ndarray]]]:
    """The row of `runs`, and the other tables' columns."""
    tables, at = _tables(outcome, data), (outcome.columns.get("k") or 1) - 1
    headline = ("n", "correct", "accuracy", "ci_low", "ci_high")
    return outcome.columns | {name: tables["accuracy"][name][at].item() for name in headline}, tables


def _tables(outcome: Outcome, data: Dataset) -> dict[str, dict[str, np.ndarray]]:
    """Each table's columns. One that does not apply is left out, and so is NULL."""
    ids, (max_k, n) = outcome.sample_ids.astype(np.int32), outcome.predicted.shape
    true = data.splits[outcome.columns["sample_split"]].y[ids]
    right = outcome.predicted == true
    correct, ks = right.sum(axis=1), np.arange(1, max_k + 1, dtype=np.int32)
    low, high = np.array([stats.interval(int(count), n) for count in correct]).T
    errors = np.array([stats.std_error(count, n) for count in correct])
    accuracy = {"n": np.full(max_k, n), "correct": correct, "accuracy": correct / n}
    accuracy |= {"std_error": errors, "ci_low": low, "ci_high": high}
    predictions = {"sample_id": np.tile(ids, max_k), "true_label": np.tile(true, max_k)}
    predictions |= {"predicted_label": outcome.predicted.ravel(), "correct": right.ravel()}
    if outcome.folds is not None:
        predictions["fold"] = np.tile(outcome.folds, max_k)
    tables = {"accuracy": accuracy, "predictions": predictions}
    if found := outcome.neighbors:
        assert outcome.confidence is not None and outcome.tied is not None and outcome.train_ids is not None
        accuracy["k"] = ks
        predictions |= {
            "k": ks.repeat(n),
            "confidence": outcome.confidence.ravel(),
            "tied": outcome.tied.ravel(),
        }
        neighbors = {
            "sample_id": ids.repeat(max_k),
            "rank": np.tile(ks, n),
            "distance": found.distances.ravel(),
        }
        neighbors["neighbor_id"] = found.indices.ravel().astype(np.int32)
        neighbors["neighbor_label"] = data.train.y[found.indices.ravel()]
        if found.shifts is not None:
            neighbors |= {
                "shift_down": found.shifts[..., 0].flatten(),
                "shift_right": found.shifts[..., 1].flatten(),
            }
        tables |= {"neighbors": neighbors, "training": {"sample_id": outcome.train_ids.astype(np.int32)}}
    if outcome.more_tied is not None:
        predictions["more_tied"] = outcome.more_tied.ravel()
    about = {"group_id": outcome.groups, "row_id": outcome.row_ids}
    if about := {name: values for name, values in about.items() if values is not None}:
        tables["evaluated"] = {"sample_id": ids} | about
    if outcome.trials:
        tables["trials"] = {
            name: np.array([row[name] for row in outcome.trials]) for name in outcome.trials[0]
        }
    return tables
