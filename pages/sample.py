"""One sample, and why one or two runs gave it their label."""

import streamlit as st

from knnlab import store, ui
from knnlab.analysis import explanations, queries
from knnlab.ui import evidence, pickers, samples, text, url
from knnlab.ui.text import plain

with ui.page("One sample"):
    stored = ui.stored_runs("This page shows the neighbours that decided one sample.")
    columns = st.columns([3, 3, 2, 2])
    with columns[0]:
        run = pickers.run(stored, resets=pickers.unless_alike(stored, "eval_id"))
    with columns[1]:
        vouched = url.is_on("same_samples")  # on Compare, for two descriptions of the same things
        alike = {
            run_id: each
            for run_id, each in stored.items()
            if each != run and (each.eval_id == run.eval_id or (vouched and each.n == run.n))
        }
        other = pickers.run(alike, "Beside", "other", optional=True, resets=["k"])
    runs = [run, other] if other else [run]
    with columns[3]:
        k = pickers.shared_k(runs)
    rows = queries.predictions(run, k)
    right = rows.set_index("sample_id").correct
    with columns[2]:
        sample_id = pickers.sample(right.index, default=right.idxmin())
    with st.container(horizontal=True):
        errors = right.index[~right]
        for label, ids in (
            ("Previous error", errors[errors < sample_id][::-1]),
            ("Next error", errors[errors > sample_id]),
        ):
            st.button(label, disabled=ids.empty, on_click=url.put, kwargs={"sample": ids[:1].tolist()})

    for column, each in zip(st.columns(2, gap="large") if other else [st.container(width=760)], runs):
        with column:
            st.header(plain(queries.label(each)), anchor=False)
            found = rows[rows.sample_id == sample_id]
            if each != run:
                found = queries.predictions(each, k, "sample_id = ?", sample_id)
            if found.empty:
                st.info("This run did not evaluate that sample.")
                continue
            row, data = found.iloc[0], store.dataset(each)
            split = data.splits[each.sample_split]
            name = f"Sample {sample_id}" if split.names is None else split.names[sample_id]
            if split.ids is not None:
                name += f" ({data.id_column} {split.ids[sample_id]})"
            said = f"{name} is labelled {row.true_label}, and the run said {row.predicted_label}."
            if each.k and row.tied:
                said += f" The vote was drawn, and the tie rule ({each.ties}) decided."
            (st.success if row.correct else st.warning)(plain(said))
            if data.form != "table" or not each.k:  # a table's row is shown beside its neighbours
                samples.labelled(data, [sample_id], each.sample_split, side=112)
            if not each.k:
                st.caption("These predictions were imported, so they have no neighbours.")
                continue
            with ui.plain_errors():
                evidence.voters(explanations.stored_case(each, row))
                text.inexact(each)
                if each.resolved:
                    st.subheader("Mean distance to each class", anchor=False)
                    evidence.class_distances(each, sample_id, row.true_label)
