"""What the pages share. This module is their frame: the menu, the title, links and plain errors."""

import queue
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import streamlit as st
from altair.utils import schemapi

from knnlab import store
from knnlab.core import paths
from knnlab.core.errors import KnnlabError
from knnlab.store import Run
from knnlab.ui import url
from knnlab.ui.text import plain, worded

#: The scripts in pages/, with their titles.
#: They have no icons, since Streamlit would fetch one from Google for the browser's tab.
MENU = {
    "Studies": {
        "sliding_window": "Sliding window",
        "preprocessing": "Preprocessing",
        "record": "The record",
    },
    "Workbench": {
        "runs": "Runs",
        "find_best": "Find the best",
        "new_run": "New run",
        "compare": "Compare",
        "run": "One run",
        "sample": "One sample",
        "try_it": "Try it",
        "sql": "SQL",
    },
}
PAGES = {name: title for section in MENU.values() for name, title in section.items()}
_LANDING = "sliding_window"
_DOWNLOAD_SECONDS = 120

# Altair would check each part of a chart as it is made, and again with the whole.
schemapi.disable_debug_mode()


def navigation() -> Any:
    st.set_page_config(layout="wide", initial_sidebar_state=200)
    menu = {section: list(map(_page, names)) for section, names in MENU.items()}
    menu["Studies"].append(st.Page(_script(_LANDING), visibility="hidden"))  # so that its name is a link too
    return st.navigation(menu, expanded=True)


def _page(name: str) -> Any:
    landing = name == _LANDING
    return st.Page(_script(name), title=PAGES[name], url_path="home" if landing else name, default=landing)


def _script(name: str) -> Path:
    return paths.BUNDLE / "pages" / f"{name}.py"


@contextmanager
def page(title: str) -> Iterator[None]:
    """Every page's body goes in this. A cold link runs a page without app.py, so it draws the menu too."""
    navigation()
    st.set_page_config(page_title=f"{title} · knnlab", page_icon="🔢")
    st.html(Path(__file__).with_name("style.css"))
    st.title(title, anchor=False)
    url.begin()
    with plain_errors():
        yield


@contextmanager
def plain_errors() -> Iterator[None]:
    """Show what the user can put right as a message, and skip the rest of the block."""
    try:
        yield
    except store.Busy as error:
        st.warning(plain(f"{error} Then reload this page."))
    except url.Missing as error:
        st.warning(plain(error))
    except (KnnlabError, OSError) as error:
        st.error(worded(error))
    except MemoryError:
        st.error("This is past the limit of the memory that is free. Use fewer samples.")


def link(name: str, label: str, /, **parameters: Any) -> None:
    given = {key: texts for key, value in parameters.items() if (texts := url.texts(value))}
    st.page_link(_page(name), label=plain(label), icon=":material/arrow_forward:", query_params=given)


def go(name: str, /, **parameters: Any) -> None:
    url.visit(name, parameters)


def quick_chart(place: Any, chart: Any) -> None:
    """For a page of many charts, where checking each against Vega-Lite's schema takes longer than the queries."""
    place.vega_lite_chart(chart.to_dict(validate=False) | {"config": {}})


def download(label: str, make: Callable[[], str | bytes], file_name: str) -> None:
    """The file is made when the button is pressed."""
    with st.container(width="content"):
        _download(label, make, file_name)


@st.fragment
def _download(label: str, make: Callable[[], str | bytes], file_name: str) -> None:
    """Streamlit calls `make` on a thread that cannot draw, so that thread hands over any failure."""
    outcomes = st.session_state.setdefault(f"download {file_name}", queue.SimpleQueue())

    def made() -> str | bytes:
        failure = None
        try:
            return make()
        except (KnnlabError, OSError, MemoryError) as error:
            failure = error
            raise
        finally:
            outcomes.put(failure)

    with plain_errors(), suppress(queue.Empty):
        pressed = st.download_button(label, made, file_name, icon=":material/download:")
        if pressed and (failure := outcomes.get(timeout=_DOWNLOAD_SECONDS)):
            raise failure


def stored_runs(purpose: str, where: str = "true") -> dict[int, Run]:
    """The runs by id, latest first. With none, the page says what it is for and how to start, and ends."""
    runs = {run.run_id: run for run in reversed(store.runs(where))}
    if not runs:
        if asked := [*st.query_params.get_all("run"), *st.query_params.get_all("runs")]:
            st.warning(plain(url.missing("run", asked, "is deleted or cannot be shown here")))
        st.info(f"No runs to show yet. {purpose}")
        link("new_run", "Start a run")
        link("sliding_window", "Run the sliding-window study")
        st.stop()
    return runs
