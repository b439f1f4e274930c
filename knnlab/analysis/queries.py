"""The SQL behind the pages and reports. Each function gives a tidy frame.

A `k` of None stands for the run's own. Run ids are written into the SQL, so that DuckDB skips the
other runs' rows; users' text is always a parameter.
"""

from collections.abc import Iterable
from datetime import UTC

import numpy as np
import pandas as pd

from knnlab import store
from knnlab.analysis.comparison import k_for, predictions_of
from knnlab.core import paths, stats
from knnlab.store import Run


def label(run: Run) -> str:
    """Names a run in menus and charts. Names alone need not be unique."""
    return f"{run.run_id} · {run.name}"


def data_names(runs: Iterable[Run]) -> dict[str, str]:
    """A name for each `data_id`. Data sets that share one are numbered, and dated by their first run."""
    versions: dict[str, dict[str, Run]] = {}
    for run in sorted(runs, key=lambda run: run.run_id):
        versions.setdefault(run.dataset, {}).setdefault(run.data_id, run)
    names = {}
    for name, firsts in versions.items():
        for number, (data_id, run) in enumerate(firsts.items(), 1):
            when = run.created_at.replace(tzinfo=UTC).astimezone()
            names[data_id] = f"{name} (version {number}, {when:%d %b %H:%M})" if len(firsts) > 1 else name
    return names


def _rows(run: Run, k: int | None = None) -> str:
    return predictions_of(run, k_for(run, k))


def fold_places(run: Run) -> pd.DataFrame:
    """How many samples of each fold lie in each hundredth of the training samples."""
    return store.frame(f"""
        SELECT fold, 100 * position // {run.n} AS place, count(*) AS n
        FROM (SELECT fold, row_number() OVER (ORDER BY sample_id) - 1 AS position {_rows(run)})
        GROUP BY ALL ORDER BY ALL
    """)


def confusion(run: Run, k: int | None = None) -> pd.DataFrame:
    return store.frame(f"SELECT true_label, predicted_label, count(*) AS n {_rows(run, k)} GROUP BY ALL")


def confusion_change(a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
    """One `confusion` minus another: b - a."""
    both = pd.concat([b, a.assign(n=-a.n)])
    return both.groupby(["true_label", "predicted_label"], as_index=False)[["n"]].sum()


def coverage(run: Run, k: int | None = None) -> pd.DataFrame:
    """Accuracy among the predictions with at least each confidence, and their share of all."""
    counts = store.frame(f"""
        SELECT floor(100 * confidence + 1e-9) / 100 AS threshold,
               sum(count(*)) OVER firmer AS n, sum(count_if(correct)) OVER firmer AS correct
        {_rows(run, k)} GROUP BY threshold WINDOW firmer AS (ORDER BY threshold DESC) ORDER BY threshold
    """)
    counts = counts.assign(value=counts.correct / counts.n, coverage=counts.n / run.n)
    if run.groups or run.evaluation != "test":  # Wilson's interval needs independent samples
        return counts
    low, high = zip(*(stats.interval(int(correct), int(n)) for correct, n in zip(counts.correct, counts.n)))
    return counts.assign(ci_low=low, ci_high=high)


def predictions(run: Run, k: int | None = None, where: str = "true", *parameters: object) -> pd.DataFrame:
    return store.frame(f"SELECT * {_rows(run, k)} AND {where} ORDER BY sample_id", *parameters)


def likely_label_errors(run: Run) -> pd.DataFrame:
    """Samples whose stored neighbours give most of their vote to another label, the firmest first."""
    doubted = predictions(run, run.max_k, "NOT correct AND confidence > 0.5")
    return doubted.sort_values("confidence", ascending=False, kind="stable")


def paired(a: Run, b: Run, k: int | None = None) -> pd.DataFrame:
    """Both runs' predictions for each sample, and its outcome: fixed, broken, both right or both wrong."""
    return store.frame(f"""
        SELECT sample_id, a.true_label, a.predicted_label AS reference_label, b.predicted_label,
               CASE WHEN a.correct AND b.correct THEN 'both right' WHEN b.correct THEN 'fixed'
                    WHEN a.correct THEN 'broken' ELSE 'both wrong' END AS outcome
        FROM ({_rows(a, k)}) a JOIN ({_rows(b, k)}) b USING (sample_id) ORDER BY sample_id
    """)


def class_changes(pairs: pd.DataFrame) -> pd.DataFrame:
    """From `paired`: the samples of each label that were fixed, and those that were broken."""
    changed = pairs[pairs.outcome.isin(["fixed", "broken"])]
    return changed.groupby(["true_label", "outcome"]).size().reset_index(name="n")


def neighbors(run: Run, sample_id: int, k: int | None = None) -> pd.DataFrame:
    """The neighbours that voted."""
    query = f"""
        SELECT * EXCLUDE (run_id, sample_id) FROM neighbors
        WHERE run_id = {run.run_id} AND sample_id = ? AND rank <= ? ORDER BY rank
    """
    return store.frame(query, sample_id, k_for(run, k))


def trained_on(run: Run, fold: int | None = None) -> np.ndarray:
    """The run's training samples, without those in this fold."""
    query = f"""
        SELECT sample_id FROM training WHERE run_id = {run.run_id}
        AND sample_id NOT IN (SELECT sample_id {_rows(run)} AND fold = ?) ORDER BY sample_id
    """
    return store.columns(query, fold)["sample_id"]


def subset_errors(run: Run, size: int, draws: int = 1000) -> np.ndarray:
    """The number of errors in each of many random subsets of the run's samples."""
    wrong, random = ~predictions(run).correct.to_numpy(), np.random.default_rng(0)
    return np.array([random.choice(wrong, size, replace=False).sum() for _ in range(draws)])


def examples() -> dict[str, str]:
    """The queries in sql/examples, by the comment on their first line."""
    files = sorted((paths.BUNDLE / "sql" / "examples").glob("*.sql"))
    texts = (file.read_text(encoding="utf-8").strip() for file in files)
    return {text.partition("\n")[0].removeprefix("-- "): text for text in texts}
