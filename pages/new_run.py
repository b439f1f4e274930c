"""A form for everything that `knnlab run` can do."""

import streamlit as st

from knnlab import ui
from knnlab.runs import commands, jobs, remarks, settings
from knnlab.runs.design import design
from knnlab.ui import activity, form, samples, sources, text, url

MOST_PREVIEWS = 4


def offer_tuning(chosen: sources.Chosen) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Find the best", type="primary", on_click=url.put):
            jobs.submit(f"Find the best on {chosen.data.name}", chosen.options, tune=True)
            ui.go("find_best", **chosen.link)
        st.caption(
            "Chooses the scale, the distance, the weights and k by cross-validation, then tests the winner."
        )


def offer_start(chosen: sources.Chosen, options: dict) -> None:
    source, sweep = settings.parse(**options)
    plans = [design(chosen.data, each) for each in sweep]  # refuses now what would fail later
    text.notes(remarks.on_design(chosen.data, plans[0], sweep[0]))
    if chosen.data.train.x.ndim > 2:
        # A step that reads from outside, such as a network, is too much for a preview.
        quick = (each for each in sweep if not any(step.entry.identity for step in each.pipeline.steps))
        for steps in list({each.features: 0 for each in quick if each.pipeline.steps})[:MOST_PREVIEWS]:
            samples.after(str(steps), chosen.data, 6)
    st.code(commands.command(source, *sweep), language=None, wrap_lines=True)
    several = len(sweep) > 1 and f"{len(sweep)} runs"
    if st.button(f"Start {several or 'the run'}", "start", type="primary", on_click=url.put):
        jobs.submit(f"{several or sweep[0].name or sweep[0].metric} on {chosen.data.name}", options)


with ui.page("New run"):
    chosen, first = sources.choose(), st.container()
    if chosen and sources.is_own():
        with first:
            offer_tuning(chosen)

    classifier, evaluation = form.section("classifier"), form.section("evaluation", "job")
    begun = bool(form.given([*classifier, *evaluation]))
    with st.expander("Or choose the settings yourself", begun) if sources.is_own() else st.container():
        left, right = st.columns(2, gap="large")
        with left:
            st.subheader("Classifier", anchor=False)
            options = form.fields(classifier)
        with right:
            st.subheader("Evaluation", anchor=False)
            options |= form.fields(evaluation)
        form.glossary()
        if chosen:
            with ui.plain_errors():
                offer_start(chosen, chosen.options | options)
    activity.panel()
