"""The result of a user's query, on the SQL page."""

import re
from typing import Any

import pyarrow as pa
import streamlit as st

from knnlab import store
from knnlab.ui import thumbnails

_NOT_CODE = re.compile(r"--.*|/\*[\s\S]*?\*/|'[^']*'")


def result(table: pa.Table, query: str) -> None:
    """Any table. One with `run_id` gets the image of each `sample_id` and `neighbor_id`."""
    for place, column in enumerate(table.columns):
        if pa.types.is_nested(column.type):  # the grid fails on some
            texts = [None if value is None else str(value) for value in column.to_pylist()]
            table = table.set_column(place, table.column_names[place], pa.array(texts, pa.string()))
    pictures: dict[str, Any] = {}
    for column, title, training in _pictured(query):
        if {"run_id", column} <= set(table.column_names) and any(
            uris := _thumbnails(table, column, training)
        ):
            table = table.add_column(len(pictures), f" {title}", pa.array(uris))
            pictures[f" {title}"] = st.column_config.ImageColumn(title, width=70)
    st.dataframe(table, hide_index=True, column_config=pictures, placeholder="NULL")


def _pictured(query: str) -> list[tuple[str, str, bool]]:
    """The id columns, each with a title and whether it counts in the training split.

    A `sample_id` means another sample in `training` and `files` than elsewhere. In doubt, it gets no image.
    """
    code = _NOT_CODE.sub(" ", query.lower())
    words = set(re.findall(r"\w+", code))
    evaluated = words & {"predictions", "neighbors", "evaluated"}
    columns = [("sample_id", "image", "training" in words), ("neighbor_id", "neighbour", True)]
    if ("training" in words and evaluated) or ("files" in words and not evaluated):
        del columns[0]
    renamed = r'(\bas|(neighbor|sample)_id)\s+"?{0}\b|\b{0}\s*:(?!:)'
    return [each for each in columns if not re.search(renamed.format(each[0]), code)]


def _thumbnails(table: pa.Table, column: str, training: bool) -> list[str | None]:
    run_ids, rows = (list(map(str, table[name].to_pylist())) for name in ("run_id", column))
    runs = store.runs("list_contains(?::VARCHAR[], run_id::VARCHAR)", list(set(run_ids)))
    data = {data_id: store.dataset(run) for data_id, run in {run.data_id: run for run in runs}.items()}
    samples = {
        str(run.run_id): data[run.data_id].splits["train" if training else run.sample_split].x for run in runs
    }
    images = {run_id: x for run_id, x in samples.items() if x.ndim > 2}
    return [
        thumbnails.uri(images[run_id][int(row)], largest=64)
        if row.isdecimal() and int(row) < len(images.get(run_id, ()))
        else None
        for run_id, row in zip(run_ids, rows)
    ]
