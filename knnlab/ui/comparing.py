"""The controls of the Compare page."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

import streamlit as st

from knnlab import ui
from knnlab.analysis import report
from knnlab.analysis.comparison import against_first
from knnlab.core import stats
from knnlab.core.errors import KnnlabError
from knnlab.store import Run
from knnlab.ui import url
from knnlab.ui.text import plain


def chosen(stored: Mapping[int, Run]) -> tuple[list[Run], int | None]:
    """The runs, with the reference first, and the k to read them at. With fewer than two, the page ends."""
    counts = Counter(run.eval_id for run in stored.values())
    latest_shared = next((eval_id for eval_id in counts if counts[eval_id] > 1), None)
    pair = [run.run_id for run in stored.values() if latest_shared in (None, run.eval_id)][:2]
    wide, narrow, narrowest = st.columns([5, 3, 2])
    with wide:
        runs = url.several_runs(stored, default=sorted(pair))
    if len(runs) < 2:
        st.info("Choose two or more runs. Each is tested against the reference.")
        ui.link("new_run", "Start another run")
        st.stop()
    with narrow:
        reference = url.run({run.run_id: run for run in runs}, "Reference", "reference", strict=False)
    with narrowest:
        return sorted(runs, key=lambda run: run != reference), url.shared_k(runs)


def pairable(runs: Sequence[Run], k: int | None) -> tuple[list[Run], bool]:
    """The first run and those that can be tested against it, and whether the user vouched for that."""
    strangers = {run.eval_id: run for run in runs if run.eval_id != runs[0].eval_id}
    label = "`--same-samples`: these are the same things described in two ways, such as two embeddings"
    same_samples = bool(strangers) and st.checkbox(label, key="same_samples", bind="query-params")
    refused = set()
    for eval_id, run in strangers.items():
        try:
            against_first([runs[0], run], k=k, same_samples=same_samples)
        except KnnlabError as refusal:
            refused.add(eval_id)
            st.warning(plain(refusal))
    return [run for run in runs if run.eval_id not in refused], same_samples


def interval() -> tuple[str, float]:
    """The method and the level."""
    names = stats.INTERVALS
    method = url.choice("Interval", "interval", list(names), "wilson", format_func=names.get, width=170)
    level = st.number_input("Level, %", 50.0, 99.99, 95.0, 1.0, "%g", "level", width=130, bind="query-params")
    return method, level / 100


def reports(runs: Sequence[Run], k: int | None, same_samples: bool) -> None:
    for suffix, name in report.FORMATS.items():
        ui.download(
            f"{name} report", partial(report.render, runs, suffix, k, same_samples), f"report{suffix}"
        )
