"""One run in detail, at any stored k."""

import streamlit as st

from knnlab import ui
from knnlab.analysis import charts, differences, phrases, queries
from knnlab.ui import samples, text, url
from knnlab.ui.text import plain

PAIR = ["true_label", "predicted_label"]
MOST_FOLDS = 50

with ui.page("One run"):
    stored = ui.stored_runs("This page shows a run's errors, class by class and sample by sample.")
    left, right = st.columns(2, gap="large")
    with left:
        run = url.run(stored)
    with right:
        k = url.k(run)
    score, rows = queries.accuracy_at([run], k).iloc[0], queries.predictions(run, k)
    named = {"run_id": run.run_id, "run": score.run}

    st.info(
        f"{score.correct:,} of {run.n:,} correct. Accuracy (95% interval): **{phrases.accuracy(score)}**."
    )
    text.inexact(run)
    if not k:
        st.caption("These predictions were imported, so they have no k, no neighbours and no confidence.")
    if run.evaluation == "train":
        st.warning(
            "This run was tested on its own training samples, so its accuracy says nothing about new ones."
        )
    with st.expander("Settings, notes and command"):
        text.table([differences.of(run)])
        st.text(run.notes)
        st.code(run.command, language=None, wrap_lines=True)

    st.header("Confusion", anchor=False)
    left, right = st.columns(2, gap="large")
    cell = [
        label for field in PAIR for label in url.get(field, {*rows.true_label, *rows.predicted_label})[:1]
    ]
    with left:
        url.clickable(charts.confusion(queries.confusion(run, k), cell), f"confusion/{run.run_id}", PAIR)
        st.caption("Colour shows the errors. Click to see the samples, and a sample to see its neighbours.")
    with right:
        if len(cell) == 2:
            found = rows[(rows[PAIR] == cell).all(axis=1)]
            st.markdown(
                plain(f"Labelled {cell[0]} and predicted as {cell[1]}: {len(found):,} of the samples.")
            )
            st.button("Show all the errors", on_click=url.put, args=[PAIR[0], None])
        else:
            found = rows[~rows.correct]
            st.markdown(f"All the errors: {len(found):,}.")
        samples.gallery(run, found, f"cell/{cell}", size=21, k=k)

    left, right = st.columns(2, gap="large")
    with left:
        st.header("Each class", anchor=False)
        st.dataframe(queries.classes(run, k), hide_index=True, row_height=28)
        st.caption(
            "Recall is the share of a class that was found; precision, of its predictions "
            "that were right. With 95% intervals."
        )
    if k:
        with right:
            st.header("Accuracy against k", anchor=False)
            curve = queries.accuracy_by_k([run])
            st.altair_chart(charts.against_k(curve.assign(headline=curve.k == k)))
            tied = rows.correct[rows.tied]
            st.markdown(
                f"At k = {k} the tie rule ({run.ties}) decided {len(tied):,} predictions, "
                f"and got {tied.sum():,} of them right."
            )

        left, right = st.columns(2, gap="large")
        with left:
            st.header("Rejecting doubtful predictions", anchor=False)
            st.altair_chart(charts.coverage(queries.coverage(run, k).assign(**named)))
            st.caption("Each dot keeps only the predictions that won at least some share of the vote.")
        with right:
            st.header("Likely label errors", anchor=False)
            st.caption(
                f"Most of the vote of their {run.max_k} nearest neighbours goes to another label. "
                "The firmest come first."
            )
            samples.gallery(run, queries.likely_label_errors(run), "doubted", size=21, k=run.max_k)

    if 1 < rows.fold.nunique() <= MOST_FOLDS and run.evaluation != "loo":
        st.header("Each fold", anchor=False)
        folds = queries.folds(run)
        st.altair_chart(charts.intervals((folds[folds.k == k] if k else folds).assign(**named), "fold"))
