"""What the charts share."""

import itertools
import json
from collections.abc import Iterable
from os.path import commonprefix
from typing import Any

import altair as alt
import pandas as pd

# Okabe and Ito's colours, and two of Tol's: safe for colour-blind readers, and clear on white and on black.
BLUE, ORANGE, GREY = "#2B8CC9", "#D55E00", "#8A8F98"
PALETTE = ("#999933", "#009E73", BLUE, "#E69F00", "#CC79A7", ORANGE, "#56B4E9", "#8877DD")
INK = "currentColor"  #: the text colour of the page around the chart


def colours(run_ids: Iterable[int]) -> dict[int, str]:
    """Each run has its own colour on every page, unless an earlier run in the same chart has taken it."""
    run_ids = sorted(run_ids)
    owners = {PALETTE[run_id % len(PALETTE)]: run_id for run_id in reversed(run_ids)}
    # Past the palette, hues a golden angle apart, in turn darker and lighter.
    more = (f"hsl({(137.5 * n + 20) % 360:g}, 55%, {(40, 68)[n % 2]}%)" for n in itertools.count())
    spare = itertools.chain((colour for colour in PALETTE if colour not in owners), more)
    own = {run_id: colour for colour, run_id in owners.items()}
    return {run_id: own.get(run_id) or next(spare) for run_id in run_ids}


def shortened(labels: Iterable[str], most: int = 22) -> dict[str, str]:
    """Labels for an axis. A long one keeps its start, and the part where it differs from the one most like it."""
    ordered = sorted(set(labels))
    short: dict[str, str] = {}
    for place, label in enumerate(ordered):
        beside = ordered[max(place - 1, 0) : place] + ordered[place + 1 : place + 2]
        shared = max((len(commonprefix([label, other])) for other in beside), default=0)  # noqa: RUF071
        head, tail = most // 3, most - most // 3 - 2
        start = min(shared - 2, len(label) - tail)
        text = label if shared < most - 4 or len(label) <= most else f"{label[:head]}…{label[start:]}"
        text = text if len(text) <= most else text[: most - 1] + "…"
        short[label] = f"{text} ({place + 1})" if text in short.values() else text
    return short


def base(table: pd.DataFrame) -> alt.Chart:
    """A frame would go through Altair's data transformer, which Streamlit swaps on other threads."""
    return alt.Chart({"values": json.loads(table.to_json(orient="records"))})


def by_run(table: pd.DataFrame, legend: Any = None) -> alt.Color:
    """A run has the same colour everywhere."""
    runs = table.drop_duplicates("run_id")
    own = colours(runs.run_id)
    scale = alt.Scale(domain=runs.run.tolist(), range=[own[run_id] for run_id in runs.run_id])
    return alt.Color("run:N", scale=scale, legend=legend)


def shape_by_run(table: pd.DataFrame) -> alt.Shape:
    """Tells apart runs that share a colour, where no axis names them."""
    return alt.Shape("run:N", scale=alt.Scale(domain=table.run.unique().tolist()), legend=legend())


def legend(columns: int = 3) -> alt.Legend:
    return alt.Legend(
        orient="bottom",
        title=None,
        labelExpr=_cut(78 // columns),
        labelLimit=0,
        columns=columns,
        symbolOpacity=1,
    )


def _cut(most: int) -> str:
    """A run's label starts with its id and ends with what was swept, so it is cut in the middle."""
    return f"truncate(datum.label, {most}, 'center')"


def height(entries: int, columns: int = 3) -> int:
    """For a plot above a legend, which Streamlit counts in the height. A legend lists 30 entries at most."""
    return 280 + 26 * -(-min(entries, 30) // columns)


def rows(field: str, order: Any, title: str | None = None) -> alt.Y:
    """One row for each value, in this order."""
    axis = alt.Axis(
        labelExpr=_cut(48),
        labelLimit=0,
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
    return channel(f"{field}:Q", title=title, scale=alt.Scale(zero=False, nice=False, padding=12), axis=axis)


def tips(*names: str, **formats: str) -> list[alt.Tooltip]:
    numbers = (alt.Tooltip(f"{name}:Q", format=form) for name, form in formats.items())
    return [*(alt.Tooltip(f"{name}:N") for name in names), *numbers]
