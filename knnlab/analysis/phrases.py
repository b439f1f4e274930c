"""Numbers as users read them, the same on the command line, the pages and the reports."""

from collections.abc import Sequence
from typing import Any

from knnlab.core import stats
from knnlab.core.scores import SCORES
from knnlab.store import Run

OPTIMISTIC = (
    "The winner was picked on these samples, so its score is optimistic. Choose settings with --cv, "
    "and test only the one you choose."
)
INEXACT = (
    "Not exact: the metric re-ranks a shortlist, so a nearer sample outside the shortlist can be missed."
)


def percent(value: float, low: float, high: float) -> str:
    return f"{100 * value:.2f}% ({100 * low:.2f} to {100 * high:.2f})"


def accuracy(run: Any) -> str:
    """Of anything with the columns accuracy, ci_low and ci_high."""
    return percent(run.accuracy, run.ci_low, run.ci_high)


def error(run: Any) -> str:
    return percent(1 - run.accuracy, 1 - run.ci_high, 1 - run.ci_low)


def points(value: float, low: float, high: float) -> str:
    """A difference in a score."""
    return f"{100 * value:+.2f} ({100 * low:+.2f} to {100 * high:+.2f})"


def p_value(p: float, equals: str = "") -> str:
    return "< 0.0001" if p < 0.0001 else equals + (f"{p:.4f}" if p < 0.01 else f"{p:.3f}")


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def data(run: Run) -> str:
    """The samples that a run was evaluated on."""
    kind, _, folds = run.evaluation.partition(":")
    if kind in ("test", "train"):
        return f"{count(run.n, 'test sample' if kind == 'test' else 'training sample')} of {run.dataset}"
    return f"{count(run.n, 'sample')} of {run.dataset}, in {f'{folds} folds' if folds else 'leave-one-out'}"


def score(run: Run) -> str:
    """The run's own score, with its interval."""
    return percent(_value(run), run.score_low, run.score_high)


def score_title(run: Run) -> str:
    return SCORES[run.score].title


def beats_constant(run: Run) -> bool | None:
    """Whether the run is shown to beat always answering the commonest class. None where that is unknown."""
    return None if run.majority_p is None else run.majority_p < 1 - stats.LEVEL


def constant(runs: Sequence[Run]) -> str:
    """Where several runs stand against the constant answer."""
    behind = [run for run in runs if beats_constant(run) is False]
    if not behind:
        return _constant_answer(runs[0])
    named = ", ".join(f"{run.run_id} ({run.worst_class}: {run.worst_recall:.2%})" for run in behind)
    return (
        f"{_no_better(behind[0])}: {'runs' if behind[1:] else 'run'} {named}, with the recall of the worst class. "
        f"{_constant_answer(behind[0])}"
    )


def headline(run: Run) -> str:
    """What a run found, beside the constant answer. It holds names, which are users' text."""
    ends = f"{100 * run.score_low:.2f} to {100 * run.score_high:.2f}"
    own = f"{score_title(run)} {_value(run):.2%} (95% interval {ends})"
    correct = f"{run.correct:,} of {run.n:,} correct" + (f" at k = {run.k}" if run.k else "")
    figures = (
        f"{correct}, {own}" if run.score == "accuracy" else f"{own}; {correct}, accuracy {run.accuracy:.2%}"
    )
    sentences, behind = (
        [f"Run {run.run_id}, {run.name}: {figures}.", _constant_answer(run)],
        beats_constant(run) is False,
    )
    if behind:
        worst = f"the recall of the worst class, {run.worst_class}, is {run.worst_recall:.2%}"
        sentences.insert(0, f"{_no_better(run)}: {worst}.")
    if run.score != "accuracy" and not (behind and run.rare_class == run.worst_class):
        sentences.append(f"The recall of the rarest class, {run.rare_class}, is {run.rare_recall:.2%}.")
    return " ".join(filter(None, sentences))


def _no_better(run: Run) -> str:
    return f"No better than always answering {run.majority_label}, as far as these samples can show"


def _constant_answer(run: Run) -> str:
    if run.majority is None:
        return ""
    own = "" if run.score == "accuracy" else f"{score_title(run)} {run.majority_score:.2%} and "
    return f"Always answering {run.majority_label} has {own}accuracy {run.majority:.2%}."


def _value(run: Run) -> float:
    return getattr(run, SCORES[run.score].column)
