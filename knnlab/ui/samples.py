"""Samples on a page: as images where they are images, else as rows."""

from typing import Any
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import streamlit as st

from knnlab import store
from knnlab.analysis import explanations
from knnlab.analysis.charts.style import BLUE
from knnlab.datasets import Dataset
from knnlab.store import Run
from knnlab.ui import thumbnails, url
from knnlab.ui.text import plain
from knnlab.ui.thumbnails import Tile

_MOST_COLUMNS, _MOST_POINTS = 60, 200
_GAP = "(gap)"
_LEAD = {
    "open": "open",
    "sample_id": "sample",
    "true_label": "is",
    "reference_label": "reference said",
    "predicted_label": "said",
}


def as_table(data: Dataset, x: np.ndarray) -> pd.DataFrame:
    """Samples in their original names and values. A gap is missing."""
    numbers = x.astype(str).astype(float) if x.dtype == np.float32 else x  # 39.1, not 39.099998
    table = pd.DataFrame(numbers)
    for place, levels in data.levels.items():
        if place < x.shape[1]:
            known = dict(enumerate(level or None for level in levels))
            table[place] = [known.get(code, "(a new level)") for code in x[:, place]]
    names = data.columns or [f"x{place}" for place in table]
    return table.set_axis(list(names[: x.shape[1]]), axis=1)


def as_text(data: Dataset, x: np.ndarray, gap: str = _GAP) -> pd.DataFrame:
    def spelt(value: Any) -> str:
        return value if isinstance(value, str) else gap if pd.isna(value) else f"{value:.15g}"

    return as_table(data, x).astype(object).map(spelt)


def beside(lead: pd.DataFrame, x: np.ndarray, data: Dataset) -> pd.DataFrame:
    """The samples' first columns, after those of `lead`."""
    rows = as_table(data, x[:, :_MOST_COLUMNS]).add_suffix(" ")  # never one of lead's names
    return lead.reset_index(drop=True).join(rows)


def values(x: np.ndarray, data: Dataset, lead: pd.DataFrame) -> None:
    """Vectors as rows, or series as lines, after the columns of `lead`, in which `open` is a link."""
    config: dict[str, Any] = {"open": st.column_config.LinkColumn("", display_text="open")}
    if data.form == "series":
        config["series"] = st.column_config.LineChartColumn(width="large", color=BLUE)
        table = lead.assign(series=x[:, :: -(-x.shape[1] // _MOST_POINTS)].tolist())
    else:
        table = beside(lead, x, data)
    st.dataframe(table, hide_index=True, column_config=config, placeholder=_GAP)
    if data.form != "series" and x.shape[1] > _MOST_COLUMNS:
        st.caption(f"The first {_MOST_COLUMNS} of {x.shape[1]:,} values.")


def labelled(data: Dataset, ids: Any, split: str = "train", side: int = 36) -> None:
    """These samples of a split, with their labels."""
    part, ids = data.splits[split], np.asarray(ids)
    x, labels = part.x[ids], np.array(data.classes)[part.y[ids]]
    if x.ndim == 2:
        values(x, data, pd.DataFrame({(data.columns and data.label_column) or "label": labels}))
    else:
        thumbnails.show((Tile(thumbnails.uri(image), (label,)) for image, label in zip(x, labels)), side)


def spread(data: Dataset, count: int) -> np.ndarray:
    """Training ids of as many classes as there is room for, since a file may be sorted by label."""
    return each_class(np.arange(len(data.train.y)), data.train.y, count)


def each_class(ids: Any, labels: Any, count: int) -> np.ndarray:
    """The first sample of each class, then the second of each, and so on."""
    turns = pd.Series(labels).groupby(np.asarray(labels)).cumcount()
    return np.asarray(ids)[np.argsort(turns.to_numpy(), kind="stable")[:count]]


def after(steps: str, data: Dataset, count: int, side: int = 56, axes: bool = False) -> None:
    """A few training images after these feature steps."""
    ids = spread(data, count)
    x = explanations.preview(steps, data, ids)
    with st.container(gap="xxsmall"):
        st.caption("before" if steps == "none" else plain(f"after {steps}"))
        if x.ndim == 2:
            st.dataframe(x[:, :_MOST_COLUMNS], hide_index=True)
        else:
            thumbnails.show(
                (Tile(thumbnails.uri(image, explanations.axes(image) if axes else ())) for image in x), side
            )


def gallery(run: Run, rows: pd.DataFrame, size: int = 24, key: str = "page", **link: Any) -> None:
    """Pages of predictions. Each opens One sample, with `link` in its URL."""
    if rows.empty:
        st.caption("There are none.")
        return
    data, above = store.dataset(run), st.container()
    rows, split = rows.iloc[url.paged(len(rows), size, key)], data.splits[run.sample_split]
    given = {"run": run.run_id} | {name: value for name, value in link.items() if value}
    links = [f"sample?{urlencode(given | {'sample': sample_id})}" for sample_id in rows.sample_id]
    x = split.x[rows.sample_id.to_numpy()]
    with above:
        if x.ndim == 2:
            lead = rows.assign(open=links).filter(list(_LEAD)).rename(columns=_LEAD)
            if split.ids is not None:
                lead["sample"] = split.ids[rows.sample_id]
            values(x, data, lead)
            return
        said = rows.predicted_label
        if "reference_label" in rows:
            said = rows.reference_label + " → " + said
        thumbnails.show(
            Tile(
                thumbnails.uri(image),
                (f"is {true}", text if "reference_label" in rows else f"said {text}"),
                to,
            )
            for image, true, text, to in zip(x, rows.true_label, said, links)
        )
