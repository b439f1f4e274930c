"""One sample, and why one or two runs gave it their label."""

import streamlit as st

from knnlab import store, ui
from knnlab.analysis import queries
from knnlab.ui import evidence, samples, text, url
from knnlab.ui.text import plain

with ui.page("One sample"):
    stored = ui.stored_runs("This page shows the neighbours that decided one sample.")
    columns = st.columns([3, 3, 2, 2])
    with columns[0]:
        run = url.run(stored)
    with columns[1]:
        alike = {i: each for i, each in stored.items() if each.n == run.n and i != run.run_id}
        other = url.run(alike, "Beside", "other", optional=True, strict=False)
    runs = [run, other] if other else [run]
    with columns[3]:
        k = url.shared_k(runs)
    right = queries.predictions(run, k).set_index("sample_id").correct
    with columns[2]:
        sample_id = url.sample(right.index, default=right.idxmin())
    with st.container(horizontal=True):
        errors = right.index[~right]
        for label, ids in (
            ("Previous error", errors[errors < sample_id][::-1]),
            ("Next error", errors[errors > sample_id]),
        ):
            st.button(label, disabled=ids.empty, on_click=url.put, args=["sample", ids[:1].tolist()])

    for column, each in zip(st.columns(2, gap="large") if other else [st.container(width=760)], runs):
        with column:
            st.header(plain(queries.label(each)), anchor=False)
            found = queries.predictions(each, k, "sample_id = ?", sample_id)
            if found.empty:
                st.info("This run did not evaluate that sample.")
                continue
            row, data = found.iloc[0], store.dataset(each)
            split = data.splits[each.sample_split]
            name = f"Sample {sample_id}" if split.names is None else split.names[sample_id]
            said = f"{name} is labelled {row.true_label}, and the run said {row.predicted_label}."
            if each.k and row.tied:
                said += f" The vote was drawn, and the tie rule ({each.ties}) decided."
            (st.success if row.correct else st.warning)(plain(said))
            samples.labelled(data, [sample_id], each.sample_split, side=112)
            if not each.k:
                st.caption("These predictions were imported, so they have no neighbours.")
                continue
            evidence.voters(
                each,
                split.x[sample_id],
                queries.neighbors(each, sample_id, k),
                row.predicted_label,
                sample_id,
            )
            text.inexact(each)
            st.subheader("Mean distance to each class", anchor=False)
            evidence.class_distances(each, sample_id, row.true_label)
