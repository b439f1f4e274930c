"""Stored runs' scores with their intervals, at any k and level. They hold under groups and folds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from knnlab import store
from knnlab.analysis import phrases
from knnlab.analysis.comparison import k_for
from knnlab.core import margins, scores, stats
from knnlab.core.dependence import Answers
from knnlab.store import Run, recorded

if TYPE_CHECKING:
    import pandas as pd


def by_k(
    runs: Sequence[Run], score: str = "accuracy", method: str = "wilson", level: float = stats.LEVEL
) -> pd.DataFrame:
    """One row for each run and k, in the runs' order. `headline` marks a run's own k."""
    return _frame(runs, "true", score, method, level)


def at(
    runs: Sequence[Run],
    k: int | None = None,
    *,
    score: str = "accuracy",
    method: str = "wilson",
    level: float = stats.LEVEL,
) -> pd.DataFrame:
    """One row of `by_k` for each run."""
    for run in runs:
        k_for(run, k)
    return _frame(runs, "headline" if k is None else f"coalesce(s.k = {int(k)}, true)", score, method, level)


def _frame(runs: Sequence[Run], where: str, score: str, method: str, level: float) -> pd.DataFrame:
    scores.named(score)
    stats.check_method(method)
    ids = ", ".join(str(run.run_id) for run in runs)
    query = f"""
        SELECT s.*, s.run_id || ' · ' || r.name AS run, s.k IS NOT DISTINCT FROM r.k AS headline,
            a.n, a.correct,
            CASE s.score WHEN 'accuracy' THEN r.majority WHEN r.score THEN r.majority_score END AS majority
        FROM scores s JOIN runs r USING (run_id)
        JOIN accuracy a ON a.run_id = s.run_id AND a.k IS NOT DISTINCT FROM s.k
        WHERE s.run_id IN ({ids}) AND s.score = ? AND {where} ORDER BY list_position([{ids}], s.run_id), s.k
    """
    rows = store.frame(query, score)
    if (method, level) != ("wilson", stats.LEVEL):
        stored = rows[list(margins.Estimate._fields)].itertuples(index=False)
        rows[["ci_low", "ci_high"]] = [margins.Estimate(*row).interval(method, level) for row in stored]
    return rows.drop(columns=["centre", "effective_n", "df"])


def every_score(run: Run) -> list[dict[str, str]]:
    """A row of text for each k."""
    query = f"""
        SELECT s.k, correct, roc_auc, score, value, s.ci_low, s.ci_high
        FROM scores s JOIN accuracy a ON a.run_id = s.run_id AND a.k IS NOT DISTINCT FROM s.k
        WHERE s.run_id = {run.run_id} ORDER BY s.k, list_position(?, score)
    """
    with store.reading() as db:
        stored = db.execute(query, [list(scores.SCORES)]).fetchall()
    rows: dict[int | None, dict[str, str]] = {}
    for k, correct, _, score, *figures in stored:
        row = rows.setdefault(k, {"k": str(k or ""), "correct": str(correct)})
        row[f"{scores.SCORES[score].title} (95% interval)"] = phrases.percent(*figures)
    for k, _, roc_auc, *_ in stored:
        if roc_auc is not None:
            rows[k]["ROC AUC"] = f"{roc_auc:.4f}"
    return list(rows.values())


def classes(
    run: Run,
    k: int | None = None,
    *,
    method: str = "wilson",
    level: float = stats.LEVEL,
    most: int | None = None,
) -> list[dict[str, str]]:
    """Each class's recall and precision, as text. Of more than `most`, those with the lowest recall."""
    k = k_for(run, k)
    with store.reading() as db:
        found, labels = recorded.read(db, run, k), recorded.labels(db, run)
    answers, codes = found.answers(k), {key: code for code, key in enumerate(found.hashes.tolist())}
    actual, answered = dict(_parts(answers.true)), dict(_parts(answers.predicted))
    shown = {codes[key]: label for key, label in labels.items() if key in codes}
    if most and len(shown) > most:
        counts = scores.tally(answers.true, answers.predicted)
        worst = sorted(actual, key=lambda code: counts.hits[code] / counts.actual[code])[:most]
        shown = {code: shown[code] for code in worst}

    def share(rows: np.ndarray | None) -> str:
        if rows is None:
            return ""
        estimate = margins.estimate("accuracy", answers.subset(rows))
        return phrases.percent(estimate.value, *estimate.interval(method, level))

    return [
        {
            "label": label,
            "samples": f"{len(actual.get(code, ())):,}",
            "recall": share(actual.get(code)),
            "precision": share(answered.get(code)),
        }
        for code, label in shown.items()
    ]


def folds(run: Run, score: str = "accuracy") -> pd.DataFrame:
    """The score in each fold at each k. Within a fold, no sample votes for another."""
    import pandas as pd

    with store.reading() as db:
        found = recorded.read(db, run)
    assert found.outcome.folds is not None
    rows, every_k = [], [Answers(found.true, row, found.outcome.groups) for row in found.outcome.predicted]
    for fold, members in _parts(found.outcome.folds):
        for k, answers in enumerate(every_k, 1):
            estimate = margins.estimate(score, answers.subset(members))
            rows.append((fold, k if run.k else None, len(members), estimate.value, *estimate.interval()))
    return pd.DataFrame(rows, columns=["fold", "k", "n", "value", "ci_low", "ci_high"])


def _parts(codes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each code, and where it stands."""
    order = codes.argsort(kind="stable")
    distinct, starts = np.unique(codes[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]))
