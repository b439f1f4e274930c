"""What the charts share."""

import json
from typing import Any

import altair as alt
import pandas as pd

# Okabe and Ito's colours, and two of Tol's: safe for colour-blind readers, and clear on white and on black.
BLUE, ORANGE, GREY = "#2B8CC9", "#D55E00", "#8A8F98"
PALETTE = ("#999933", "#009E73", BLUE, "#E69F00", "#CC79A7", ORANGE, "#56B4E9", "#8877DD")
INK = "currentColor"  #: the text colour of the page around the chart


def colour(run_id: int) -> str:
    return PALETTE[run_id % len(PALETTE)]


def base(table: pd.DataFrame) -> alt.Chart:
    """A frame would go through Altair's data transformer, which Streamlit swaps on other threads."""
    return alt.Chart({"values": json.loads(table.to_json(orient="records"))})


def by_run(table: pd.DataFrame, legend: Any = None) -> alt.Color:
    """A run has the same colour everywhere."""
    runs = table.drop_duplicates("run_id")
    scale = alt.Scale(domain=runs.run.tolist(), range=[colour(run_id) for run_id in runs.run_id])
    return alt.Color("run:N", scale=scale, legend=legend)


def shape_by_run(table: pd.DataFrame) -> alt.Shape:
    """Tells apart runs that share a colour, where no axis names them."""
    return alt.Shape("run:N", scale=alt.Scale(domain=table.run.unique().tolist()), legend=legend())


def legend(columns: int = 3) -> alt.Legend:
    return alt.Legend(
        orient="bottom", title=None, labelLimit=450 // columns, columns=columns, symbolOpacity=1
    )


def height(entries: int, columns: int = 3) -> int:
    """For a plot above a legend, which Streamlit counts in the height. A legend lists 30 entries at most."""
    return 280 + 26 * -(-min(entries, 30) // columns)


def rows(field: str, order: Any, title: str | None = None, room: int = 220) -> alt.Y:
    """One row for each value, in this order."""
    axis = alt.Axis(
        labelLimit=room,
        labelOverlap=False,
        labelFlush=False,
        titleLimit=220,
        ticks=False,
        domain=False,
        labelPadding=6,
    )
    return alt.Y(f"{field}:N", scale=alt.Scale(domain=list(order)), title=title, axis=axis)


def percent(channel: Any, field: str, title: str) -> Any:
    """An axis that does not start at zero."""
    axis = alt.Axis(format=".2~%", tickCount=5)
    return channel(f"{field}:Q", title=title, scale=alt.Scale(zero=False, padding=12), axis=axis)


def tips(*names: str, **formats: str) -> list[alt.Tooltip]:
    numbers = (alt.Tooltip(f"{name}:Q", format=form) for name, form in formats.items())
    return [*(alt.Tooltip(f"{name}:N") for name in names), *numbers]
