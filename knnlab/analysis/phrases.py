"""Numbers as users read them, the same on the command line, the pages and the reports."""

from typing import Any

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
    """A difference in accuracy."""
    return f"{100 * value:+.2f} ({100 * low:+.2f} to {100 * high:+.2f})"


def p_value(p: float, equals: str = "") -> str:
    return "< 0.0001" if p < 0.0001 else equals + (f"{p:.4f}" if p < 0.01 else f"{p:.3f}")


def headline(run: Run) -> str:
    at = f" at k = {run.k}" if run.k else ""
    return (
        f"Run {run.run_id}, {run.name}: {run.correct:,} of {run.n:,} correct{at}, accuracy "
        f"{run.accuracy:.2%} (95% interval {100 * run.ci_low:.2f} to {100 * run.ci_high:.2f})."
    )
