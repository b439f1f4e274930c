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
    """Where several runs stand against the first one's constant answer."""
    first, behind = runs[0], [run for run in runs if beats_constant(run) is False]
    if first.majority is None:
        return ""
    text = f"Always answering {first.majority_label} has accuracy {first.majority:.2%}."
    if not behind:
        return text
    named = ", ".join(f"{run.run_id} ({run.worst_class}: {run.worst_recall:.2%})" for run in behind)
    return (
        f"No better than always answering {behind[0].majority_label}, as far as these samples can show: "
        f"{'runs' if behind[1:] else 'run'} {named}, with the recall of the worst class. {text}"
    )


def headline(run: Run) -> str:
    """What a run found, beside the constant answer. It holds names, which are users' text."""
    at = f" at k = {run.k}" if run.k else ""
    own = f"{score_title(run)} {_value(run):.2%} (95% interval {100 * run.score_low:.2f} to {100 * run.score_high:.2f})"
    correct = f"{run.correct:,} of {run.n:,} correct{at}"
    figures = (
        f"{correct}, {own}" if run.score == "accuracy" else f"{own}; {correct}, accuracy {run.accuracy:.2%}"
    )
    sentences, recalls = [f"Run {run.run_id}, {run.name}: {figures}."], []
    if beats_constant(run) is False:
        recalls.append(run.worst_class)
        sentences.insert(
            0,
            f"No better than always answering {run.majority_label}, as far as these samples can show: "
            f"the recall of the worst class, {run.worst_class}, is {run.worst_recall:.2%}.",
        )
    if run.majority is not None:
        sentences.append(f"Always answering {run.majority_label} has accuracy {run.majority:.2%}.")
    if run.score != "accuracy" and run.rare_class not in recalls:
        sentences.append(f"The recall of the rarest class, {run.rare_class}, is {run.rare_recall:.2%}.")
    return " ".join(sentences)


def _value(run: Run) -> float:
    return getattr(run, SCORES[run.score].column)
