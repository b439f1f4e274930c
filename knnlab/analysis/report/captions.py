"""The sentences under a report's table, which say all that a reader needs to cite it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from knnlab.analysis import phrases
from knnlab.analysis.comparison import Comparison, k_for
from knnlab.core import stats
from knnlab.core.scores import SCORES
from knnlab.store import Run


def title(score: str) -> str:
    words = SCORES[score].title
    return words[0].upper() + words[1:]


def on_scores(runs: Sequence[Run], k: int | None, score: str, method: str, level: float) -> str:
    text = f"{title(score)} on n = {phrases.data(runs[0])}"
    if ks := sorted(set(filter(None, (k_for(run, k) for run in runs)))):
        text += f", at k = {' or '.join(map(str, ks))}"
    kind = "adjusted Wald" if SCORES[score].slopes else stats.INTERVALS[method]
    text += f", with {100 * level:g}% {kind} intervals"
    causes = [f"groups ({runs[0].groups})"] if runs[0].groups else []
    if runs[0].evaluation not in ("test", "train"):
        causes.append("cross-validation")
    return f"{text} that allow for {' and '.join(causes)}." if causes else f"{text}."


def on_tests(first: Run, tests: Sequence[Comparison]) -> str:
    if not tests:
        return ""
    level, names = tests[0].level, " or the ".join(dict.fromkeys(test.test for test in tests))
    kind = "adjusted Wald" if SCORES[tests[0].score].slopes else "Tango"
    return (
        f"The reference is run {first.run_id}, {first.name}. Differences from it have {100 * level:g}% {kind} "
        f"intervals, each taken alone. The p-values are two-sided, from the {names}, with Holm's correction "
        f"for {phrases.count(len(tests), 'comparison')}; a finding needs Holm p < {1 - level:.4g}."
    )


def on_unpaired(runs: Sequence[Run], refusals: dict[int, str]) -> Iterator[str]:
    for run in runs:
        if run.run_id in refusals:
            yield f"Run {run.run_id}, {run.name}, is not tested. {refusals[run.run_id]}"


def cautions(runs: Sequence[Run], k: int | None) -> Iterator[str]:
    # The test against the constant answer is stored for a run's own k alone.
    yield phrases.constant([run if k_for(run, k) == run.k else replace(run, majority_p=None) for run in runs])
    if runs[2:] and runs[0].evaluation == "test":
        yield phrases.OPTIMISTIC
    if inexact := [str(run.run_id) for run in runs if run.exact is False]:
        yield f"{phrases.INEXACT} This holds for {'runs' if inexact[1:] else 'run'} {', '.join(inexact)}."
