"""Fields that name the data of a run, and the data that they name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from knnlab import datasets, ui
from knnlab.core import paths
from knnlab.datasets import Dataset
from knnlab.runs import jobs, remarks
from knnlab.runs.settings import Source
from knnlab.store import hashes
from knnlab.ui import form, samples, text, uploading, url

OWN = "own"  #: in a study's URL, for data that is given by its path
_KINDS = ("Built in", "Path", "Upload")
_FORMATS = f"{', '.join(datasets.FORMATS)}. Images go in one folder for each class, or a zip of such folders."
_READING = [setting for setting in form.section("data") if setting.name != "test"]
_KEYS = [setting.name for setting in _READING]


@dataclass(frozen=True)
class Chosen:
    options: dict[str, Any]  #: the keywords of `Source`
    data: Dataset

    @cached_property
    def data_id(self) -> str:
        return hashes.data_id(self.data)

    @property
    def link(self) -> dict[str, list[str]]:
        """The parameters that choose the same data on another page."""
        keys = ("source", "data", "path", "test", "upload", "test_upload", *_KEYS)
        return {key: url.values(key) for key in keys}


def choose() -> Chosen | None:
    """The fields, beside a preview of their data."""
    left, right = st.columns(2, gap="large")
    with left:
        options = _places()
    chosen, columns = None, []
    with right, ui.plain_errors():
        if "data" not in options:
            st.info("Give the data, and a preview will appear here.")
            return None
        try:
            chosen = load(options | form.given(_READING) if is_own() else options)
        except datasets.Undecided as question:
            columns = list(question.columns)
            raise
        _preview(chosen.data)
        columns = [column.name for column in chosen.data.decided]
    if is_own():
        needed = columns or not chosen or form.given(_READING)
        with left:
            form.fields([each for each in _READING if needed or not form.names_column(each)], columns)
    return chosen


def is_own() -> bool:
    return url.value("source", _KINDS[0]) != _KINDS[0]


def _preview(data: Dataset) -> None:
    text.notes(remarks.on_data(data))
    if data.form != "table" or not data.decided:
        samples.labelled(data, samples.spread(data, 8), side=56)
        return
    decided, rows = st.tabs(["Columns", "Rows"])
    table = pd.DataFrame(map(vars, data.decided)).rename(columns={"name": "column"})
    decided.dataframe(table, hide_index=True, row_height=28, height=min(28 * len(table) + 38, 320))
    with rows:
        samples.labelled(data, samples.spread(data, 7))


def _places() -> dict[str, Any]:
    kind = url.switch("Source", "source", _KINDS, resets=_KEYS)
    if kind == "Built in":
        return {"data": url.choice("Data", "data", list(datasets.BUILTIN), "digits", width=260)}
    left, right = st.columns([3, 2])
    with left:
        data = (
            _upload("Data", "upload", _FORMATS, _KEYS)
            if kind == "Upload"
            else _path("Path", "path", _FORMATS, _KEYS)
        )
    with right:
        test = (
            _upload("Test data (optional)", "test_upload")
            if kind == "Upload"
            else _path("Test data (optional)", "test")
        )
    return {name: place for name, place in (("data", data), ("test", test)) if place}


def path_fields() -> dict[str, Any]:
    """The few that a study needs."""
    options = {
        "data": _path("Path", "path", _FORMATS),
        "label": url.text("Label column", "label", placeholder="guessed", width=160),
        "image_shape": url.text("Image shape", "image_shape", placeholder="H,W or H,W,C", width=160),
    }
    return {name: value for name, value in options.items() if value}


def of_study(job: jobs.Job) -> dict[str, Any]:
    """The parameters that choose this job's data on its study's page."""
    options = dict(job.options)
    data = job.fallback if job.warning else options.pop("data")
    return {"data": data} if data in datasets.BUILTIN else options | {"data": OWN, "path": data}


def _upload(label: str, key: str, hint: str | None = None, resets: Sequence[str] = ()) -> str | None:
    return next(map(str, uploading.field(label, key, hint, resets=resets)), None)


def _path(label: str, key: str, hint: str | None = None, resets: Sequence[str] = ()) -> str | None:
    return url.text(label, key, placeholder="a file or folder on this computer", help=hint, resets=resets)


def load(options: dict[str, Any]) -> Chosen:
    """The data as it is now. A file that has changed is read again, since its old mapping would crash."""
    return _load(options, [jobs.stamp(_place(options[key])) for key in ("data", "test") if key in options])


def _place(name: str) -> Path:
    # Any site can link here, and Windows signs in to the host of a network path as soon as it is touched.
    allowed = st.session_state.setdefault("network paths", set())
    if re.match(r"""[\s"']*[\\/]{2}""", name) and name not in allowed:
        st.button("Read it", on_click=allowed.add, args=[name])
        raise url.Missing(f"{name} is on another computer. Press “Read it” if you trust that one.")
    return paths.data() / name if name in datasets.BUILTIN else datasets.located(name)


@st.cache_resource(max_entries=1, ttl=600, show_spinner="Reading the data")
def _load(options: dict[str, Any], stamps: list[str]) -> Chosen:
    return Chosen(options, Source(**options).load())
