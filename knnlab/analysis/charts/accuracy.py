"""Scores and differences, each with its interval. The frames are those of `estimates`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import altair as alt
import pandas as pd

from knnlab.analysis.charts import style
from knnlab.analysis.charts.style import base, by_run, percent, tips
from knnlab.analysis.comparison import Comparison
from knnlab.core.scores import SCORES

_MARGIN = {"value": ".2%", "ci_low": ".2%", "ci_high": ".2%"}


def _title(table: pd.DataFrame) -> str:
    return SCORES[table.score.iloc[0]].title


def intervals(table: pd.DataFrame, field: str = "run") -> Any:
    """One bar for each run, or for each value of another field of one run.

    A dashed line marks the constant answer, unless it is so far off that the bars would shrink to dots.
    """
    chart = base(table).encode(
        y=style.rows(field, table[field].tolist(), None if field == "run" else field),
        color=by_run(table),
        tooltip=tips(field, **_MARGIN),
    )
    bars = chart.mark_rule(strokeWidth=3).encode(percent(alt.X, "ci_low", _title(table)), x2="ci_high:Q")
    dots = chart.mark_circle(size=120, opacity=1).encode(x="value:Q")
    layers = bars + dots
    low, high = table.ci_low.min(), table.ci_high.max()
    if "majority" in table and len(near := table[table.majority >= low - (high - low)]):
        line = base(near[["majority"]].drop_duplicates()).encode(x="majority:Q")
        layers += line.mark_rule(color=style.GREY, strokeDash=[4, 3])
        layers += line.mark_text(text="constant answer", color=style.INK, align="left", dx=4, y=0, size=11)
    return layers.properties(height=alt.Step(32 if len(table) < 6 else 22))


def forest(tests: Sequence[Comparison], scores: pd.DataFrame) -> Any:
    """Paired differences from the reference. A filled dot is significant after Holm's correction."""
    table = pd.DataFrame(
        [asdict(test) | {"finding": test.finding, "shown": test.significant} for test in tests]
    )
    table = table.assign(run_id=table.b, run=table.b.map(dict(zip(scores.run_id, scores.run))), zero=0)
    table[["difference", "ci_low", "ci_high"]] *= 100
    chart = base(table)
    zero = chart.mark_rule(color=style.GREY, strokeDash=[4, 3]).encode(x="zero:Q")
    chart = chart.encode(
        y=style.rows("run", table.run),
        color=by_run(scores),  # with the reference, so that each run has the colour of its interval
        tooltip=tips("run", "finding", difference="+.2f", ci_low=".2f", ci_high=".2f", holm_p=".2~g"),
    )
    x = alt.X("ci_low:Q", title="difference from the reference, in points", scale=alt.Scale(padding=12))
    bars = chart.mark_rule(strokeWidth=3).encode(x.axis(tickCount=5), x2="ci_high:Q")
    dots = chart.mark_circle(size=150, opacity=1, strokeWidth=2).encode(
        x="difference:Q",
        stroke=alt.Stroke("run:N", scale=by_run(scores)["scale"], legend=None),
        fillOpacity=alt.when("datum.shown").then(alt.value(1)).otherwise(alt.value(0)),
    )
    return (zero + bars + dots).properties(height=alt.Step(32 if len(table) < 6 else 22))


def against_k(table: pd.DataFrame) -> Any:
    """Of `estimates.by_k`. A run's own k has the large dot."""
    table = table.dropna(subset="k")
    x = alt.X(
        "k:Q", axis=alt.Axis(format="d", tickMinStep=1), scale=alt.Scale(zero=False, nice=False, padding=12)
    )
    chart = base(table).encode(x=x, color=by_run(table, style.legend()))
    size = alt.when("datum.headline").then(alt.value(160)).otherwise(alt.value(30))
    dots = chart.mark_point(filled=True, opacity=1).encode(
        y="value:Q", size=size, shape=style.shape_by_run(table), tooltip=tips("run", "k", **_MARGIN)
    )
    return (_band(chart, _title(table)) + dots).properties(height=style.height(table.run.nunique()))


def coverage(table: pd.DataFrame) -> Any:
    """Of `queries.coverage`, with the run's id and label."""
    chart = base(table).encode(percent(alt.X, "coverage", "share of predictions kept"), color=by_run(table))
    margin = _MARGIN if "ci_low" in table else {"value": ".2%"}
    y = percent(alt.Y, "value", "accuracy")
    dots = chart.mark_circle(size=60, opacity=1).encode(
        y, tooltip=tips(threshold=".0%", coverage=".1%", **margin)
    )
    line = _band(chart, "accuracy") if "ci_low" in table else chart.mark_line().encode(y)
    return (line + dots).properties(height=260)


def _band(chart: alt.Chart, title: str) -> Any:
    band = chart.mark_area(opacity=0.13).encode(percent(alt.Y, "ci_low", title), y2="ci_high:Q")
    return band + chart.mark_line().encode(y="value:Q")


def _as_errors(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(value=1 - table.value, ci_low=1 - table.ci_high, ci_high=1 - table.ci_low)


def sweep(points: pd.DataFrame, scores: pd.DataFrame, errors: bool = False) -> Any:
    """The score, or the error, against one setting of `differences.swept`. A cross marks a `published` value."""
    table = points.rename(columns={"value": "at"}).merge(_as_errors(scores) if errors else scores)
    setting, title = table.setting.iloc[0], "error" if errors else _title(scores)
    wide = points.value.min() > 0 and points.value.max() >= 20 * points.value.min()
    scale = alt.Scale(type="log" if wide else "linear", zero=False, nice=False, padding=16)
    chart = base(table).encode(alt.X("at:Q", title=setting, scale=scale, axis=alt.Axis(tickCount=6)))
    dashes = alt.StrokeDash("series:N", legend=style.legend(1) if table.series.nunique() > 1 else None)
    line = chart.mark_line(color=style.GREY).encode(percent(alt.Y, "value", title), strokeDash=dashes)
    bars = chart.mark_rule(strokeWidth=2).encode(y="ci_low:Q", y2="ci_high:Q", color=by_run(scores))
    dots = chart.mark_circle(size=90, opacity=1).encode(
        y="value:Q",
        color=by_run(scores),
        tooltip=tips("run", **_MARGIN),
    )
    layers = line + bars + dots
    if "published" in table:
        layers += chart.mark_text(text="×", size=18, color=style.INK, dx=10).encode(y="published:Q")
    return layers.properties(height=style.height(table.series.nunique(), 1))


def error_against_time(table: pd.DataFrame) -> Any:
    """Of `estimates.at`, with each run's seconds."""
    x = alt.X(
        "seconds:Q",
        scale=alt.Scale(type="log", nice=False, padding=30),
        axis=alt.Axis(format="~g", tickCount=4),
    )
    chart = base(_as_errors(table)).encode(x=x, color=by_run(table, style.legend()))
    bars = chart.mark_rule(strokeWidth=2).encode(percent(alt.Y, "ci_low", "error"), y2="ci_high:Q")
    dots = chart.mark_point(size=130, filled=True, opacity=1).encode(
        y="value:Q", shape=style.shape_by_run(table), tooltip=tips("run", value=".2%", seconds=".2f")
    )
    return (bars + dots).properties(height=style.height(len(table)))
