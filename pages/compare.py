"""Any number of runs against a pinned reference."""

import streamlit as st

from knnlab import ui
from knnlab.analysis import charts, differences, phrases, queries, report
from knnlab.analysis.comparison import against_first
from knnlab.ui import comparing, pairs, text, url
from knnlab.ui.text import plain

with ui.page("Compare"):
    stored = ui.stored_runs("This page tests runs against each other, and shows where they differ.")
    runs, k = comparing.chosen(stored)
    reference = runs[0]
    paired, same_samples = comparing.pairable(runs, k)

    verdict, figures = st.container(), st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        method, level = comparing.interval()
        st.space("stretch")
        comparing.reports(paired, k, same_samples)
    tests = against_first(paired, k=k, same_samples=same_samples, level=level)
    scores = queries.with_intervals(queries.accuracy_at(runs, k), method, level)

    left, right = figures.columns(2, gap="large")
    left.altair_chart(charts.intervals(scores))
    if tests:
        left.caption(text.OVERLAP)
        right.altair_chart(charts.forest(tests, scores))
        right.caption(
            "Paired differences, with unadjusted Tango intervals. A filled dot is significant by the "
            "exact McNemar test, after Holm's correction."
        )
        with verdict:
            others = {run.run_id: run for run in paired[1:]}
            other = url.run(others, "Look closely at", "other", strict=False) if tests[1:] else paired[1]
            test = tests[paired.index(other) - 1]
            text.verdict(test)
            st.caption(plain(test.z_verdict))

        st.header("Fixed and broken", anchor=False)
        both = queries.paired(reference, other, k)
        pairs.outcomes(reference, other, both, k)

    st.header("All the runs", anchor=False)
    text.table(report.table(scores, tests, level))
    if len(runs) > 2 and reference.evaluation == "test":
        st.caption(plain(phrases.OPTIMISTIC))
    text.inexact(*runs)
    differing = differences.differing(runs)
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
