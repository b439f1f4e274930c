"""What a search found. The frames are those of `trials`."""

from typing import Any

import altair as alt
import pandas as pd

from knnlab.analysis.charts import style
from knnlab.analysis.charts.style import base, percent, tips


def weights_against_k(table: pd.DataFrame, title: str) -> Any:
    """The winner has the dot."""
    names = table.weights.unique().tolist()
    colours = alt.Scale(domain=names, range=[style.BLUE, style.ORANGE, style.GREY])
    chart = base(table).encode(
        alt.X(
            "k:Q",
            axis=alt.Axis(format="d", tickMinStep=1),
            scale=alt.Scale(zero=False, nice=False, padding=12),
        ),
        percent(alt.Y, "value", title),
        alt.Color("weights:N", scale=colours, legend=style.legend()),
        tooltip=tips("weights", "k", value=".2%"),
    )
    dot = chart.transform_filter("datum.chosen").mark_circle(size=160, opacity=1)
    return (chart.mark_line() + dot).properties(height=style.height(len(names)))


def worth(table: pd.DataFrame, span: list[float]) -> Any:
    """The options of one choice. A hollow dot cannot be told from the winner."""
    chart = base(table.assign(zero=0)).encode(
        y=style.rows("option", table.option), tooltip=tips("option", points="+.2f", n=",")
    )
    x = alt.X("points:Q", title="points from the winner", scale=alt.Scale(domain=span, padding=12))
    stems = chart.mark_rule(color=style.BLUE).encode(x.axis(tickCount=4), x2="zero:Q")
    dots = chart.mark_circle(size=110, opacity=1, color=style.BLUE, stroke=style.BLUE).encode(
        x="points:Q", fillOpacity=alt.when("datum.as_good").then(alt.value(0)).otherwise(alt.value(1))
    )
    return (stems + dots).properties(height=alt.Step(26))


def importances(table: pd.DataFrame) -> Any:
    chart = base(table).encode(
        alt.X("importance:Q", axis=alt.Axis(format="~%", tickCount=5)),
        style.rows("column", table.column),
        tooltip=tips("column", importance=".1%"),
    )
    return chart.mark_bar(color=style.BLUE).properties(height=alt.Step(22))
