"""Every stored run: filter, sort, select, then compare, rename or delete."""

import re

import pandas as pd
import streamlit as st

from knnlab import store, ui
from knnlab.analysis import exports, queries
from knnlab.store import Run
from knnlab.ui import url
from knnlab.ui.text import plain

SETTINGS = ["k", "dataset", "features", "metric", "evaluation", "weights", "ties", "split", "seed", "study"]
COLUMNS = ["run_id", "name", "accuracy", "ci_low", "ci_high", "majority", "n", *SETTINGS]
COLUMNS += ["balanced_accuracy", "f1", "groups", "train_size", "exact", "seconds", "created_at"]
TITLES = {"accuracy": "accuracy", "ci_low": "95% from", "ci_high": "to", "majority": "constant answer"}
TITLES |= {"balanced_accuracy": "balanced", "f1": "macro F1"}


@st.dialog("Rename the run")
def rename(run: Run) -> None:
    with st.form("rename", border=False), ui.plain_errors():
        name = st.text_input("Name", run.name)
        if st.form_submit_button("Save", type="primary"):
            store.rename(run, name)
            st.rerun()


@st.dialog("Delete for good?")
def delete(runs: list[Run]) -> None:
    names = ", ".join(map(queries.label, runs[:10]))
    if len(runs) > 10:
        names += f" and {len(runs) - 10} more"
    st.markdown(plain(f"This deletes {names}, with all predictions and neighbours. It cannot be undone."))
    if st.button("Yes, delete", type="primary"):
        with ui.plain_errors(), st.spinner("Deleting, and freeing the space"):
            store.delete(runs)
            url.put(runs=None)
            st.rerun()


def matches(run: Run, words: list[str]) -> bool:
    """A number or `k=3` must match a whole value. Any other word may be part of one."""
    values = {name: str(getattr(run, name)).lower() for name in ("run_id", "name", *SETTINGS)}
    values = {name: value for name, value in values.items() if getattr(run, name) is not None}
    text = " ".join(values.values())
    whole = {*re.findall(r"\d+", text), f"id={run.run_id}", *map("=".join, values.items())}
    return all(word in whole or (word in text and not word.isdecimal()) for word in words)


with ui.page("Runs"):
    runs = ui.stored_runs("Every run will be listed here, to compare, rename or delete.")
    hint = "words from any name, data set or setting; or a column's value, as in k=3 or id=12"
    words = (url.text("Filter", "filter", placeholder=hint) or "").lower().split()
    ticks, gone = url.get("runs", runs)
    notice = st.container()  # always there, since a grid that moves on the page forgets its sort
    if gone:
        notice.warning(plain(url.missing("run", gone, "is deleted")))
    chosen = [runs[run_id] for run_id in sorted(ticks)]
    # Ticked runs stay in view, so that nothing unseen is deleted.
    ids = [run_id for run_id, run in runs.items() if run_id in ticks or matches(run, words)]
    table = pd.DataFrame([vars(runs[run_id]) for run_id in ids], columns=[*COLUMNS, "data_id"])
    table["dataset"] = table.pop("data_id").map(queries.data_names(runs.values()))
    table[list(TITLES)] = 100 * table[list(TITLES)].astype(float)

    actions = st.container(horizontal=True, vertical_alignment="center")
    number = st.column_config.NumberColumn
    formats = {name: number(title, format="%.2f%%") for name, title in TITLES.items()}
    formats |= {"run_id": number("run"), "seconds": number(format="%.2f")}
    url.ticked(
        table, "runs", ids, ticks, column_config=formats, placeholder="", height=min(35 * len(ids) + 38, 530)
    )

    with actions:
        if st.button("Compare", type="primary", disabled=len(chosen) < 2):
            ui.go("compare", runs=[run.run_id for run in chosen])
        if st.button("Open", disabled=len(chosen) != 1):
            ui.go("run", run=chosen[0].run_id)
        if st.button("Rename", disabled=len(chosen) != 1):
            rename(chosen[0])
        if st.button("Delete", disabled=not chosen):
            delete(chosen)
        rows = [[getattr(runs[run_id], name) for name in COLUMNS] for run_id in ids]
        ui.download("CSV", lambda: exports.csv_text(COLUMNS, rows), "runs.csv")
        st.caption(
            f"{len(ids):,} of {len(runs):,} runs. Tick rows to act on them, and click a heading to sort."
        )
