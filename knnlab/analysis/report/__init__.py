"""Reports that test every later run against the first: a page of HTML, or a table for a paper."""

from collections.abc import Iterator, Sequence
from typing import Any

import jinja2
import pandas as pd
import vl_convert

from knnlab import store
from knnlab.analysis import charts, differences, phrases, queries
from knnlab.analysis.comparison import Comparison, against_first, k_for
from knnlab.analysis.report import escape
from knnlab.core import stats
from knnlab.core.version import __version__
from knnlab.store import Run, RunRef

FORMATS = {".html": "HTML", ".md": "Markdown", ".tex": "LaTeX"}
_MOST_MATRICES = 6

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("knnlab.analysis.report"),
    autoescape=jinja2.select_autoescape(["html"]),
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters |= {"markdown": escape.markdown, "latex": escape.latex}


def render(refs: Sequence[RunRef], suffix: str, k: int | None = None, same_samples: bool = False) -> str:
    runs = list(dict.fromkeys(store.find(*refs)))
    tests = against_first(runs, k=k, same_samples=same_samples)
    scores = queries.accuracy_at(runs, k)
    return _TEMPLATES.get_template(f"report{suffix}").render(
        runs=runs,
        tests=tests,
        table=table(scores, tests),
        caption=_caption(runs, k),
        settings=differences.differing(runs),
        figures=((title, _svg(chart)) for title, chart in _figures(runs, scores, tests, k)),  # only if shown
        version=__version__,
    )


def table(scores: pd.DataFrame, tests: Sequence[Comparison], level: float = 0.95) -> pd.DataFrame:
    """Each row of `queries.accuracy_at` as text, with its test against the first."""
    by_run, rows = {test.b: test for test in tests}, []
    for _, score in scores.iterrows():
        row = {
            "run": score.run,
            "k": "" if pd.isna(score.k) else f"{score.k:.0f}",
            f"accuracy ({100 * level:g}% interval)": phrases.accuracy(score),
        }
        if test := by_run.get(score.run_id):
            row |= {
                "difference, in points": phrases.points(test.difference, test.ci_low, test.ci_high),
                "fixed": f"{test.only_b:,}",
                "broke": f"{test.only_a:,}",
                "McNemar p": phrases.p_value(test.mcnemar_p),
                "Holm p": phrases.p_value(test.holm_p),
                "finding": test.finding,
            }
        rows.append(row)
    return pd.DataFrame(rows).fillna("")


def curves(
    runs: Sequence[Run], scores: pd.DataFrame, method: str = "wilson", level: float = 0.95
) -> Iterator[tuple[str, Any]]:
    """Titled charts of accuracy against k, and against each setting that was swept."""
    if any((run.max_k or 1) > 1 for run in runs):
        by_k = queries.with_intervals(queries.accuracy_by_k(runs), method, level)
        yield "Accuracy against k", charts.against_k(by_k)
    for setting, points in differences.swept(runs).merge(scores).groupby("setting"):
        yield f"Accuracy against {setting}", charts.sweep(points)


def _caption(runs: Sequence[Run], k: int | None) -> str:
    first, ks = runs[0], sorted(set(filter(None, (k_for(run, k) for run in runs))))
    text = f"Accuracy on n = {first.n:,} samples of {first.dataset} ({first.evaluation})"
    text += f", at k = {' or '.join(map(str, ks))}" * bool(ks) + ", with Wilson intervals."
    if others := len(runs) - 1:
        text += (
            f" The reference is run {first.run_id}, {first.name}. Differences from it have unadjusted 95% "
            "Tango intervals. The p-values are from the exact two-sided McNemar test, with Holm's correction "
            f"for {others} comparison{'s' * (others > 1)}; a finding needs Holm p < {stats.ALPHA}."
        )
    if others > 1 and first.evaluation == "test":
        text += f" {phrases.OPTIMISTIC}"
    if inexact := [str(run.run_id) for run in runs if run.exact is False]:
        text += f" {phrases.INEXACT} This holds for run{'s' * (len(inexact) > 1)} {', '.join(inexact)}."
    return text


def _figures(
    runs: Sequence[Run], scores: pd.DataFrame, tests: Sequence[Comparison], k: int | None
) -> Iterator[tuple[str, Any]]:
    yield "Accuracy, with 95% intervals", charts.intervals(scores)
    if tests:
        yield "Paired differences; a filled dot is significant", charts.forest(tests, scores)
    yield from curves(runs, scores)
    for run in runs[:_MOST_MATRICES]:
        yield f"Confusion of {queries.label(run)}", charts.confusion(queries.confusion(run, k))


def _svg(chart: Any) -> str:
    return vl_convert.vegalite_to_svg(chart.properties(width=380).to_dict(), allowed_base_urls=[])
