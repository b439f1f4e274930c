"""Which samples a run trains on and evaluates, worked out and checked before any search."""

from dataclasses import dataclass

import numpy as np

from knnlab.core import limits
from knnlab.datasets import Dataset
from knnlab.model.features.fitted import check_axes
from knnlab.model.pipeline import check_k
from knnlab.runs import splits
from knnlab.runs.settings import DEFAULT_MAX_K, Settings


@dataclass(frozen=True)
class Design:
    evaluation: str
    train_ids: np.ndarray
    sample_split: str  #: the split that `sample_ids` count in
    sample_ids: np.ndarray
    folds: np.ndarray | None
    held_out: int  #: rows of the training split that are kept for testing
    max_k: int


def design(data: Dataset, settings: Settings) -> Design:
    settings.pipeline.check(data.train.x.shape[1:])
    y, how = data.train.y, (settings.split, settings.seed)
    pool, held = np.arange(len(y)), np.arange(0)
    if not data.test and (settings.test_size or not (settings.cv or settings.test_on_train)):
        pool, held = splits.hold_out(y, settings.test_size, *how)
    train = pool[splits.subset(y[pool], settings.train_size, *how, "--train-size")]

    folds, available = None, len(train)
    if settings.cv:
        folds = splits.folds(y[train], settings.cv, *how)
        available -= int(np.bincount(folds).max())
        evaluation, split, ids = "loo" if settings.cv == "loo" else f"cv:{settings.cv}", "train", train
    elif settings.test_on_train:
        evaluation, split, ids = "train", "train", train
    elif data.test:
        evaluation, split, ids = (
            "test",
            "test",
            splits.subset(data.test.y, settings.test_size, *how, "--test-size"),
        )
    else:
        evaluation, split, ids = "test", "train", held

    max_k = max(settings.max_k or min(DEFAULT_MAX_K, available), 1 if settings.k == "auto" else settings.k)
    check_k(max_k, available, folds is not None, "k" if max_k == settings.k else "--max-k")
    for step in settings.pipeline.steps:
        if step.name == "pca":
            check_axes(step.args["n"], available)
    limits.need_memory(
        len(ids) * max_k * 120,
        f"Storing {max_k} neighbours of {len(ids):,} samples",
        "Lower --max-k or --test-size.",
    )
    return Design(evaluation, train, split, ids, folds, len(held), max_k)
