"""Classify a drawing, a typed row or an upload with a stored run's pipeline."""

import streamlit as st

from knnlab import store, ui
from knnlab.analysis import explanations, predictions
from knnlab.ui import evidence, pickers, samples, text, thumbnails, trying
from knnlab.ui.text import plain
from knnlab.ui.thumbnails import Tile, uri

with ui.page("Try it"):
    stored = ui.stored_runs("This page classifies your own drawing or file with a k-NN run.", "k IS NOT NULL")
    left, right = st.columns([1, 2], gap="large")
    with left:
        run = pickers.run(stored, resets=pickers.unless_alike(stored, "data_id"))
    predictions.pipeline_of(run)  # refuses one that cannot be repeated
    data = store.dataset(run)
    with left:
        answers = trying.answers(run, data)

    with right:
        if not answers:
            ways = " or ".join(trying.ways(data)).capitalize()
            st.info(f"{ways} something like these, and the run will classify it.")
            samples.labelled(data, samples.spread(data, 10), side=56)
            st.stop()
        inputs, result = answers
        row = trying.table(data, inputs, result) if len(inputs.x) > 1 else 0
        said = f"The run says {result.labels[row]}, with {result.confidence[row]:.0%} of the vote at k = {run.k}."
        if len(inputs.x) > 1:
            said = f"{inputs.ids[row]}: {said}"
        if result.far[row]:
            st.warning(plain(f"{said} Do not rely on that: this sample is {predictions.FAR}."))
        else:
            st.success(plain(said))
        if inputs.x.ndim > 2:
            thumbnails.show([Tile(uri(inputs.x[row]), ("as prepared",))], side=112)
        text.notes(inputs.notes)
        evidence.voters(explanations.new_case(run, inputs.x, result, row))
        text.inexact(run)
