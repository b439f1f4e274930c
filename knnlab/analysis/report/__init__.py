"""Reports that test every later run against the first: a page of HTML, or a table for a paper."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import jinja2
import pandas as pd

from knnlab import store
from knnlab.analysis import charts, differences, estimates, phrases, queries, svg
from knnlab.analysis.comparison import Comparison, against_first, k_for, pairable
from knnlab.analysis.report import captions, escape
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
        captions.on_scores(paired, k, score, interval, level),
        captions.on_tests(runs[0], tests),
        *captions.on_unpaired(runs, refusals),
        *captions.cautions(paired, k),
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
            f"{captions.title(score)} against k",
            charts.against_k(estimates.by_k(runs, score, method, level)),
        )
    for setting, points in differences.swept(runs).groupby("setting"):
        yield f"{captions.title(score)} against {setting}", charts.sweep(points, scores)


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
        f"{captions.title(scores.score.iloc[0])}, with {100 * level:g}% intervals",
        charts.intervals(scores),
    )
    if tests:
        yield "Paired differences; a filled dot is significant", charts.forest(tests, scores)
    yield from curves(runs, scores, method, level)
    for run in runs[:_MOST_IN_DETAIL]:
        yield f"Confusion of {queries.label(run)}", charts.confusion(queries.confusion(run, k))
