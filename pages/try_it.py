"""Classify a drawing or an upload with a stored run's pipeline."""

import tempfile
from pathlib import Path

import pandas as pd
import streamlit as st

from knnlab import datasets, store, ui
from knnlab.analysis import explanations
from knnlab.ui import canvas, evidence, samples, sources, text, thumbnails, url
from knnlab.ui.text import plain
from knnlab.ui.thumbnails import Tile, uri

with ui.page("Try it"):
    stored = ui.stored_runs("This page classifies your own drawing or file with a k-NN run.", "k IS NOT NULL")
    left, right = st.columns([1, 2], gap="large")
    with left:
        run = url.run(stored)
        data = store.dataset(run)
        ways = ["Draw", "Upload"] if data.train.x.ndim > 2 else ["Upload"]
        inputs = None
        if st.segmented_control("Input", ways, default=ways[0], required=True) == "Draw":
            if picture := canvas.drawing():
                inputs = datasets.load_inputs(picture, data)
        elif upload := st.file_uploader("An image, or a file of samples"):
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                inputs = datasets.load_inputs(sources.kept(upload, Path(folder)), data)

    with right:
        if not inputs:
            st.info(f"{' or '.join(ways).capitalize()} something like these, and the run will classify it.")
            samples.labelled(data, range(min(len(data.train.y), 10)), side=56)
            st.stop()
        row = left.number_input("Row", 0, len(inputs.x) - 1) if len(inputs.x) > 1 else 0
        with st.spinner("Classifying"):
            label, confidence, near = explanations.classified(run, inputs.x[row])
        st.success(plain(f"The run says {label}, with {confidence:.0%} of the vote at k = {run.k}."))
        if inputs.x.ndim > 2:
            thumbnails.show([Tile(uri(inputs.x[row]), ("as prepared",))], side=112)
        else:
            samples.values(inputs.x[[row]], data.columns, pd.DataFrame({"row": [row]}))
        st.caption(plain(" ".join(inputs.notes)))
        evidence.voters(run, inputs.x[row], near, label)
        text.inexact(run)
