"""The record study: the ladder from the Euclidean distance to the most accurate pipeline."""

import streamlit as st

from knnlab import ui
from knnlab.analysis import charts, estimates, phrases, queries
from knnlab.analysis.comparison import compare
from knnlab.runs.studies import record
from knnlab.ui import samples, study, text

with ui.page("How far can nearest neighbours go?"):
    st.markdown(
        "The sliding window forgives one rigid shift. Each rung of this ladder forgives more: slant, then "
        "small turns and stretches (tangent distance), then local distortions (the image distortion model)."
    )
    result = study.result("record")
    runs = list(dict.fromkeys(result.runs.values()))
    lowest, top = runs[0], result.runs["record"]
    text.verdict(compare(lowest, top), result.data.name)
    if "record" not in (leaders := record.best(result)):
        st.markdown(f"On this data the top rung is not the best: {' and '.join(leaders)} made fewer errors.")
    text.constant([top])
    text.remarks(top)

    st.header("The ladder", anchor=False)
    study.show(study.sections(result)["The ladder"])
    ui.link("compare", "Compare the rungs", runs=[run.run_id for run in runs])

    st.header("Error against time", anchor=False)
    scores = estimates.at(runs).assign(seconds=[run.seconds for run in runs])
    st.altair_chart(charts.error_against_time(scores))
    st.caption(
        "With 95% intervals. The time is for features, search and vote, on the computer that made the run."
    )

    st.header("The errors that remain", anchor=False)
    st.markdown(
        f"The top rung gets {top.n - top.correct:,} of {top.n:,} wrong: {phrases.error(top)}. "
        "Click one to see its neighbours, deformed to fit it."
    )
    samples.gallery(top, queries.predictions(top, None, "NOT correct"), 75)
    text.inexact(top)
