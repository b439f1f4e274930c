"""Paired tests between stored runs, and rankings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypedDict, Unpack, overload

from knnlab import store
from knnlab.analysis import phrases
from knnlab.analysis.verdicts import Comparison
from knnlab.core import margins, scores, stats
from knnlab.core.dependence import Answers
from knnlab.core.errors import KnnlabError, worded_for_python
from knnlab.store import Run, RunRef, recorded


class _Options(TypedDict, total=False):
    k: int | None
    same_samples: bool
    score: str | None
    level: float


@overload
def compare(a: RunRef, b: RunRef, /, **options: Unpack[_Options]) -> Comparison: ...
@overload
def compare(
    a: RunRef, b: RunRef, c: RunRef, /, *more: RunRef, **options: Unpack[_Options]
) -> list[Comparison]: ...
@overload
def compare(runs: Sequence[RunRef], /, **options: Unpack[_Options]) -> Comparison | list[Comparison]: ...
@worded_for_python()
def compare(  # type: ignore[misc]
    *runs: RunRef | Sequence[RunRef],
    k: int | None = None,
    same_samples: bool = False,
    score: str | None = None,
    level: float = 95,
) -> Comparison | list[Comparison]:
    """Test the second run against the first. With more runs, a list of tests, with Holm's correction.

    `score` is the first run's unless given. `level`, in percent, sets the intervals and the test's threshold.
    """
    refs: list[RunRef] = []
    for given in runs:
        refs += given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    if len(refs) < 2:
        raise KnnlabError("There is nothing to compare. Give at least two runs.")
    results = against_first(refs, k=k, same_samples=same_samples, score=score, level=stats.level_of(level))
    return results if results[1:] else results[0]


def against_first(
    refs: Sequence[RunRef],
    *,
    k: int | None = None,
    same_samples: bool = False,
    score: str | None = None,
    level: float = stats.LEVEL,
) -> list[Comparison]:
    first, *others = store.find(*refs)
    score = score or first.score
    scores.named(score)
    with store.reading() as db:
        for other in others:
            if refusal := _unpaired(db, first, other, same_samples):
                raise KnnlabError(refusal)
        a = recorded.at(db, first, k_for(first, k))
        tests = [
            _test(first, other, a, recorded.at(db, other, k_for(other, k)), k=k, score=score, level=level)
            for other in others
        ]
    return [replace(test, holm_p=p) for test, p in zip(tests, stats.holm([test.p_value for test in tests]))]


def _test(
    first: Run, other: Run, a: Answers, b: Answers, *, k: int | None, score: str, level: float
) -> Comparison:
    found = margins.difference(score, a, b, level)
    only_a, only_b = int((a.right & ~b.right).sum()), int((b.right & ~a.right).sum())
    correct_a, correct_b = int(a.right.sum()), int(b.right.sum())
    z, z_p = stats.z_test(correct_a, correct_b, first.n)
    return Comparison(
        a=first.run_id, name_a=first.name, k_a=k_for(first, k), only_a=only_a, correct_a=correct_a,
        b=other.run_id, name_b=other.name, k_b=k_for(other, k), only_b=only_b, correct_b=correct_b,
        value_a=scores.measure(score, a.true, a.predicted), value_b=scores.measure(score, b.true, b.predicted),
        n=first.n, data=phrases.data(first), score=score, level=level, test=found.test,
        difference=found.value, ci_low=found.ci_low, ci_high=found.ci_high,
        p_value=found.p_value, holm_p=found.p_value, mcnemar_p=stats.mcnemar(only_a, only_b), z=z, z_p=z_p,
    )  # fmt: skip


def pairable(runs: Sequence[Run], same_samples: bool = False) -> tuple[list[Run], dict[int, str]]:
    """The first run and those that can be tested against it; and by run id, why the others cannot."""
    with store.reading() as db:
        refusals = {run.run_id: why for run in runs if (why := _unpaired(db, runs[0], run, same_samples))}
    return [run for run in runs if run.run_id not in refusals], refusals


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


def predictions_of(run: Run, k: int | None) -> str:
    """SQL for a run's predictions at this k; with None, for all of them."""
    return f"FROM predictions WHERE run_id = {run.run_id}" + (f" AND k = {k}" if k else "")


def _unpaired(db: store.Connection, a: Run, b: Run, same_samples: bool) -> str | None:
    """Why two runs cannot be paired, if so."""
    if (a.evaluation == "train") != (b.evaluation == "train"):
        seen, unseen = (a, b) if a.evaluation == "train" else (b, a)
        return (
            f"Run {seen.run_id} was tested on its own training samples and run {unseen.run_id} was not, so they "
            f"cannot be compared. Repeat run {seen.run_id} without --test-on-train."
        )
    if a.eval_id == b.eval_id:
        return None
    problem = f"Runs {a.run_id} and {b.run_id} were evaluated on different samples, so they cannot be paired."
    unmatched = " EXCEPT ".join(
        f"SELECT sample_id, true_label {predictions_of(run, run.k)}" for run in (a, b)
    )
    if a.n != b.n or db.execute(f"{unmatched} LIMIT 1").fetchall():
        return f"{problem} Repeat one with the other's data, split, seed and test size."
    if same_samples:
        return None
    return (
        f"{problem} Their sample ids and labels agree: if they are the same things described two ways, "
        "give --same-samples."
    )


def ranking(runs: Sequence[Run], score: str | None = None) -> tuple[list[dict[str, str]], str]:
    """A table of runs, best first, that says which cannot be told from the best; and a note on reading it."""
    score = score or runs[0].score
    entry = scores.named(score)
    best, *others = ordered = sorted(runs, key=lambda run: -getattr(run, entry.column))
    tests = {test.b: test for test in against_first(pairable(ordered)[0], score=score)}
    joint = {run_id for run_id, test in tests.items() if test.difference == 0}
    findings = {run_id: "joint best" if run_id in joint else test.finding for run_id, test in tests.items()}
    findings[best.run_id] = "joint best" if joint else "best"
    with store.reading() as db:
        figures = recorded.headlines(db, runs, score)
    rows = [
        {
            "run": str(run.run_id),
            "name": run.name,
            "k": str(run.k or ""),
            f"{entry.title} (95% interval)": phrases.percent(*figures[run.run_id]),
            "Holm p": phrases.p_value(tests[run.run_id].holm_p) if run.run_id in tests else "",
            "against the best": findings.get(run.run_id, "other samples: not tested"),
        }
        for run in ordered
    ]
    if score != "accuracy":
        for row, run in zip(rows, ordered):
            row["recall of the rarest"] = f"{run.rare_recall:.2%} ({run.rare_class})"
    notes = [phrases.constant(ordered)]
    if names := " or ".join(dict.fromkeys(test.test for test in tests.values())):
        notes.append(
            f"Runs with no difference shown cannot be told from the best ({names}, Holm's correction)."
        )
    if others and best.evaluation == "test":
        notes.append(phrases.OPTIMISTIC)
    return rows, " ".join(filter(None, notes))
