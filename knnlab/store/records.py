"""A stored run, and a finished one on its way into the store."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

    from knnlab.search.measure import Neighbors


@dataclass(frozen=True)
class Run:
    """A row of `runs`, where the columns are described. Imported predictions have no pipeline and no k."""

    run_id: int
    name: str
    study: str | None
    created_at: datetime
    dataset: str
    data_id: str
    evaluation: str
    eval_id: str
    split: str
    seed: int
    features: str | None
    metric: str | None
    weights: str | None
    ties: str | None
    k: int | None
    max_k: int | None
    train_size: int | None
    n: int
    correct: int
    accuracy: float
    ci_low: float
    ci_high: float
    exact: bool | None
    seconds: float | None
    version: str
    command: str
    sample_split: str
    notes: str
    uid: str
    score: str
    majority: float | None
    balanced_accuracy: float
    f1: float
    roc_auc: float | None
    score_low: float
    score_high: float
    majority_label: str | None
    majority_score: float | None
    majority_p: float | None
    worst_class: str
    worst_recall: float
    rare_class: str
    rare_recall: float
    groups: str | None
    equidistant: str | None
    balance: bool | None
    resolved: str | None
    builtin: bool
    sources: list[str] = field(compare=False)
    label_column: str | None
    id_column: str | None


@dataclass(frozen=True)
class Outcome:
    """Everything that a run found. Labels are positions in the data set's classes."""

    columns: dict[str, Any]  #: of `runs`, except those that the store works out
    sample_ids: np.ndarray  #: (n,)
    folds: np.ndarray | None  #: (n,)
    predicted: np.ndarray  #: (max_k, n); one row for imported predictions
    confidence: np.ndarray | None = None  #: (max_k, n)
    tied: np.ndarray | None = None  #: (max_k, n)
    neighbors: Neighbors | None = None  #: whose indices are rows of the training split
    train_ids: np.ndarray | None = None
    more_tied: np.ndarray | None = None  #: (max_k, n)
    groups: np.ndarray | None = None  #: (n,) shared by the samples that were kept together
    row_ids: np.ndarray | None = None  #: (n,) the user's own ids, as text
    trials: list[dict[str, Any]] = field(default_factory=list)  #: rows of `trials`, without run_id
