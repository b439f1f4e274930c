"""Sentences and tables that hold users' text. Streamlit reads nearly every string as Markdown."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from knnlab.analysis import phrases
from knnlab.analysis.comparison import Comparison
from knnlab.analysis.report import escape
from knnlab.runs.settings import worded_for_form
from knnlab.store import Run

# Streamlit finds links, emoji and arrows after escapes are undone. An empty span inside one hides it.
_INSIDE = re.compile(r"(?<=[:@])(?=\S)|(?<=www)(?=\.)|(?<=[<>~-])(?=[-=]|\\>)", re.IGNORECASE)

OVERLAP = (
    "Two intervals can overlap while the paired test is decisive. Each interval allows for another draw "
    "of test samples. But both runs met the same samples, and tend to miss the same ones, so the "
    "paired test looks only at the samples on which they disagree."
)


def plain(text: object) -> str:
    """Markdown that shows exactly this text."""
    return _INSIDE.sub(":red[]", escape.markdown(text))


def table(rows: Any) -> None:
    """A small table of text that wraps, without its empty columns."""
    cells = pd.DataFrame(rows).astype(str)
    st.table(
        cells.loc[:, (cells != "").any()].map(plain).rename(columns=plain),
        border="horizontal",
        hide_index=True,
    )


def verdict(test: Comparison, data: str | None = None) -> None:
    """The finding; with `data`, after that name."""
    box = {"better": st.success, "worse": st.warning}.get(test.finding, st.info)
    box(f"**On {plain(data)}:** {plain(test.verdict)}" if data else plain(test.verdict))


def worded(message: object) -> str:
    """As `plain`, for a message of the engine's, with the pages' fields in place of flags."""
    return plain(worded_for_form(message))


def notes(lines: Iterable[str]) -> None:
    if distinct := dict.fromkeys(lines):
        st.caption(" ".join(map(worded, distinct)))


def remarks(run: Run) -> None:
    """What a run said about its data: first what it read, then what bears on its result."""
    lines = run.notes.splitlines()
    if lines[1:]:
        st.markdown(" ".join(map(worded, lines)))
    else:
        notes(lines)


def constant(runs: Sequence[Run], k: int | None = None) -> None:
    """Where the runs stand against the constant answer. Whether one beats it is stored for its own k alone."""
    runs = [run if k in (None, run.k) else replace(run, majority_p=None) for run in runs]
    if said := phrases.constant(runs):
        (st.warning if False in map(phrases.beats_constant, runs) else st.caption)(plain(said))


def inexact(*runs: Run) -> None:
    if names := [run.name for run in runs if run.exact is False]:
        which = f" This holds for {', '.join(names)}." if len(runs) > 1 else ""
        st.caption(plain(phrases.INEXACT + which))
