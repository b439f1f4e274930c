"""Every stored run: filter, sort, select, then compare, rename or delete."""

import pandas as pd
import streamlit as st

from knnlab import store, ui
from knnlab.analysis import exports, queries
from knnlab.store import Run
from knnlab.ui import url
from knnlab.ui.text import plain

SEARCHED = ["dataset", "features", "metric", "evaluation", "weights", "ties", "study"]
COLUMNS = ["run_id", "name", "accuracy", "ci_low", "ci_high", "n", "k", *SEARCHED]
COLUMNS += ["train_size", "exact", "seconds", "created_at"]
TITLES = {"accuracy": "accuracy", "ci_low": "95% from", "ci_high": "to"}


@st.dialog("Rename the run")
def rename(run: Run) -> None:
    with st.form("rename", border=False), ui.plain_errors():
        name = st.text_input("Name", run.name)
        if st.form_submit_button("Save", type="primary"):
            store.rename(run, name)
            st.rerun()


@st.dialog("Delete for good?")
def delete(runs: list[Run]) -> None:
    names = ", ".join(map(queries.label, runs[:10])) + f" and {len(runs) - 10} more" * (len(runs) > 10)
    st.markdown(plain(f"This deletes {names}, with all predictions and neighbours. It cannot be undone."))
    if st.button("Yes, delete", type="primary"):
        with ui.plain_errors(), st.spinner("Deleting, and freeing the space"):
            store.delete(runs)
            url.put("runs", None)
            st.rerun()


with ui.page("Runs"):
    runs = ui.stored_runs("Every run will be listed here, to compare, rename or delete.")
    table = pd.DataFrame(map(vars, runs.values()), columns=COLUMNS)
    hint = "words from any name, data set or setting"
    for word in st.text_input("Filter", key="filter", placeholder=hint, bind="query-params").lower().split():
        words = table[["name", *SEARCHED]]
        table = table.loc[[word in " ".join(row).lower() for row in words.fillna("").to_numpy()]]
    ids = table.run_id.tolist()

    actions = st.container(horizontal=True, vertical_alignment="center")
    table[list(TITLES)] *= 100
    number = st.column_config.NumberColumn
    formats = {name: number(title, format="%.2f%%") for name, title in TITLES.items()}
    formats |= {"run_id": number("run"), "seconds": number(format="%.2f")}
    selection = st.dataframe(
        table,
        key=f"runs/{hash(tuple(ids))}",  # a selection is by position, so it must not outlive these rows
        on_select="rerun",
        selection_default={"selection": {"rows": [ids.index(run_id) for run_id in url.get("runs", ids)]}},
        hide_index=True,
        column_config=formats,
        placeholder="",
        height=min(35 * len(ids) + 38, 530),
    ).selection
    chosen = [runs[run_id] for run_id in sorted(ids[row] for row in selection.rows)]
    url.put("runs", [run.run_id for run in chosen])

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
