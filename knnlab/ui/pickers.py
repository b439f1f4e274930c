"""Fields that choose runs, k and a sample. Each is kept in the URL by id, and never falls back to another."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from knnlab.analysis import queries
from knnlab.store import Run
from knnlab.ui import url

_GONE = "is deleted or cannot be shown here"


def run(
    runs: Mapping[int, Run], label: str = "Run", key: str = "run", *, optional: bool = False, **more: Any
) -> Any:
    """A menu of runs, which starts at the first. Unless `resets` is given, a change clears the rest of the URL."""
    more.setdefault("resets", list(st.query_params))
    more["refusal"] = lambda ids: url.missing("run", ids, _GONE)
    default = None if optional else next(iter(runs))
    chosen = url.choice(label, key, list(runs), default, format_func=_names(runs), placeholder="None", **more)
    if key == "run":
        url.pin(run=chosen)
    return runs.get(chosen)


def unless_alike(runs: Mapping[int, Run], column: str) -> url.Resets:
    """For `run`: the rest of the URL is kept for a run that has this column in common with the one shown."""

    def outdated(new: int) -> list[str]:
        old, _ = url.get("run", runs)
        alike = any(getattr(runs[each], column) == getattr(runs[new], column) for each in old)
        return ["other", "k"] if alike else list(st.query_params)

    return outdated


def several(runs: Mapping[int, Run], default: list[int]) -> list[Run]:
    url.pin(runs=default)
    ids, gone = url.get("runs", runs)

    def outdated(new: list[int]) -> list[str]:
        lowest = min((runs[run_id].max_k or 10**6 for run_id in new), default=0)
        valid = {"reference": new, "k": range(1, min(lowest, 10**4) + 1)}
        return ["other", *(key for key, options in valid.items() if url.get(key, options)[1])]

    url.linked(
        st.multiselect, "Runs", "runs", ids, outdated, options=list(runs), format_func=_names(runs), wrap=True
    )
    if gone:
        if ids:
            st.button(
                "Go on with these", on_click=url.put, kwargs=dict.fromkeys(outdated(ids)) | {"runs": ids}
            )
        raise url.missing("run", gone, _GONE)
    return [runs[run_id] for run_id in ids]


def _names(runs: Mapping[int, Run]) -> Callable[[int], str]:
    data = queries.data_names(runs.values())

    def name(run_id: int) -> str:
        label, source = queries.label(runs[run_id]), data[runs[run_id].data_id]
        return label if source in label else f"{label} · {source}"

    return name


def k(run: Run) -> int | None:
    """A slider over the stored values of k, if there are several."""
    value = url.one("k", range(1, (run.max_k or 0) + 1), run.k)
    if (run.max_k or 1) > 1:
        hint = "Every k is stored, so this needs no new search."
        url.linked(st.slider, "k", "k", value, min_value=1, max_value=run.max_k, help=hint)
    return value


def shared_k(runs: Sequence[Run]) -> int | None:
    """A menu of the values of k that all these runs have."""
    ks = range(1, min((run.max_k for run in runs if run.max_k), default=0) + 1)
    return url.choice("k", "k", ks, placeholder="each run's own")


def sample(ids: pd.Index, default: int) -> int:
    """A field for one of these ascending ids. Its buttons skip the ids between them."""
    asked = url.value("sample", str(default))
    value = int(asked) if asked.isdecimal() and len(asked) < 11 and int(asked) in ids else None

    def changed() -> None:
        new = st.session_state.url_sample
        if value is not None and new in (value - 1, value + 1):
            new = ids[min(max(ids.get_loc(value) + new - value, 0), len(ids) - 1)]
        url.put(sample=new)

    st.session_state.url_sample = value
    st.number_input("Sample", 0, value=None if value is None else "min", key="url_sample", on_change=changed)
    if value is None:
        st.button("Show one that it did", on_click=url.put, kwargs={"sample": None})
        raise url.missing("sample", [asked], "this run did not evaluate")
    return value
