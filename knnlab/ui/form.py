"""The fields of a new run, named as the keywords of `knnlab.run`."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from knnlab.core import limits
from knnlab.core.spec import Entry
from knnlab.model.features import STEPS
from knnlab.model.metrics import METRICS
from knnlab.model.pipeline import TIES
from knnlab.model.weights import WEIGHTS
from knnlab.runs.settings import DEFAULT_MAX_K, Settings
from knnlab.ui import text

_EVALUATIONS: dict[str, dict[str, Any]] = {
    "Test samples": {},
    "Cross-validation": {"cv": 10},
    "Leave one out": {"cv": "loo"},
    "Training samples (misleads)": {"test_on_train": True},
}


def pipeline() -> dict[str, Any]:
    with st.container(horizontal=True):
        hint = "Type your own, with steps joined by commas, such as deskew,blur:1."
        options: dict[str, Any] = {
            "features": _several("Feature steps", _examples(STEPS), "none", hint),
            "metric": _several(
                "Metric", _examples(METRICS), "euclidean", "Type your own, such as sliding:2."
            ),
        }
    with st.container(horizontal=True):
        options |= {
            "k": st.text_input("k", str(Settings.k), help="A number, or auto to cross-validate it."),
            "max_k": _number("Store every k up to", DEFAULT_MAX_K, limits.MAX_K),
            "weights": st.selectbox("Weights", _examples(WEIGHTS), accept_new_options=True),
            "ties": st.selectbox("Ties", TIES, help="Who wins a drawn vote."),
        }
    with st.expander("All steps, metrics and weights"):
        for kind, table in (("feature step", STEPS), ("metric", METRICS), ("weighting", WEIGHTS)):
            text.table([{kind: entry.usage(name), "meaning": entry.summary} for name, entry in table.items()])
    return options


def evaluation() -> dict[str, Any]:
    with st.container(horizontal=True):
        options = dict(_EVALUATIONS[st.selectbox("Evaluate on", list(_EVALUATIONS))])
        if isinstance(options.get("cv"), int):
            options["cv"] = st.number_input("Folds", 2, value=options["cv"])
        options["train_size"] = _several("Training size", ["100", "1000", "10000"], "all", "Type any number.")
        options["test_size"] = _number("Test size", "all, or 20%", limits.MAX_SAMPLES)
    with st.container(horizontal=True):
        return options | {
            "split": st.selectbox(
                "Split", ("stratified", "ordered"), help="How subsets, hold-outs and folds are drawn."
            ),
            "seed": st.number_input("Seed", 0, value=Settings.seed),
            "name": st.text_input("Name", placeholder="from the settings") or None,
            "scheduler": st.text_input("Dask scheduler", placeholder="none: this computer") or None,
        }


def _examples(table: Mapping[str, Entry]) -> list[str]:
    """Each entry, with a value where it needs one."""
    return [
        f"{name}:{32 if entry.value.whole else 1.5}" if entry.value and entry.value.default is None else name
        for name, entry in table.items()
    ]


def _several(label: str, options: list[str], default: str, hint: str) -> list[str] | None:
    hint += " Choose several to run each."
    chosen = st.multiselect(
        label, options, placeholder=default, accept_new_options=True, help=hint, select_all=False
    )
    return chosen or None


def _number(label: str, default: object, most: int) -> int | None:
    return st.number_input(label, 1, most, None, placeholder=str(default))
