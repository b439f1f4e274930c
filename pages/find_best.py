"""Start a search for the best pipeline, and read what one found."""

import streamlit as st

from knnlab import store, ui
from knnlab.analysis import trials
from knnlab.runs import jobs
from knnlab.ui import activity, findings, form, pickers, sources, url

OPTIONS = [each for each in form.section("evaluation", "job") if each.tuned and each.name != "scheduler"]


def start(chosen: sources.Chosen) -> None:
    with st.expander("Options", bool(form.given(OPTIONS) or url.value("budget"))):
        options = chosen.options | form.fields(OPTIONS, across=4)
        hint = "Seconds of estimated work to spend on the choice."
        options["budget"] = url.text("Budget", "budget", placeholder="30", help=hint, width=200)
        st.caption(
            "With Folds, the whole choice is made again in each. That is the better estimate for small data."
        )
    if st.button("Find the best", type="primary", on_click=url.put):
        jobs.submit(f"Find the best on {chosen.data.name}", options, tune=True)


def show_latest(chosen: sources.Chosen, runs: dict[int, store.Run]) -> None:
    if latest := next((run for run in runs.values() if run.data_id == chosen.data_id), None):
        st.header("The latest result on this data", anchor=False)
        findings.show(trials.search_of(latest))


with ui.page("Find the best"):
    runs = {run.run_id: run for run in reversed(store.runs(trials.RESULTS))}
    if url.value("run"):
        if not runs:
            ui.link("find_best", "Start a search")
            raise url.missing("run", url.values("run"), "is deleted or cannot be shown here")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            run = pickers.run(runs, "Search")
            ui.link("find_best", "Start another")
        findings.show(trials.search_of(run))
    else:
        st.caption(
            "Chooses the scale, the distance, the weights and k on the training samples, then tests the winner."
        )
        if chosen := sources.choose():
            start(chosen)
        if runs:
            ui.link("find_best", "Earlier searches", run=next(iter(runs)))
        if not activity.panel("tune") and chosen:
            show_latest(chosen, runs)
