"""The controls of the Compare page."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from knnlab import ui
from knnlab.analysis import comparison, report
from knnlab.core import stats
from knnlab.core.scores import SCORES
from knnlab.store import Run
from knnlab.ui import pickers, url
from knnlab.ui.text import worded


def chosen(stored: Mapping[int, Run]) -> tuple[list[Run], int | None]:
    """The runs, with the reference first, and the k to read them at. With fewer than two, the page ends."""
    counts = Counter(run.eval_id for run in stored.values())
    latest_shared = next((eval_id for eval_id in counts if counts[eval_id] > 1), None)
    pair = [run.run_id for run in stored.values() if latest_shared in (None, run.eval_id)][:2]
    wide, narrow, narrowest = st.columns([5, 3, 2])
    with wide:
        runs = pickers.several(stored, default=sorted(pair))
    if len(runs) < 2:
        st.info("Choose two or more runs. Each is tested against the reference.")
        ui.link("new_run", "Start another run")
        st.stop()
    with narrow:
        reference = pickers.run({run.run_id: run for run in runs}, "Reference", "reference", resets=["other"])
    with narrowest:
        return sorted(runs, key=lambda run: run != reference), pickers.shared_k(runs)


def pairable(runs: Sequence[Run]) -> tuple[list[Run], bool]:
    """The first run and those that can be tested against it, and whether the user vouched for that."""
    label = "Same samples: these are the same things described in two ways, such as two embeddings"
    strangers = any(run.eval_id != runs[0].eval_id for run in runs)
    same_samples = strangers and url.flag(label, "same_samples", resets=["other"])
    paired, refusals = comparison.pairable(runs, same_samples)
    for refusal in refusals.values():
        st.warning(worded(refusal))
    return paired, same_samples


def score(reference: Run) -> str:
    return url.choice(
        "Score",
        "score",
        list(SCORES),
        reference.score,
        format_func=lambda name: SCORES[name].title,
        width=190,
    )


def interval(score: str) -> tuple[str, float]:
    """The method and the level."""
    names = stats.INTERVALS
    method = "wilson"
    if not SCORES[score].slopes:  # the other scores have one kind of interval
        method = url.choice("Interval", "interval", list(names), method, format_func=names.get, width=170)
    asked = url.value("level", "95")
    if not (re.fullmatch(r"\d\d(\.\d+)?", asked) and 50 <= float(asked) <= 99.99):
        raise url.missing("the level", [asked], "is not from 50 to 99.99")
    bounds: dict[str, Any] = {"min_value": 50.0, "max_value": 99.99, "step": 1.0, "format": "%g"}
    return method, url.linked(st.number_input, "Level, %", "level", float(asked), width=130, **bounds) / 100


def reports(runs: Sequence[Run], **choices: Any) -> None:
    for suffix, name in report.FORMATS.items():
        ui.download(f"{name} report", partial(report.render, runs, suffix, **choices), f"report{suffix}")
