"""The sliding-window study, as a story."""

import pandas as pd
import streamlit as st

from knnlab import ui
from knnlab.analysis import charts, estimates, exports, phrases, queries
from knnlab.analysis.comparison import compare
from knnlab.model.metrics import shifted
from knnlab.runs import jobs
from knnlab.ui import evidence, pairs, pickers, samples, study, text, thumbnails
from knnlab.ui.text import plain
from knnlab.ui.thumbnails import Tile, uri

with ui.page("Does forgiving a one-pixel shift help?"):
    st.markdown(
        "A nearest-neighbour classifier gives an image the label of the training images most like it. "
        "Grover and Toghi (2018) let each training image slide by one pixel first. "
        "This page repeats their study."
    )
    jobs.first_launch("sliding-window", resume="launched" not in st.session_state)
    st.session_state.launched = True  # once for each load, lest a job that is always killed start for ever
    result = study.result("sliding-window")
    folds, baseline, sliding = result.runs.values()
    sections, test = study.sections(result), compare(baseline, sliding)

    text.verdict(test, result.data.name)
    text.remarks(baseline)
    left, right = st.columns([3, 2], gap="large")
    ui.quick_chart(left, charts.intervals(estimates.at([baseline, sliding])))
    right.markdown(
        "  \n".join(f"{plain(run.name)}: **{phrases.accuracy(run)}**" for run in (baseline, sliding))
    )
    right.caption(f"Accuracy on {baseline.n:,} test images at k = {baseline.k}, with 95% intervals.")
    with right:
        text.constant([baseline, sliding])
    st.caption(plain(test.z_verdict))
    st.caption(text.OVERLAP)
    both = queries.paired(baseline, sliding)
    pairs.outcomes(baseline, sliding, both)

    st.header("1. The images", anchor=False)
    tested = both.set_index("sample_id").true_label
    st.markdown(
        f"The classifier keeps {baseline.train_size:,} labelled images. Here are test images of each class."
    )
    samples.labelled(result.data, samples.each_class(tested.index, tested, 50), baseline.sample_split)

    st.header("2. Like images lie near each other", anchor=False)
    left, right = st.columns([1, 2], gap="large")
    with left:
        st.markdown(
            "The Euclidean distance compares two images pixel by pixel. "
            "Choose an image to see how far it is from each class."
        )
        sample_id = pickers.sample(tested.index, default=(tested == "1").idxmax())
        image = result.data.splits[baseline.sample_split].x[sample_id]
        thumbnails.show([Tile(uri(image), (f"label {tested[sample_id]}",))], side=112)
    distances = right.container()  # filled last, since it is the one part that computes

    st.header("3. Choosing k", anchor=False)
    st.markdown(
        "The k nearest images vote. To choose k without looking at the test images, the training images "
        f"are split into folds, and each fold is classified by the others. {plain(sections['Runs'].text)}"
    )
    left, right = st.columns(2, gap="large")
    ui.quick_chart(left, charts.folds(queries.fold_places(folds)))
    by_k = estimates.by_k([folds])
    ui.quick_chart(right, charts.against_k(by_k))
    by_fold = pd.concat([estimates.folds(folds).astype({"fold": str}), by_k.assign(fold="all")])
    grid = by_fold.pivot_table("value", "fold", "k", sort=False).add_prefix("k = ")
    grid["95% margin"] = (by_fold.ci_high - by_fold.ci_low).groupby(by_fold.fold).max() / 2
    grid = grid.reset_index()
    st.dataframe(
        grid.style.format("{:.2%}", subset=grid.columns[1:]), hide_index=True, row_height=26, height="content"
    )
    csv = exports.csv_text(list(grid), grid.itertuples(index=False))
    ui.download("Download the table as CSV", lambda: csv, "folds.csv")

    st.header("4. The sliding window", anchor=False)
    left, right = st.columns(2, gap="large")
    with left:
        st.markdown(
            "Move a stroke by one pixel, and the Euclidean distance jumps. So each training image is "
            "padded with a border of zeros, all nine crops are compared with the test image, and the "
            "nearest crop counts."
        )
        for down in (-1, 0, 1):
            moves, first = [(down, -1), (down, 0), (down, 1)], result.data.train.x[0]
            crops = (Tile(uri(shifted(first, *move)), evidence.shift_words(*move)) for move in moves)
            thumbnails.show(crops, side=72)
    with right:
        st.markdown("Test accuracy at each k, with 95% intervals. The chosen k stands out.")
        ui.quick_chart(st, charts.against_k(estimates.by_k([baseline, sliding])))

    st.header("5. Where the errors are", anchor=False)
    pairs.confusions([baseline, sliding])
    ui.link("compare", "Compare the two runs in full", runs=[baseline.run_id, sliding.run_id])

    if result.published:
        st.header("6. Published beside measured", anchor=False)
        study.show(sections["Published beside measured"])

    with distances:
        evidence.class_distances(baseline, sample_id, tested[sample_id])
