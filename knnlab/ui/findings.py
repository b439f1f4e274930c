"""The result of a search for the best pipeline."""

from typing import Any

import streamlit as st

from knnlab import ui
from knnlab.analysis import phrases, trials
from knnlab.analysis.charts import tuning
from knnlab.analysis.trials import Search
from knnlab.store import Run
from knnlab.ui import text, url
from knnlab.ui.text import plain

_MOST_COLUMNS = 12


def show(search: Search) -> None:
    _verdict(search)
    if not search.winner:
        return
    st.subheader("Leaderboard", anchor=False)
    st.caption(
        "Cross-validated on the training samples, so the best figures are optimistic. The order also counts "
        "how narrow the votes were. Those that fell behind left the race early, and are set against the "
        "winner on the samples that they had."
    )
    text.table(search.leaderboard(url.flag("Show every weighting", "every")))

    left, right = st.columns(2, gap="large")
    left.subheader("The score against k", anchor=False)
    left.altair_chart(tuning.weights_against_k(trials.against_k(search), phrases.score_title(search.result)))
    if (columns := _columns(search.winner.uid, search.winner)) is not None:
        right.subheader("Which columns matter", anchor=False)
        right.altair_chart(tuning.importances(columns.head(_MOST_COLUMNS)))
        which = f"The first {_MOST_COLUMNS} of {len(columns):,}, by" if len(columns) > _MOST_COLUMNS else "By"
        right.caption(f"{which} how much they part the classes in a forest. Even noise gets a small share.")
    _worth(search)
    text.remarks(search.winner)


def _verdict(search: Search) -> None:
    winner, result = search.winner, search.result
    if winner and not winner.metric:
        leader = trials.pipeline_text(search.trials[0])
        st.warning(
            plain(
                f"The search on {winner.dataset} was stopped, and nothing was tested. The leader: {leader}."
            )
        )
        st.code(winner.command, language=None, wrap_lines=True)
        return
    if test := search.against_plain():
        text.verdict(test, result.dataset)
    if winner:
        figure = f"{phrases.score_title(result)} is {phrases.score(result)} on {phrases.data(result)}"
        if search.nested:
            figure = f"With the whole choice made again in each fold, {figure}."
        else:
            figure = f"Its {figure}." + ("" if result.evaluation == "test" else " That is optimistic.")
        st.markdown(f"The winner is **{plain(trials.pipeline_text(search.trials[0]))}**. {plain(figure)}")
        text.inexact(winner)
    text.constant([result])
    with st.container(horizontal=True):
        if search.plain:
            ui.link("compare", "Compare with the plain run", runs=[search.plain.run_id, result.run_id])
        if winner:
            ui.link("try_it", "Try it", run=winner.run_id)
            ui.link("run", "See its mistakes", run=winner.run_id)
    if winner:
        st.code(winner.command, language=None, wrap_lines=True)


def _worth(search: Search) -> None:
    table = trials.worth(search)
    if table.empty:
        return
    st.subheader("What each choice was worth", anchor=False)
    st.caption(
        "The best candidate with each option. A hollow dot cannot be told from the winner. "
        "Features are compared without the forests, which scale the columns themselves."
    )
    span = [min(table.points.min(), -1), max(table.points.max(), 0)]
    choices = list(table.groupby("choice", sort=False))
    for place, (choice, options) in zip(st.columns(len(choices), gap="medium"), choices):
        place.markdown(f"**{choice.capitalize()}**")
        place.altair_chart(tuning.worth(options, span))


@st.cache_data(max_entries=16, show_spinner="Weighing the columns")
def _columns(uid: str, _run: Run) -> Any:
    return trials.columns_that_matter(_run)
