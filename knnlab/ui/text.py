"""Sentences and tables that hold users' text. Streamlit reads nearly every string as Markdown."""

import re
from typing import Any

import pandas as pd
import streamlit as st

from knnlab.analysis import phrases
from knnlab.analysis.comparison import Comparison
from knnlab.analysis.report import escape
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


def verdict(test: Comparison) -> None:
    {"better": st.success, "worse": st.warning}.get(test.finding, st.info)(plain(test.verdict))


def inexact(*runs: Run) -> None:
    if names := [run.name for run in runs if run.exact is False]:
        st.caption(plain(phrases.INEXACT + f" This holds for {', '.join(names)}." * (len(runs) > 1)))
