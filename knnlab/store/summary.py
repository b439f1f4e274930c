"""What the store works out from a run's predictions: its scores at each k, and its headline."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from knnlab.core import dependence, margins, scores
from knnlab.core.dependence import Answers
from knnlab.store.records import Outcome

Columns = dict[str, np.ndarray]


def answers(outcome: Outcome, true: np.ndarray, k: int, first_k: int = 1) -> Answers:
    """The predictions at this k, with what binds them together. The outcome's rows start at `first_k`."""
    at, groups = k - first_k, dependence.numbered(outcome.groups)
    if outcome.folds is None:
        return Answers(true, outcome.predicted[at], groups)
    overlap = dependence.overlap(
        true,
        outcome.predicted[at],
        confidence=None if outcome.confidence is None else outcome.confidence[at],
        k=k,
        more_tied=np.zeros(len(true), int) if outcome.more_tied is None else outcome.more_tied[at],
        distances=outcome.neighbors.distances[:, :k] if outcome.neighbors else None,
        folds=int(outcome.folds.max()) + 1,
        balance=bool(outcome.columns.get("balance")),
    )
    return Answers(true, outcome.predicted[at], groups, overlap)


def training_labels(outcome: Outcome, labels: np.ndarray) -> np.ndarray:
    """Of the training split's labels, those that the run learnt from; where that is unknown, could have."""
    if outcome.train_ids is not None:
        return labels[outcome.train_ids]
    if outcome.columns["sample_split"] == "test":
        return labels
    if outcome.columns["evaluation"] == "test":
        return np.delete(labels, outcome.sample_ids)
    return labels[outcome.sample_ids]


def of(
    outcome: Outcome, true: np.ndarray, classes: Sequence[str], trained: np.ndarray | None
) -> tuple[dict[str, Any], Columns, Columns]:
    """Columns of `runs`, `accuracy` and `scores`. `trained` holds the training labels, where known."""
    k, score = outcome.columns.get("k"), outcome.columns.get("score", "accuracy")
    two_classes = len(classes) == 2 and true.min() < true.max()
    run, accuracy_rows, score_rows = {}, [], []
    for at in range(len(outcome.predicted)):
        found = answers(outcome, true, at + 1)
        place = {"k": at + 1} if k else {}
        estimates = {name: margins.estimate(name, found) for name in scores.SCORES}
        ends = {name: dict(zip(("ci_low", "ci_high"), each.interval())) for name, each in estimates.items()}
        row = {"n": len(true), "correct": int(found.right.sum())} | ends["accuracy"]
        row |= {scores.SCORES[name].column: each.value for name, each in estimates.items()}
        if two_classes and outcome.confidence is not None:
            row["roc_auc"] = scores.roc_auc(true, found.predicted, outcome.confidence[at])
        accuracy_rows.append(place | row | {"std_error": estimates["accuracy"].std_error})
        score_rows += [place | each._asdict() | ends[name] for name, each in estimates.items()]
        if at + 1 == (k or 1):
            run = row | _classes(found, classes)
            run |= {"score": score, "score_low": ends[score]["ci_low"], "score_high": ends[score]["ci_high"]}
            if trained is not None:
                run |= _constant(score, found, classes, int(np.bincount(trained).argmax()))
    return run, columns_of(accuracy_rows), columns_of(score_rows)


def _constant(score: str, found: Answers, classes: Sequence[str], commonest: int) -> dict[str, Any]:
    return {
        "majority": float((found.true == commonest).mean()),
        "majority_label": classes[commonest],
        "majority_score": scores.measure(score, found.true, np.full_like(found.true, commonest)),
        "majority_p": margins.against_constant(score, found, commonest),
    }


def _classes(found: Answers, classes: Sequence[str]) -> dict[str, Any]:
    """The class with the lowest recall, and the one with the fewest samples."""
    counts = scores.tally(found.true, found.predicted)
    present = np.flatnonzero(counts.actual)
    sizes, recalls = counts.actual[present], counts.hits[present] / counts.actual[present]
    worst, rare = np.lexsort((sizes, recalls))[0], np.lexsort((recalls, sizes))[0]
    return {
        "worst_class": classes[present[worst]],
        "worst_recall": float(recalls[worst]),
        "rare_class": classes[present[rare]],
        "rare_recall": float(recalls[rare]),
    }


def columns_of(rows: Sequence[dict[str, Any]]) -> Columns:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
