"""A stored run's predictions, read back as the arrays that the statistics take."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knnlab.core.dependence import Answers
from knnlab.search.measure import Neighbors
from knnlab.store import summary
from knnlab.store.connection import Connection
from knnlab.store.records import Outcome, Run


class Recorded(NamedTuple):
    outcome: Outcome
    true: np.ndarray
    hashes: np.ndarray  #: of the label that each class code stands for
    first_k: int

    def answers(self, k: int | None) -> Answers:
        return summary.answers(self.outcome, self.true, k or 1, self.first_k)


def read(db: Connection, run: Run, k: int | None = None) -> Recorded:
    """The predictions at this k, or at every k. Runs with the same true labels give them the same codes."""
    here = f"run_id = {run.run_id}"
    at_k = f"AND k = {k}" if k else ""
    wanted = "hash(true_label) AS own, hash(predicted_label) AS answer"
    wanted += ", sample_id, fold, confidence, more_tied, group_id"
    tables = (
        f"(FROM predictions WHERE {here} {at_k}) LEFT JOIN (FROM evaluated WHERE {here}) USING (sample_id)"
    )
    rows = db.execute(f"SELECT {wanted} FROM {tables} ORDER BY k, sample_id").fetchnumpy()
    found = {
        name: np.asarray(values).reshape(-1, run.n)
        for name, values in rows.items()
        if not np.ma.is_masked(values)
    }
    actual, true = np.unique(found["own"][0], return_inverse=True)
    hashes = np.concatenate([actual, np.setdiff1d(found["answer"], actual)])
    order = hashes.argsort()
    shared_in_folds = "fold" in found and "more_tied" in found and found["more_tied"].any()
    outcome = Outcome(
        vars(run),
        sample_ids=found["sample_id"][0],
        folds=found["fold"][0] if "fold" in found else None,
        predicted=order[np.searchsorted(hashes, found["answer"], sorter=order)],
        confidence=found.get("confidence"),
        neighbors=_neighbors(db, run, k) if shared_in_folds else None,
        more_tied=found.get("more_tied"),
        groups=found["group_id"][0] if "group_id" in found else None,
    )
    return Recorded(outcome, true, hashes, k or 1)


def _neighbors(db: Connection, run: Run, k: int | None) -> Neighbors | None:
    query = f"""
        SELECT distance, neighbor_id FROM neighbors
        WHERE run_id = {run.run_id} AND rank <= {k or run.max_k or 0} ORDER BY sample_id, rank
    """
    distances, indices = db.execute(query).fetchnumpy().values()
    if not len(distances):
        return None
    return Neighbors(np.reshape(distances, (run.n, -1)), np.reshape(indices, (run.n, -1)))


def at(db: Connection, run: Run, k: int | None) -> Answers:
    return read(db, run, k).answers(k)


def labels(db: Connection, run: Run) -> dict[int, str]:
    """By its hash, each label that a run's predictions hold: numbers in numeric order, then text."""
    query = f"""
        SELECT hash(label), label FROM (
            SELECT DISTINCT unnest([true_label, predicted_label]) AS label
            FROM predictions WHERE run_id = {run.run_id}
        ) ORDER BY try_cast(label AS DOUBLE), label
    """
    return dict(db.execute(query).fetchall())


def headlines(db: Connection, runs: Sequence[Run], score: str) -> dict[int, list[float]]:
    """By run id: a score at the run's own k, and the ends of its interval."""
    query = f"""
        SELECT run_id, value, scores.ci_low, scores.ci_high FROM scores JOIN runs USING (run_id)
        WHERE run_id IN ({", ".join(str(run.run_id) for run in runs)})
            AND scores.k IS NOT DISTINCT FROM runs.k AND scores.score = ?
    """
    return {run_id: figures for run_id, *figures in db.execute(query, [score]).fetchall()}
