"""A series beside a neighbour."""

from functools import partial
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from knnlab.analysis.charts.style import BLUE, GREY, ORANGE, base

_MOST_POINTS, _MOST_LINKS = 1_000, 80


def series(sample: np.ndarray, neighbour: np.ndarray, title: str, path: np.ndarray | None = None) -> Any:
    """With a (steps, 2) warping path, the neighbour is drawn lower, and lines join the paired points."""
    upper, lower = np.ravel(sample).astype(float), np.ravel(neighbour).astype(float)
    if path is not None:
        lower -= 0.8 * max(np.ptp(upper), np.ptp(lower))
    points = pd.DataFrame({"step": np.arange(len(upper)), "sample": upper, "neighbour": lower})
    x = alt.X("step:Q", title=title, scale=alt.Scale(nice=False), axis=alt.Axis(grid=False))
    y = partial(
        alt.Y, title=None, scale=alt.Scale(zero=False), axis=alt.Axis(tickCount=3) if path is None else None
    )
    chart = base(points.iloc[:: -(-len(upper) // _MOST_POINTS)]).encode(x)
    layers = [
        chart.mark_line(color=ORANGE).encode(y("neighbour:Q")),
        chart.mark_line(color=BLUE).encode(y("sample:Q")),
    ]
    if path is not None:
        own, other = path[:: -(-len(path) // _MOST_LINKS)].T
        links = base(pd.DataFrame({"step": own, "to": other, "high": upper[own], "low": lower[other]}))
        layers.insert(
            0, links.mark_rule(color=GREY, opacity=0.6).encode(x, y("high:Q"), x2="to:Q", y2="low:Q")
        )
    return alt.layer(*layers).properties(height=190)
