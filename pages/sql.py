"""Query the store. Queries run in a sandbox, so a link can safely carry one."""

import streamlit as st

from knnlab import store, ui
from knnlab.analysis import exports, queries
from knnlab.core import limits
from knnlab.store import sandbox
from knnlab.ui import querying, url
from knnlab.ui.text import plain

SHOWN, DOWNLOADED = 1_000, 1_000_000

with ui.page("SQL"):
    left, right = st.columns([5, 2], gap="large")
    with right.container(gap="xsmall"):
        for name, about, columns in store.schema():
            with st.expander(plain(name), expanded=name == "predictions"):
                st.caption(plain(about))
                lines = (f"`{each.name}` :small[:gray[{each.type}] {plain(each.about)}]" for each in columns)
                st.markdown("  \n".join(lines))

    with left, ui.plain_errors():
        examples, state = queries.examples(), st.session_state
        query = state.editor = st.query_params.get("query", next(iter(examples.values())))
        st.selectbox(
            "Examples",
            list(examples),
            None,
            key="example",
            placeholder="Choose one",
            on_change=lambda: url.put(query=examples.get(state.example, query)),
        )
        with st.form("query", border=False):
            st.text_area("Query", key="editor", height=170)
            st.form_submit_button("Run", type="primary", on_click=lambda: url.put(query=state.editor))

        if not store.runs("run_id = (SELECT max(run_id) FROM runs)"):
            st.info("No runs yet, so the tables are empty.")
            ui.link("new_run", "Start a run")
        with st.spinner(f"Running, for {limits.QUERY_SECONDS} seconds at most"):
            result = sandbox.query(query, SHOWN + 1)
        querying.result(result.slice(0, SHOWN), query)
        with st.container(horizontal=True):
            more = f"The first {SHOWN:,} rows. A download holds up to {DOWNLOADED:,}."
            st.caption(more if len(result) > SHOWN else f"Rows: {len(result):,}.")
            ui.download("CSV", lambda: exports.to_csv(sandbox.query(query, DOWNLOADED)), "result.csv")
            ui.download(
                "Parquet", lambda: exports.to_parquet(sandbox.query(query, DOWNLOADED)), "result.parquet"
            )
