"""Samples on a page: as images where they are images, else as rows."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pyarrow as pa
import streamlit as st

from knnlab import store
from knnlab.analysis import explanations
from knnlab.datasets import Dataset
from knnlab.store import Run
from knnlab.ui import thumbnails
from knnlab.ui.text import plain
from knnlab.ui.thumbnails import Tile

_MOST_COLUMNS = 30


def values(x: np.ndarray, columns: Sequence[str] | None, lead: pd.DataFrame) -> None:
    """Vectors as rows, after the columns of `lead`, in which `open` is a link."""
    shown = x[:, :_MOST_COLUMNS]
    names = columns or [f"x{place}" for place in range(shown.shape[1])]
    rows = pd.DataFrame(shown, columns=[f"{name} " for name in names[: shown.shape[1]]])  # never lead's names
    link = st.column_config.LinkColumn("", display_text="open")
    st.dataframe(lead.reset_index(drop=True).join(rows), hide_index=True, column_config={"open": link})
    if x.shape[1] > _MOST_COLUMNS:
        st.caption(f"The first {_MOST_COLUMNS} of {x.shape[1]:,} values.")


def labelled(data: Dataset, ids: Any, split: str = "train", side: int = 36) -> None:
    """These samples of a split, with their labels."""
    part, ids = data.splits[split], np.asarray(ids)
    x, labels = part.x[ids], np.array(data.classes)[part.y[ids]]
    if x.ndim == 2:
        values(x, data.columns, pd.DataFrame({"label": labels}))
    else:
        thumbnails.show((Tile(thumbnails.uri(image), (label,)) for image, label in zip(x, labels)), side)


def spread(data: Dataset, count: int) -> np.ndarray:
    """Training ids from start to end, since a file may be sorted by label."""
    return np.unique(np.linspace(0, len(data.train.y) - 1, count, dtype=int))


def after(steps: str, data: Dataset, count: int, side: int = 56, axes: bool = False) -> None:
    """A few training samples after these feature steps."""
    ids = spread(data, count)
    x = explanations.preview(steps, data.train.x, ids)
    with st.container(gap="xxsmall"):
        st.caption("before" if steps == "none" else plain(f"after {steps}"))
        if x.ndim == 2:
            values(x, None, pd.DataFrame({"sample": ids}))
        else:
            thumbnails.show(
                (Tile(thumbnails.uri(image, explanations.axes(image) if axes else ())) for image in x), side
            )


def gallery(run: Run, rows: pd.DataFrame, key: str, size: int = 24, **link: Any) -> None:
    """Pages of predictions. Each opens One sample, with `link` in its URL."""
    if rows.empty:
        st.caption("There are none.")
        return
    data, above, pages = store.dataset(run), st.container(), -(-len(rows) // size)
    number = st.pagination(pages, key=f"{key}/{run.run_id}/{len(rows)}") if pages > 1 else 1
    rows, split = rows.iloc[(number - 1) * size : number * size], data.splits[run.sample_split]
    given = {"run": run.run_id} | {name: value for name, value in link.items() if value is not None}
    links = [f"sample?{urlencode(given | {'sample': sample_id})}" for sample_id in rows.sample_id]
    x = split.x[rows.sample_id.to_numpy()]
    with above:
        if x.ndim == 2:
            lead = ["open", "sample_id", "true_label", "reference_label", "predicted_label"]
            values(x, data.columns, rows.assign(open=links).filter(lead))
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


def query_result(table: pa.Table) -> None:
    """Any table. One with `run_id` and `sample_id` gets each sample's image."""
    for place, column in enumerate(table.columns):
        if pa.types.is_nested(column.type) or pa.types.is_interval(column.type):  # the grid fails on some
            texts = [None if value is None else str(value) for value in column.to_pylist()]
            table = table.set_column(place, table.column_names[place], pa.array(texts, pa.string()))
    uris = _thumbnails(table) if {"run_id", "sample_id"} <= set(table.column_names) else []
    if any(uris):
        table = table.add_column(0, " image", pa.array(uris))
    images = {" image": st.column_config.ImageColumn("image", width=60)} if any(uris) else None
    st.dataframe(table, hide_index=True, column_config=images, placeholder="NULL")


def _thumbnails(table: pa.Table) -> list[str | None]:
    run_ids, rows = (list(map(str, table[name].to_pylist())) for name in ("run_id", "sample_id"))
    runs = store.runs("list_contains(?::VARCHAR[], run_id::VARCHAR)", list(set(run_ids)))
    data = {data_id: store.dataset(run) for data_id, run in {run.data_id: run for run in runs}.items()}
    samples = {str(run.run_id): data[run.data_id].splits[run.sample_split].x for run in runs}
    images = {run_id: x for run_id, x in samples.items() if x.ndim > 2}
    return [
        thumbnails.uri(images[run_id][int(row)])
        if row.isdecimal() and int(row) < len(images.get(run_id, ()))
        else None
        for run_id, row in zip(run_ids, rows)
    ]
