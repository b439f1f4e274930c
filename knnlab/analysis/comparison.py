"""Paired tests between stored runs, and their verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from knnlab import store
from knnlab.analysis import phrases
from knnlab.core import stats
from knnlab.core.errors import KnnlabError
from knnlab.store import Run, RunRef


@dataclass(frozen=True)
class Comparison:
    """Run b against run a, on the same samples."""

    a: int
    b: int
    n: int
    only_a: int  #: samples that only a got right: b broke them
    only_b: int  #: samples that only b got right: b fixed them
    difference: float  #: in accuracy, b minus a
    ci_low: float  #: Tango's interval, not adjusted for the number of comparisons
    ci_high: float
    mcnemar_p: float
    holm_p: float
    z: float  #: the test that ignores the pairing
    z_p: float  #: one-sided, for "b is better"
    k_a: int | None
    k_b: int | None
    correct_a: int
    correct_b: int
    name_a: str
    name_b: str
    level: float

    @property
    def significant(self) -> bool:
        return self.holm_p < stats.ALPHA

    @property
    def finding(self) -> str:
        return ("better" if self.difference > 0 else "worse") if self.significant else "no difference shown"

    @property
    def verdict(self) -> str:
        """The finding in a sentence. It holds run names, which are users' text."""
        a, b = self.name_a, self.name_b
        if a == b and self.a != self.b:
            a, b = f"{a} (run {self.a})", f"{b} (run {self.b})"
        sign = -1 if self.finding == "worse" else 1
        low, high = sorted((100 * sign * self.ci_low, 100 * sign * self.ci_high))
        p = f"p {phrases.p_value(self.holm_p, '= ')}" + " after Holm's correction" * (
            self.holm_p != self.mcnemar_p
        )
        evidence = f"{100 * self.level:g}% interval {low:.2f} to {high:.2f}; {p}"
        samples = f"fixed {self.only_b:,} sample{'s' * (self.only_b != 1)} and broke {self.only_a:,}"
        if self.significant:
            text = f"{b} is {100 * abs(self.difference):.2f} points {self.finding} than {a} ({evidence}): it {samples}."
        else:
            text = (
                f"No difference shown between {b} and {a} ({100 * self.difference:+.2f} points; {evidence}): "
                f"{b} {samples}."
            )
        if self.significant == (low <= 0 <= high):
            text += f" The interval {'includes' if self.significant else 'excludes'} zero, but it is approximate and "
            text += "unadjusted: the p-value decides."
        return text

    @property
    def z_verdict(self) -> str:
        """The paper's test, with its hypotheses and its threshold."""
        outcome = "above 1.96, so H0 is rejected" if self.z > 1.96 else "not above 1.96, so H0 stands"
        return (
            f"The paper's z-test ignores the pairing. H0: {self.name_b} is no better than {self.name_a}; H1: it is "
            f"better. z = {self.z:.2f} (one-sided p {phrases.p_value(self.z_p, '= ')}) is {outcome}."
        )


class _Marks(NamedTuple):
    """A run's predictions at one k, in order of sample id."""

    run: Run
    k: int | None
    right: np.ndarray


def compare(*runs: Any, k: int | None = None, same_samples: bool = False) -> Any:
    """Test the second run against the first. With more runs, a list of tests, with Holm's correction."""
    refs = runs[0] if len(runs) == 1 and isinstance(runs[0], list | tuple) else runs
    if len(refs) < 2:
        raise KnnlabError("There is nothing to compare. Give at least two runs.")
    results = against_first(refs, k=k, same_samples=same_samples)
    return results if results[1:] else results[0]


def against_first(
    refs: Sequence[RunRef], *, k: int | None = None, same_samples: bool = False, level: float = 0.95
) -> list[Comparison]:
    runs = store.find(*refs)
    with store.reading() as db:
        first, *others = (_marks(db, run, k) for run in runs)
        for other in others:
            _check_paired(db, first, other, same_samples)
    counts = [(int((first.right & ~b.right).sum()), int((~first.right & b.right).sum())) for b in others]
    p_values = [stats.mcnemar(*pair) for pair in counts]
    n, correct = first.run.n, int(first.right.sum())
    return [
        Comparison(
            first.run.run_id, b.run.run_id, n, only_a, only_b, (only_b - only_a) / n,
            *stats.tango(only_a, only_b, n, level), p, holm_p, *stats.z_test(correct, correct + only_b - only_a, n),
            first.k, b.k, correct, correct + only_b - only_a, first.run.name, b.run.name, level,
        )
        for b, (only_a, only_b), p, holm_p in zip(others, counts, p_values, stats.holm(p_values))
    ]  # fmt: skip


def k_for(run: Run, k: int | None) -> int | None:
    """The k at which a run is read: the one asked for, else its own. An imported run has none."""
    if k is None or run.max_k is None:
        return run.k
    if k not in range(1, run.max_k + 1):
        raise KnnlabError(
            f"Run {run.run_id} has predictions for k = 1 to {run.max_k}, not for {k}. "
            "Change --k, or repeat the run with a higher --max-k."
        )
    return int(k)


def _marks(db: store.Connection, run: Run, k: int | None) -> _Marks:
    k = k_for(run, k)
    return _Marks(
        run,
        k,
        db.execute(f"SELECT correct {predictions_of(run, k)} ORDER BY sample_id").fetchnumpy()["correct"],
    )


def predictions_of(run: Run, k: int | None) -> str:
    """SQL for a run's predictions at this k; with None, for all of them."""
    return f"FROM predictions WHERE run_id = {run.run_id}" + (f" AND k = {k}" if k else "")


def _check_paired(db: store.Connection, a: _Marks, b: _Marks, same_samples: bool) -> None:
    if a.run.eval_id == b.run.eval_id:
        return
    problem = f"Runs {a.run.run_id} and {b.run.run_id} were evaluated on different samples, so they cannot be paired."
    unmatched = " EXCEPT ".join(
        f"SELECT sample_id, true_label {predictions_of(side.run, side.k)}" for side in (a, b)
    )
    if a.run.n != b.run.n or db.execute(f"{unmatched} LIMIT 1").fetchall():
        raise KnnlabError(f"{problem} Repeat one with the other's data, split, seed and test size.")
    if not same_samples:
        raise KnnlabError(
            f"{problem} Their sample ids and labels agree: if they are the same things described two ways, "
            "give --same-samples."
        )


def ranking(runs: Sequence[Run]) -> tuple[list[dict[str, str]], str]:
    """A table of runs, best first, that says which cannot be told from the best; and a note on reading it."""
    best, *others = sorted(runs, key=lambda run: -run.accuracy)
    paired = [run for run in others if run.eval_id == best.eval_id]
    tests = {test.b: test for test in against_first([best, *paired])}
    rows = []
    for run in (best, *others):
        test = tests.get(run.run_id)
        finding = test.finding if test else "best" if run is best else "other samples: not tested"
        rows.append(
            {
                "run": str(run.run_id),
                "name": run.name,
                "k": str(run.k or ""),
                "accuracy (95% interval)": phrases.accuracy(run),
                "Holm p": phrases.p_value(test.holm_p) if test else "",
                "against the best": finding,
            }
        )
    note = (
        "Runs with no difference shown cannot be told from the best (exact McNemar test, Holm's correction)."
    )
    return rows, f"{note} {phrases.OPTIMISTIC}" if best.evaluation == "test" else note
