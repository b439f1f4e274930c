"""Any number of runs against a pinned reference."""

from dataclasses import replace

import streamlit as st

from knnlab import ui
from knnlab.analysis import charts, differences, estimates, phrases, queries, report
from knnlab.analysis.comparison import against_first, k_for
from knnlab.ui import comparing, pairs, pickers, text
from knnlab.ui.text import plain

with ui.page("Compare"):
    stored = ui.stored_runs("This page tests runs against each other, and shows where they differ.")
    runs, k = comparing.chosen(stored)
    reference = runs[0]
    paired, same_samples = comparing.pairable(runs)

    verdict, figures = st.container(), st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        score = comparing.score(reference)
        method, level = comparing.interval(score)
        st.space("stretch")
        comparing.reports(runs, k=k, same_samples=same_samples, score=score, interval=method, level=level)
    tests = against_first(paired, k=k, same_samples=same_samples, score=score, level=level)
    scores = estimates.at(runs, k, score=score, method=method, level=level)

    left, right = figures.columns(2, gap="large")
    left.altair_chart(charts.intervals(scores))
    if tests:
        left.caption(text.OVERLAP)
        right.altair_chart(charts.forest(tests, scores))
        right.caption(
            "Paired differences, each with its own interval. A filled dot is significant by the "
            f"{' or the '.join(dict.fromkeys(test.test for test in tests))}, after Holm's correction."
        )
        with verdict:
            others = {run.run_id: run for run in paired[1:]}
            other = pickers.run(others, "Look closely at", "other", resets=()) if tests[1:] else paired[1]
            test = tests[paired.index(other) - 1]
            version = queries.data_names(stored.values())[other.data_id]
            text.verdict(test, None if version == other.dataset else version)
        if score == "accuracy":
            with st.expander("The unpaired z-test of Grover and Toghi (2018)"):
                st.markdown(plain(test.z_verdict))

    with verdict:
        text.constant(runs, k)

    if tests:
        st.header("Fixed and broken", anchor=False)
        both = queries.paired(reference, other, k)
        pairs.outcomes(reference, other, both, k)

    st.header("All the runs", anchor=False)
    text.table(report.table(scores, tests, level))
    if len(runs) > 2 and reference.evaluation == "test":
        st.caption(text.worded(phrases.OPTIMISTIC))
    text.inexact(*runs)
    differing = differences.differing([replace(run, k=k_for(run, k)) for run in runs])
    if len(differing.columns) > 1:
        st.subheader("The settings that differ", anchor=False)
        text.table(differing)

    for title, chart in report.curves(runs, scores, method, level):
        st.subheader(title, anchor=False)
        st.altair_chart(chart)

    st.header("By class", anchor=False)
    pairs.confusions([reference, other] if tests else runs[:3], k, change=bool(tests))
    if tests and (test.only_a or test.only_b):
        st.subheader("Fixed and broken in each class", anchor=False)
        st.altair_chart(charts.class_changes(queries.class_changes(both)))
