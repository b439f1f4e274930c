"""Charts that explain a method."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from knnlab.analysis.charts import style
from knnlab.analysis.charts.style import base, tips


def folds(table: pd.DataFrame) -> Any:
    """Of `queries.fold_places`: where each fold's samples lie among the training samples."""
    x = alt.X(
        "place:Q", title="place among the training samples, in percent", scale=alt.Scale(domain=[0, 100])
    )
    chart = base(table.assign(end=table.place + 1)).encode(
        x,
        style.rows("fold", table.fold.unique().tolist(), "fold held out"),
        x2="end:Q",
        opacity=alt.Opacity("n:Q", legend=None, scale=alt.Scale(zero=True, range=[0, 1])),
    )
    return chart.mark_rect(color=style.BLUE, stroke=style.BLUE, strokeWidth=0.7).properties(
        height=alt.Step(22)
    )


def subset_spread(errors: np.ndarray, size: int, rate: float) -> Any:
    """The error of random test subsets of this size, under the binomial distribution that predicts it."""
    from scipy.special import bdtr

    step = max(int(np.ptp(errors)) // 25, 1)
    edges = np.arange(max(errors.min() - step, 0), errors.max() + 2 * step + 1, step)
    table = pd.DataFrame(
        {
            "low": (edges[:-1] - 0.5) / size,
            "high": (edges[1:] - 0.5) / size,
            "subsets": np.histogram(errors, edges - 0.5)[0],
            "binomial": len(errors) * np.diff(np.nan_to_num(bdtr(np.minimum(edges - 1, size), size, rate))),
        }
    )
    chart = base(table.assign(error=(table.low + table.high) / 2))
    bars = chart.mark_rect(color=style.BLUE, opacity=0.6).encode(
        style.percent(alt.X, "low", "error on the subset"),
        alt.Y("subsets:Q", title="subsets"),
        x2="high:Q",
        y2=alt.datum(0),
        tooltip=tips(error=".1%", subsets="d", binomial=".1f"),
    )
    line = chart.mark_line(color=style.ORANGE, interpolate="monotone").encode(x="error:Q", y="binomial:Q")
    return (bars + line).properties(height=260)
