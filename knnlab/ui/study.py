"""What the studies' pages share: the choice of data, the Run button, and the summary's sections."""

import streamlit as st

from knnlab import datasets, store
from knnlab.analysis import queries
from knnlab.runs import jobs, studies
from knnlab.runs.studies import Result, Section
from knnlab.ui import activity, sources, text, url

_OWN = "own"
_RUNNING = "The study is running in the background. Its results will appear here, even after a reload."
_NOT_RUN = "This study has not been run on this data. Choose any labelled images, and press Run."
_INCOMPLETE = "Some of the study's runs are missing. Choose “A file or folder…” to run it on that data again."


def result(study: str) -> Result:
    """The study on the chosen data. Until it has been run there, the page ends here."""
    known = queries.studied(study).drop_duplicates("key").set_index("key")
    names = {name: name for name in datasets.BUILTIN} | known.dataset.to_dict() | {_OWN: "A file or folder…"}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        default = "mnist" if "mnist" in known.index or known.empty else known.index[0]
        key = url.choice("Data", "data", list(names), default, format_func=_unique(names).get, width=260)
        options = sources.path_fields() if key == _OWN else {"data": key} if key in datasets.BUILTIN else {}
        button = st.empty()
    active = activity.panel(study)
    found = studies.stored(study, known.data_id[key]) if key in known.index else None
    if (
        button.button("Run", type="primary", disabled=bool(found or active or not options))
        and options["data"]
    ):
        jobs.submit(f"The {study} study on {options['data']}", options, study)
        st.session_state[f"{study} awaited"] = key == _OWN
        st.rerun()
    if not active and st.session_state.pop(f"{study} awaited", False):
        _show_latest(study)
    if not found:
        st.info(_RUNNING if active else _NOT_RUN if options else _INCOMPLETE)
        st.stop()
    return found


def _unique(names: dict[str, str]) -> dict[str, str]:
    """A menu tells its options apart by their text."""
    shared = [name for name in names.values() if list(names.values()).count(name) > 1]
    return {
        key: f"{name} ({key[:6]})" if name in shared and key != name else name for key, name in names.items()
    }


def _show_latest(study: str) -> None:
    """A user's data has no key until it has been read."""
    for job in [job for job in jobs.listed() if job.study == study][-1:]:
        if job.state == "done":
            url.put("data", store.find(job.run_ids[0])[0].data_id)
            st.rerun()


def sections(result: Result) -> dict[str, Section]:
    return {section.title: section for section in studies.summary(result)}


def show(section: Section) -> None:
    if section.rows:
        text.table(section.rows)
    if section.text:
        st.caption(text.plain(section.text))
