"""Two runs on the same samples: what one fixed and broke, and their confusion matrices."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from knnlab import ui
from knnlab.analysis import charts, queries
from knnlab.store import Run
from knnlab.ui import samples, url
from knnlab.ui.text import plain

_OUTCOMES = ("fixed", "broken", "both right", "both wrong")


def outcomes(reference: Run, other: Run, pairs: pd.DataFrame, k: int | None = None) -> None:
    """The 2 x 2 table of `queries.paired`, beside the samples of the chosen cell."""
    outcome = url.one("outcome", _OUTCOMES, "fixed")
    first, second = (
        run.name if reference.name != other.name else f"run {run.run_id}" for run in (reference, other)
    )
    left, right = st.columns([2, 5], gap="medium")
    with left:
        table = charts.outcomes(pairs.outcome.value_counts(), outcome, first, second)
        url.clickable(table, "outcomes", ["outcome"])
        st.caption("Click a cell to see its samples, and a sample to see its neighbours.")
    with right:
        rows = pairs[pairs.outcome == outcome]
        said = f"Each has its label, then what {first} said → what {second} said."
        st.markdown(f"**{len(rows):,} {outcome}.** {plain(said)}")
        samples.gallery(
            reference, rows, 20, other=other.run_id, k=k, same_samples=other.eval_id != reference.eval_id
        )


def confusions(runs: Sequence[Run], k: int | None = None, change: bool = False) -> None:
    """Side by side; with `change`, also the last minus the first."""
    tables = [queries.confusion(run, k) for run in runs]
    figures = [(queries.label(run), charts.confusion(table)) for run, table in zip(runs, tables)]
    if change:
        difference = charts.confusion(queries.confusion_change(tables[0], tables[-1]), change=True)
        figures.append(("The change: blue is fewer errors", difference))
    for column, (title, chart) in zip(st.columns(len(figures)), figures):
        column.markdown(plain(title))
        ui.quick_chart(column, chart)
