"""The ways to give Try it new samples, and the table of its answers."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from knnlab import datasets, ui
from knnlab.analysis import explanations, exports
from knnlab.analysis.predictions import FAR, Classified
from knnlab.datasets import Dataset, Inputs
from knnlab.store import Run
from knnlab.ui import canvas, samples, thumbnails, uploading, url
from knnlab.ui.text import plain

_MOST_TYPED, _PAGE = 100, 200


def ways(data: Dataset) -> list[str]:
    if data.train.x.ndim > 2:
        return ["Upload"] if data.form == "photos" else ["Draw", "Upload"]
    typed = data.form == "table" and data.train.x.shape[1] <= _MOST_TYPED
    return ["Type", "Upload"] if typed else ["Upload"]


def answers(run: Run, data: Dataset) -> tuple[Inputs, Classified] | None:
    way = url.switch("Input", "input", ways(data), resets=["row"])
    if way == "Upload":
        files = uploading.field("Images, or a file of samples", "upload", several=True, resets=["row"])
        return _uploaded(run, tuple(files), data) if files else None
    given = canvas.drawing() if way == "Draw" else _typed(data)
    if given is None:
        return None
    inputs = datasets.load_inputs(given, data)
    with st.spinner("Classifying"):
        return inputs, explanations.classifier(run)(inputs.x)


@st.cache_resource(max_entries=1, ttl=600, show_spinner="Classifying", hash_funcs={Run: lambda run: run.uid})
def _uploaded(run: Run, files: tuple[Path, ...], _data: Dataset) -> tuple[Inputs, Classified]:
    inputs, *more = parts = [datasets.load_inputs(file, _data) for file in files]
    if more:
        ids = [
            file.name if len(part.ids) == 1 else f"{file.name}: {each}"
            for file, part in zip(files, parts)
            for each in part.ids
        ]
        notes = tuple({note: 0 for part in parts for note in part.notes})
        inputs = Inputs(np.concatenate([part.x for part in parts]), np.array(ids), notes)
    return inputs, explanations.classifier(run)(inputs.x)


def _typed(data: Dataset) -> pd.DataFrame | None:
    """A field for each column. One that is left empty is a gap."""
    example = samples.as_text(data, data.train.x[:1], gap="").iloc[0]
    keys = [f"x{place}" for place in range(len(example))]
    st.button("Fill in an example", on_click=url.put, kwargs=dict(zip(keys, example)))
    row = {}
    for place, (name, key) in enumerate(zip(example.index, keys)):
        if place % 2 == 0:
            columns = st.columns(2, vertical_alignment="bottom")
        with columns[place % 2]:
            if place in data.levels:
                offered = [level for level in data.levels[place] if level][:1_000]
                row[name] = url.words(plain(name), key, offered, several=False, placeholder="a gap")
            else:
                row[name] = url.text(plain(name), key, placeholder="a gap")
    return pd.DataFrame([row], dtype=object) if any(row.values()) else None


def table(data: Dataset, inputs: Inputs, result: Classified) -> int:
    """Every prediction, to page through and download. Gives the row that is ticked, else the page's first."""
    nearest = result.neighbors.distances[:, 0]
    rows = pd.DataFrame(
        {
            "id": inputs.ids,
            "label": result.labels,
            "confidence": result.confidence,
            "nearest": nearest,
            "far": result.far,
        }
    )
    grid = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        part = url.paged(len(rows), _PAGE, resets=["row"])
        ui.download(
            "Download all as CSV",
            lambda: exports.csv_text(list(rows), rows.itertuples(index=False)),
            "predictions.csv",
        )
        far = f" {result.far.sum():,} are marked as far: {FAR}." if result.far.any() else ""
        st.caption(f"{len(rows):,} predictions. Tick one to see its neighbours.{far}")
    shown, column = rows[part].rename(columns={"id": inputs.id_column or "id"}), st.column_config
    config: dict[str, Any] = {
        "confidence": column.NumberColumn(format="percent"),
        " image": column.ImageColumn("", width=50),
    }
    if inputs.x.ndim > 2:
        shown.insert(0, " image", [thumbnails.uri(image, largest=64) for image in inputs.x[part]])
    else:
        shown = samples.beside(shown, inputs.x[part], data)
    places = list(range(len(rows))[part])
    row = url.one("row", places, places[0])
    with grid:
        height = min(35 * len(places) + 38, 320)
        url.ticked(
            shown, "row", places, [row], selection_mode="single-row", column_config=config, height=height
        )
    return row
