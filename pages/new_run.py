"""A form for everything that `knnlab run` can do."""

import streamlit as st

from knnlab import ui
from knnlab.runs import commands, jobs, remarks, settings
from knnlab.runs.design import design
from knnlab.ui import activity, form, samples, sources
from knnlab.ui.text import plain

MOST_PREVIEWS = 4

with ui.page("New run"):
    left, right = st.columns([3, 2], gap="large")
    with left:
        st.subheader("Data", anchor=False)
        options = sources.fields()
        st.subheader("Classifier", anchor=False)
        options |= form.pipeline()
        st.subheader("Evaluation", anchor=False)
        options |= form.evaluation()

    with right:
        st.subheader("Start", anchor=False)
        start = st.container()
        activity.panel()
    if not options["data"]:
        start.info("Give the data, and a preview will appear here.")
        st.stop()

    with start, ui.plain_errors():
        source, sweep = settings.parse(**options)
        data = sources.load(source)
        with right:
            st.subheader("Preview", anchor=False)
            st.caption(plain(" ".join(remarks.on_data(data))))
            samples.labelled(data, samples.spread(data, 6), side=56)

        plans = [design(data, each) for each in sweep]  # refuses now what would fail later
        st.code(commands.command(source, *sweep), language=None, wrap_lines=True)
        several = len(sweep) > 1 and f"{len(sweep)} runs"
        if st.button(f"Start {several or 'the run'}", type="primary"):
            jobs.submit(f"{several or sweep[0].name or sweep[0].metric} on {data.name}", options)
            st.rerun()

        with right:
            chains = dict.fromkeys(each.features for each in sweep if each.features not in (None, "none"))
            for steps in list(chains)[:MOST_PREVIEWS]:
                samples.after(steps, data, 6)
            st.caption(plain(" ".join(remarks.on_design(data, plans[0], sweep[0]))))
