"""Reports that test every later run against the first: a page of HTML, or a table for a paper."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import jinja2
import pandas as pd

from knnlab import store
from knnlab.analysis import charts, differences, estimates, phrases, queries, svg
from knnlab.analysis.comparison import Comparison, against_first, k_for, pairable
from knnlab.analysis.report import escape
from knnlab.core import stats
from knnlab.core.scores import SCORES
from knnlab.core.version import __version__
from knnlab.store import Run, RunRef

FORMATS = {".html": "HTML", ".md": "Markdown", ".tex": "LaTeX"}
_MOST_IN_DETAIL = 6  #: runs that get a confusion matrix and a table of classes
_MOST_CLASSES = 40

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("knnlab.analysis.report"),
    autoescape=jinja2.select_autoescape(["html"]),
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters |= {"markdown": escape.markdown, "latex": escape.latex}


def render(
    refs: Sequence[RunRef],
    suffix: str,
    k: int | None = None,
    same_samples: bool = False,
    *,
    score: str | None = None,
    interval: str = "wilson",
    level: float = stats.LEVEL,
    strict: bool = False,
) -> str:
    """Runs that cannot be paired with the first are named and left untested; or if `strict`, refused."""
    runs = list(dict.fromkeys(store.find(*refs)))
    score = score or runs[0].score
    paired, refusals = (runs, {}) if strict else pairable(runs, same_samples)
    tests = against_first(paired, k=k, same_samples=same_samples, score=score, level=level)
    scores = estimates.at(runs, k, score=score, method=interval, level=level)
    caption = [
        _about_scores(runs, k, score, interval, level),
        _about_tests(runs[0], tests),
        *(
            f"Run {run.run_id}, {run.name}, is not tested. {refusals[run.run_id]}"
            for run in runs
            if run.run_id in refusals
        ),
        *_cautions(runs, k, tests),
    ]
    figures = dict(_figures(runs, scores, tests, k, interval, level)) if suffix == ".html" else {}
    return _TEMPLATES.get_template(f"report{suffix}").render(
        runs=runs,
        tests=tests,
        table=table(scores, tests, level),
        caption=" ".join(filter(None, caption)),
        classes=[_classes(run, k, interval, level) for run in runs[:_MOST_IN_DETAIL]],
        settings=differences.differing([replace(run, k=k_for(run, k)) for run in runs]),
        figures=dict(
            zip(figures, svg.drawn([chart.properties(width=380).to_dict() for chart in figures.values()]))
        ),
        version=__version__,
    )


def table(scores: pd.DataFrame, tests: Sequence[Comparison], level: float = stats.LEVEL) -> pd.DataFrame:
    """Each row of `estimates.at` as text, with its test against the first."""
    by_run, rows = {test.b: test for test in tests}, []
    for place, score in enumerate(scores.to_dict("records")):
        row = {
            "run": score["run"],
            "k": "" if pd.isna(score["k"]) else f"{score['k']:.0f}",
            f"{SCORES[score['score']].title} ({100 * level:g}% interval)": phrases.percent(
                score["value"], score["ci_low"], score["ci_high"]
            ),
        }
        if test := by_run.get(score["run_id"]):
            row |= {
                "difference, in points": phrases.points(test.difference, test.ci_low, test.ci_high),
                "fixed": f"{test.only_b:,}",
                "broke": f"{test.only_a:,}",
                "McNemar p" if test.score == "accuracy" else "p": phrases.p_value(test.p_value),
                "Holm p": phrases.p_value(test.holm_p),
                "finding": test.finding,
            }
        elif place:
            row["finding"] = "not tested"
        rows.append(row)
    frame = pd.DataFrame(rows).fillna("")
    return frame[sorted(frame, key=lambda name: name == "finding")]


def curves(
    runs: Sequence[Run], scores: pd.DataFrame, method: str = "wilson", level: float = stats.LEVEL
) -> Iterator[tuple[str, Any]]:
    """Titled charts of the score in `estimates.at` against k, and against each setting that was swept."""
    score = scores.score.iloc[0]
    if any((run.max_k or 1) > 1 for run in runs):
        yield (
            f"{_title(score)} against k",
            charts.against_k(estimates.by_k(runs, score, method, level)),
        )
    for setting, points in differences.swept(runs).groupby("setting"):
        yield f"{_title(score)} against {setting}", charts.sweep(points, scores)


def _title(score: str) -> str:
    title = SCORES[score].title
    return title[0].upper() + title[1:]


def _about_scores(runs: Sequence[Run], k: int | None, score: str, method: str, level: float) -> str:
    first, ks = runs[0], sorted(set(filter(None, (k_for(run, k) for run in runs))))
    text = f"{_title(score)} on n = {phrases.data(first)}"
    if ks:
        text += f", at k = {' or '.join(map(str, ks))}"
    text += f", with {100 * level:g}% {'adjusted Wald' if SCORES[score].slopes else stats.INTERVALS[method]} intervals"
    if any(run.groups or run.evaluation not in ("test", "train") for run in runs):
        text += " that allow for groups and folds"
    return f"{text}."


def _about_tests(first: Run, tests: Sequence[Comparison]) -> str:
    if not tests:
        return ""
    level, names = tests[0].level, " or the ".join(dict.fromkeys(test.test for test in tests))
    kind = "adjusted Wald" if SCORES[tests[0].score].slopes else "Tango"
    return (
        f"The reference is run {first.run_id}, {first.name}. Differences from it have {100 * level:g}% {kind} "
        f"intervals, each taken alone. The p-values are two-sided, from the {names}, with Holm's correction "
        f"for {phrases.count(len(tests), 'comparison')}; a finding needs Holm p < {1 - level:.4g}."
    )


def _cautions(runs: Sequence[Run], k: int | None, tests: Sequence[Comparison]) -> Iterator[str]:
    # A run's stand against the constant answer is stored for its own k.
    yield phrases.constant([run if k_for(run, k) == run.k else replace(run, majority_p=None) for run in runs])
    if tests[1:] and runs[0].evaluation == "test":
        yield phrases.OPTIMISTIC
    if inexact := [str(run.run_id) for run in runs if run.exact is False]:
        yield f"{phrases.INEXACT} This holds for {'runs' if inexact[1:] else 'run'} {', '.join(inexact)}."


def _classes(run: Run, k: int | None, method: str, level: float) -> tuple[pd.DataFrame, str]:
    """A run's table of classes, and its caption."""
    rows = estimates.classes(run, k, method=method, level=level, most=_MOST_CLASSES)
    which = (
        f"the {_MOST_CLASSES} classes with the lowest recall" if len(rows) == _MOST_CLASSES else "each class"
    )
    caption = (
        f"Recall and precision of {which} in run {run.run_id}, {run.name}, with {100 * level:g}% intervals."
    )
    return pd.DataFrame(rows), caption


def _figures(
    runs: Sequence[Run],
    scores: pd.DataFrame,
    tests: Sequence[Comparison],
    k: int | None,
    method: str,
    level: float,
) -> Iterator[tuple[str, Any]]:
    yield (
        f"{_title(scores.score.iloc[0])}, with {100 * level:g}% intervals",
        charts.intervals(scores),
    )
    if tests:
        yield "Paired differences; a filled dot is significant", charts.forest(tests, scores)
    yield from curves(runs, scores, method, level)
    for run in runs[:_MOST_IN_DETAIL]:
        yield f"Confusion of {queries.label(run)}", charts.confusion(queries.confusion(run, k))
