"""One run in detail, at any stored k."""

import streamlit as st

from knnlab import ui
from knnlab.analysis import charts, differences, estimates, phrases, queries
from knnlab.ui import pickers, samples, text, url
from knnlab.ui.text import plain

PAIR = ["true_label", "predicted_label"]
MOST_FOLDS, MOST_CLASSES = 50, 200

with ui.page("One run"):
    stored = ui.stored_runs("This page shows a run's errors, class by class and sample by sample.")
    left, right = st.columns(2, gap="large")
    with left:
        run = pickers.run(stored)
    with right:
        k = pickers.k(run)
    rows, by_k = queries.predictions(run, k), estimates.by_k([run], run.score)
    named = {"run_id": run.run_id, "run": queries.label(run), "score": run.score}

    data = f"**On {plain(phrases.data(run))}.**"
    if k == run.k:
        (st.warning if phrases.beats_constant(run) is False else st.info)(
            f"{data} {plain(phrases.headline(run))}"
        )
    else:
        at = by_k[by_k.k == k].iloc[0]
        figure = f"{phrases.score_title(run)} {phrases.percent(at.value, at.ci_low, at.ci_high)}"
        st.info(f"{data} {at.correct:,} of {run.n:,} correct at k = {k}: {figure}, with a 95% interval.")
        text.constant([run], k)
    text.remarks(run)
    text.inexact(run)
    if not k:
        st.caption("These predictions were imported, so they have no k, no neighbours and no confidence.")
    if run.evaluation == "train":
        st.warning(
            "This run was tested on its own training samples, so its accuracy says nothing about new ones."
        )
    with st.expander("Every score, the settings and the command"):
        text.table([row for row in estimates.every_score(run) if row["k"] == str(k or "")])
        text.table([differences.of(run)])
        st.code(run.command, language=None, wrap_lines=True)

    st.header("Confusion", anchor=False)
    left, right = st.columns(2, gap="large")
    labels = {*rows.true_label, *rows.predicted_label}
    cell = [label for field in PAIR if (label := url.one(field, labels)) is not None]
    with left:
        url.clickable(charts.confusion(queries.confusion(run, k), cell), f"confusion/{run.run_id}", PAIR)
        st.caption("Colour shows the errors. Click to see the samples, and a sample to see its neighbours.")
    with right:
        if len(cell) == 2:
            found = rows[(rows[PAIR] == cell).all(axis=1)]
            st.markdown(
                plain(f"Labelled {cell[0]} and predicted as {cell[1]}: {len(found):,} of the samples.")
            )
            st.button("Show all the errors", on_click=url.put, kwargs=dict.fromkeys(PAIR))
        else:
            found = rows[~rows.correct]
            st.markdown(f"All the errors: {len(found):,}.")
        samples.gallery(run, found, 21, k=k)

    left, right = st.columns(2, gap="large")
    with left:
        st.header("Each class", anchor=False)
        st.dataframe(estimates.classes(run, k, most=MOST_CLASSES), hide_index=True, row_height=28)
        if len(labels) > MOST_CLASSES:
            st.caption(f"The {MOST_CLASSES} classes with the lowest recall, of {len(labels):,}.")
        st.caption(
            "Recall is the share of a class that was found; precision, of its predictions "
            "that were right. With 95% intervals."
        )
    if k:
        with right:
            st.header("The score against k", anchor=False)
            st.altair_chart(charts.against_k(by_k.assign(headline=by_k.k == k)))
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
            samples.gallery(run, queries.likely_label_errors(run), 21, "doubted_page", k=run.max_k)

    if 1 < rows.fold.nunique() <= MOST_FOLDS and run.evaluation != "loo":
        st.header("Each fold", anchor=False)
        folds = estimates.folds(run, run.score)
        st.altair_chart(charts.intervals((folds[folds.k == k] if k else folds).assign(**named), "fold"))
