"""Fields that name the data of a run, and the data that they name."""

import hashlib
from pathlib import Path
from typing import Any

import streamlit as st

from knnlab import datasets
from knnlab.core import paths
from knnlab.datasets import Dataset
from knnlab.runs.settings import Source

_FORMATS = f"{', '.join(datasets.FORMATS)}. Images go in one folder for each class, or a zip of such folders."


def fields() -> dict[str, Any]:
    """The keywords of `Source`."""
    kind = st.segmented_control("Source", ["Built in", "Path", "Upload"], default="Built in", required=True)
    if kind == "Built in":
        names = list(datasets.BUILTIN)
        return {"data": st.selectbox("Data", names, names.index("digits"), width=260)}
    with st.container(horizontal=True):
        if kind == "Upload":
            data, test = _upload("Data", _FORMATS), _upload("Test data (optional)")
        else:
            data, test = _path("Path", _FORMATS), _path("Test path (optional)")
    with st.container(horizontal=True):
        return {"data": data, "test": test} | _reading()


def path_fields() -> dict[str, Any]:
    return {"data": _path("Path", _FORMATS)} | _reading()


def _path(label: str, hint: str | None = None) -> str | None:
    return st.text_input(label, placeholder="a file or folder on this computer", help=hint).strip() or None


def _reading() -> dict[str, Any]:
    return {
        "label": st.text_input("Label column", placeholder="found by itself", width=160) or None,
        "image_shape": st.text_input("Image shape", placeholder="H,W or H,W,C", width=160) or None,
    }


def _upload(label: str, hint: str | None = None) -> str | None:
    upload = st.file_uploader(label, help=hint)
    return str(kept(upload, paths.home() / "uploads")) if upload else None


def kept(upload: Any, folder: Path) -> Path:
    """An upload as a file, which a child process can read and a run's command can name."""
    file = folder / hashlib.sha256(upload.getbuffer()).hexdigest()[:12] / Path(upload.name).name
    if not file.is_file() or file.stat().st_size != upload.size:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(upload.getbuffer())
    return file


def load(source: Source) -> Dataset:
    files = (Path(name).expanduser() for name in (source.data, source.test) if name)
    return _load(source, [file.stat().st_mtime_ns for file in files if file.exists()])


@st.cache_resource(max_entries=1, ttl=600, show_spinner="Reading the data")
def _load(source: Source, changed: list[int]) -> Dataset:
    return source.load()
