"""Which samples a run trains on and evaluates, and the defaults that depend on them. Checked before any search."""

from dataclasses import dataclass, replace

import numpy as np

from knnlab.core import arrays, limits
from knnlab.core.errors import KnnlabError
from knnlab.datasets import Dataset
from knnlab.model.encoding import WIDEST, has_gaps
from knnlab.model.fitting import check_k
from knnlab.runs.settings import AUTO_MAX_K, DEFAULT_MAX_K, Settings
from knnlab.runs.splits import HOLD_OUT, Pool

DOMINANT = 0.8  #: a class with this share of the training samples makes accuracy a poor score
_TUNING_FOLDS = 10


@dataclass(frozen=True)
class Design:
    settings: Settings  #: with every default filled in
    evaluation: str
    train_ids: np.ndarray
    sample_split: str  #: the split that `sample_ids` count in
    sample_ids: np.ndarray
    folds: np.ndarray | None
    held_out: int  #: rows of the training split that are kept for testing
    max_k: int


def design(data: Dataset, settings: Settings) -> Design:
    pool = pool_of(data, "train", settings)
    train, held = np.arange(len(pool.y)), np.arange(0)
    if not data.test and not settings.test_on_train and (settings.test_size or not settings.cv):
        train, held = pool.hold_out(settings.test_size)
    train = train[pool.rows(train).subset(settings.train_size, "--train-size")]

    folds, available = None, len(train)
    if settings.cv:
        folds = pool.rows(train).folds(settings.cv)
        available -= int(np.bincount(folds).max())
        evaluation, split, ids = "loo" if settings.cv == "loo" else f"cv:{settings.cv}", "train", train
    elif settings.test_on_train:
        evaluation, split, ids = (
            "train",
            "train",
            train[pool.rows(train).subset(settings.test_size, "--test-size")],
        )
    elif data.test:
        tested = pool_of(data, "test", settings).subset(settings.test_size, "--test-size")
        evaluation, split, ids = "test", "test", tested
    else:
        evaluation, split, ids = "test", "train", held

    max_k = max(settings.max_k or min(DEFAULT_MAX_K, available), 1 if settings.k == "auto" else settings.k)
    check_k(max_k, available, folds is not None, "k" if max_k == settings.k else "--max-k")
    sizes = np.bincount(pool.y[train])
    settings = replace(
        settings,
        features=settings.features or ("standardize" if needs_scaling(data, train, settings) else "none"),
        equidistant=settings.equidistant or ("first" if data.builtin else "share"),
        score=settings.score or ("balanced" if sizes.max() >= DOMINANT * len(train) else "accuracy"),
    )
    settings.pipeline.check(encoded_shape(data), available, int(np.count_nonzero(sizes)))
    limits.need_memory(
        len(ids) * max_k * 90,
        f"Storing {max_k} neighbours of {len(ids):,} samples",
        "Lower --max-k or --test-size.",
    )
    return Design(settings, evaluation, train, split, ids, folds, held_out=len(held), max_k=max_k)


def pool_of(data: Dataset, split: str, settings: Settings) -> Pool:
    return Pool(data.splits[split].y, settings.split, settings.seed, data.splits[split].groups)


def needs_scaling(data: Dataset, train: np.ndarray, settings: Settings) -> bool:
    """Whether a table mixes categories with numbers, or numbers of very different spreads."""
    if data.form != "table" or settings.pipeline.metric.entry.unscaled:
        return False
    if data.categories:
        return True
    x = arrays.take(data.train.x, train)
    varying = np.fmin.reduce(x) < np.fmax.reduce(x)
    spreads = (np.nanstd if has_gaps(x) else np.std)(x[:, varying], axis=0, dtype=np.float64)
    fold = 100 if data.train.x.shape[1] > 100 else 10  # which spares series and embeddings
    return bool(varying.any() and spreads.max() > fold * spreads.min())


def encoded_shape(data: Dataset) -> tuple[int, ...]:
    """A sample's shape once its categories are encoded, at most: a fold may lack some levels."""
    extra = sum(min(len(levels), WIDEST) - 1 for levels in data.levels.values())
    return (data.train.x.shape[1] + extra,) if extra else data.train.x.shape[1:]


def choosing_k(data: Dataset, settings: Settings, most: int = AUTO_MAX_K) -> Settings:
    """The cross-validation that chooses k for these settings. It leaves their test samples out."""
    plan = design(data, settings)
    pool = pool_of(data, "train", settings).rows(plan.train_ids)
    if pool.units < 2:
        raise KnnlabError(
            "Choosing k needs at least 2 training samples, in different groups. Use more, or give --k 1."
        )
    count = min(_TUNING_FOLDS, pool.units)
    available = len(pool.y) - int(np.bincount(pool.folds(count)).max())
    test_size = (settings.test_size or HOLD_OUT) if plan.held_out else None
    max_k = settings.max_k or min(most, available)
    return replace(settings, k=1, max_k=max_k, cv=count, test_size=test_size, test_on_train=False)
