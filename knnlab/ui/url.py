"""The URL is a page's only state, so that a link, a reload and Back all reopen the same view.

Only a user's action adds an entry to the browser's history. Streamlit's `bind="query-params"` and
`switch_page` add entries of their own, and drop a value that they do not know without a word.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from knnlab.core.errors import KnnlabError

#: Parameters to drop when a widget changes, or a function from its new value to them.
Resets = Iterable[str] | Callable[[Any], Iterable[str]]


class Missing(KnnlabError):
    """The link names something that is not there. The page shows nothing in its place."""


def texts(given: Any) -> list[str]:
    several = given if isinstance(given, list) else [given]
    return [str(each) for each in several if each is not None and each is not False and each != ""]


def begin() -> None:
    """Before each page is drawn."""
    if not st.session_state.pop("url acted", False):
        st.session_state["url recent"] = {}
    st.session_state["url pinned"] = {}


def values(key: str) -> list[str]:
    return st.query_params.get_all(key) or st.session_state["url pinned"].get(key, [])


def value(key: str, default: str = "") -> str:
    return [*values(key), default][0]


def is_on(key: str) -> bool:
    return value(key).lower() == "true"


def _current() -> dict[str, list[str]]:
    return {key: st.query_params.get_all(key) for key in st.query_params}


def put(**changes: Any) -> None:
    """Change the URL, from a callback. Whatever changes, galleries go back to their first page."""
    # A quick second action, such as a click that ends some typing, arrives with the URL from before the first.
    recent = st.session_state["url recent"]
    recent |= {key: [] for key in [*st.query_params, *recent] if changes and key.endswith("page")}
    recent |= {key: texts(value) for key, value in changes.items()}
    st.session_state["url acted"] = True
    if (wanted := {key: value for key, value in (_current() | recent).items() if value}) != _current():
        st.query_params.from_dict(wanted)


def pin(**defaults: Any) -> None:
    """Name in the URL what is shown by default, since that changes as runs arrive."""
    recent, pinned = st.session_state["url recent"], st.session_state["url pinned"]
    if new := {key: texts(each) for key, each in defaults.items() if not values(key) and key not in recent}:
        recent |= new
        pinned |= new
        _script(f"history.replaceState({{}}, '', {_address('', _current() | pinned)})")


def visit(path: str, parameters: dict[str, Any]) -> None:
    """Open another page, as a click on a link would."""
    address = _address(path, {key: texts(value) for key, value in parameters.items()})
    _script(f"history.pushState({{}}, '', {address}); dispatchEvent(new PopStateEvent('popstate'))")


def _address(path: str, parameters: dict[str, list[str]]) -> str:
    return json.dumps(f"{path}?{urlencode(parameters, doseq=True)}")  # quoting leaves users' text no markup


def _script(code: str) -> None:
    st.html(f'<span class="address"></span><script>{code}</script>', unsafe_allow_javascript=True)


def get(key: str, options: Iterable[Any]) -> tuple[list[Any], list[str]]:
    """Those of the options that the URL names, in its order, and what else it names."""
    known, asked = {str(option): option for option in options}, dict.fromkeys(values(key))
    return [known[text] for text in asked if text in known], [text for text in asked if text not in known]


def one(key: str, options: Iterable[Any], default: Any = None) -> Any:
    """The option that the URL names, where no widget holds it."""
    found, unknown = get(key, options)
    if unknown:
        raise missing(key.replace("_", " "), unknown)
    return found[0] if found else default


def missing(noun: str, asked: Sequence[str], why: str = "is not one of the choices here") -> Missing:
    return Missing(f"The link names {noun} {', '.join(asked)[:200]}, which {why}. Choose again.")


def linked(widget: Callable, label: str, key: str, shown: Any, resets: Resets = (), **options: Any) -> Any:
    """Draw a widget with this value. A change goes to the URL, from where the next rerun reads it."""
    # A widget that the URL has moved is made anew. Its old value, sent late, would pass for the user's choice.
    versions = st.session_state.setdefault("url versions", Counter())
    if st.session_state.get(f"url_{key}_{versions[key]}", shown) != shown:
        versions[key] += 1
    state = f"url_{key}_{versions[key]}"

    def changed() -> None:
        new = st.session_state[state]
        put(**dict.fromkeys(resets(new) if callable(resets) else resets) | {key: new})

    # Setting a field again would wipe what is being typed in it. A menu's labels may have changed, though.
    if "format_func" in options or state not in st.session_state:
        st.session_state[state] = shown
    return widget(label, key=state, on_change=changed, **options)


def choice(
    label: str,
    key: str,
    options: Sequence[Any],
    default: Any = None,
    *,
    refusal: Callable[[list[str]], Missing] | None = None,
    **more: Any,
) -> Any:
    """A menu. Without a default, nothing need be chosen."""
    found, unknown = get(key, options)
    shown = None if unknown else [*found, default][0]
    index = None if unknown or default is None else 0
    linked(st.selectbox, label, key, shown, options=options, index=index, **more)
    if unknown:
        raise refusal(unknown) if refusal else missing(key.replace("_", " "), unknown)
    return shown


def switch(label: str, key: str, options: Sequence[str], **more: Any) -> str:
    """A row of buttons, which starts at the first."""
    shown = one(key, options, options[0])
    return linked(st.segmented_control, label, key, shown, options=options, required=True, **more)


def text(label: str, key: str, **more: Any) -> str | None:
    return linked(st.text_input, label, key, value(key), **more).strip() or None


def flag(label: str, key: str, **more: Any) -> bool:
    return linked(st.checkbox, label, key, is_on(key), **more)


def words(label: str, key: str, offered: Sequence[str], several: bool = True, **more: Any) -> Any:
    """A menu that takes typed text too. Enter picks an offer only if it starts with what was typed."""
    given = values(key)
    # In this order, an offer comes before the longer ones that start with it.
    options = sorted({*offered, *given}, key=lambda word: word.lower().zfill(9 if word.isdecimal() else 0))
    more |= {"options": options, "accept_new_options": True}
    if several:
        return linked(
            st.multiselect, label, key, given, filter_mode="prefix", select_all=False, wrap=True, **more
        )
    return linked(st.selectbox, label, key, [*given, None][0], filter_mode="prefix", index=None, **more)


def paged(count: int, size: int, key: str = "page", resets: Resets = ()) -> slice:
    """Buttons for the pages of this many items, where they need several."""
    pages = max(-(-count // size), 1)
    number = one(key, range(1, pages + 1), 1)
    if pages > 1:
        linked(lambda _, **options: st.pagination(pages, **options), "", key, number, resets)
    return slice((number - 1) * size, number * size)


def clickable(chart: Any, key: str, fields: Sequence[str]) -> None:
    """Draw a chart. A click on a cell puts the cell's fields in the URL."""
    # A new key drops the chart's own selection, which would ignore a second click on the same cell.
    key += str([values(field) for field in fields])

    def clicked() -> None:
        for cell in st.session_state[key].selection.cell:
            put(**{field: cell[field] for field in fields})

    st.altair_chart(chart, key=key, on_select=clicked, width="stretch")


def ticked(table: Any, key: str, ids: list[Any], chosen: list[Any], **more: Any) -> None:
    """A grid whose ticks are `ids` in the URL. The grid's own are positions, which move when rows do."""
    state = f"grid_{key}"

    def changed() -> None:
        put(**{key: sorted(ids[row] for row in st.session_state[state].selection.rows)})

    st.session_state[state] = {"selection": {"rows": [ids.index(each) for each in chosen if each in ids]}}
    st.dataframe(table, key=state, on_select=changed, hide_index=True, **more)
