"""Widgets whose value lives in the URL, so that a link reopens the same view.

Streamlit's own binding writes an option's label to the URL, and a label changes when its run is renamed.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from knnlab.analysis import queries
from knnlab.store import Run
from knnlab.ui.text import plain


def put(key: str, value: Any) -> None:
    texts = [str(item) for item in (value if isinstance(value, list) else [value]) if item is not None]
    if not texts:
        st.query_params.pop(key, None)
    elif texts != st.query_params.get_all(key):
        st.query_params[key] = texts  # type: ignore[assignment]


def get(key: str, options: Iterable[Any]) -> list[Any]:
    """Those of the options that the URL names, in its order."""
    known = {str(option): option for option in options}
    return [known[text] for text in dict.fromkeys(st.query_params.get_all(key)) if text in known]


def linked(widget: Callable, label: str, key: str, value: Any, **options: Any) -> Any:
    """Draw a widget with this value. A change goes to the URL, from where the next rerun reads it."""
    state = f"url_{key}"
    st.session_state[state] = value
    return widget(label, key=state, on_change=lambda: put(key, st.session_state[state]), **options)


def choice(label: str, key: str, options: Sequence[Any], default: Any = None, **more: Any) -> Any:
    """A menu. Without a default, nothing need be chosen."""
    value = [*get(key, options), default][0]
    return linked(
        st.selectbox, label, key, value, options=options, index=None if default is None else 0, **more
    )


def run(
    runs: Mapping[int, Run], label: str = "Run", key: str = "run", optional: bool = False, strict: bool = True
) -> Any:
    """A menu of runs, which starts at the first. If `strict`, the URL always names the run shown."""
    if strict:
        _note_missing(key, runs)
    default = None if optional else next(iter(runs))
    chosen = choice(label, key, list(runs), default, format_func=_labeller(runs), placeholder="None")
    if strict:
        put(key, chosen)  # the default changes as runs arrive
    return runs.get(chosen)


def several_runs(runs: Mapping[int, Run], default: list[int]) -> list[Run]:
    _note_missing("runs", runs)
    ids = get("runs", runs) or ([] if st.session_state.get("url_runs") == [] else default)
    put("runs", ids)
    linked(st.multiselect, "Runs", "runs", ids, options=list(runs), format_func=_labeller(runs), wrap=True)
    return [runs[run_id] for run_id in ids]


def k(run: Run) -> int | None:
    """A slider over the stored values of k, if there are several."""
    if not run.max_k or run.max_k == 1:
        return run.k
    value = [*get("k", range(1, run.max_k + 1)), run.k][0]
    hint = "Every k is stored, so this needs no new search."
    return linked(st.slider, "k", "k", value, min_value=1, max_value=run.max_k, help=hint)


def shared_k(runs: Sequence[Run]) -> int | None:
    """A menu of the values of k that all these runs have."""
    ks = range(1, min((run.max_k for run in runs if run.max_k), default=0) + 1)
    return choice("k", "k", ks, placeholder="each run's own")


def sample(ids: pd.Index, default: int) -> int:
    """A field for one of these ascending ids. Its buttons skip the ids between them."""
    asked = st.query_params.get("sample", "")
    wanted = int(asked) if asked.isdecimal() and len(asked) < 11 else default
    stepping_back = wanted == st.session_state.get("sample shown", 0) - 1
    place = ids.searchsorted(wanted, "right") - 1 if stepping_back else ids.searchsorted(wanted)
    value = st.session_state["sample shown"] = int(ids[min(max(place, 0), len(ids) - 1)])
    if asked:
        put("sample", value)
    return linked(st.number_input, "Sample", "sample", value, min_value=int(ids[0]), max_value=int(ids[-1]))


def clickable(chart: Any, key: str, fields: Sequence[str]) -> None:
    """Draw a chart. A click on a cell puts the cell's fields in the URL."""
    # A new key drops the chart's own selection, which would ignore a second click on the same cell.
    key += str([st.query_params.get(field) for field in fields])

    def clicked() -> None:
        for cell in st.session_state[key].selection.cell:
            for field in fields:
                put(field, cell[field])

    st.altair_chart(chart, key=key, on_select=clicked, width="stretch")


def _labeller(runs: Mapping[int, Run]) -> Callable[[int], str]:
    return lambda run_id: queries.label(runs[run_id])


def _note_missing(key: str, runs: Mapping[int, Run]) -> None:
    if missing := set(st.query_params.get_all(key)) - set(map(str, runs)):
        st.warning(
            plain(
                f"The link names run {', '.join(sorted(missing))}, which is deleted or cannot be shown here."
            )
        )
