"""What the studies' pages share: the choice of data, the Run button, and the summary's sections."""

from dataclasses import replace

import streamlit as st

from knnlab import datasets, store
from knnlab.analysis import queries
from knnlab.runs import jobs, studies
from knnlab.runs.studies import Result, Section
from knnlab.ui import activity, sources, text, url
from knnlab.ui.sources import OWN

_RUNNING = "The study is running in the background. Its results will appear here, even after a reload."
_NOT_RUN = "This study has not been run on this data. Choose any labelled images, and press Run."
_INCOMPLETE = "Some of the study's runs are missing. Choose “A file or folder…” to run it on that data again."


def result(study: str) -> Result:
    """The study on the chosen data. Until it has been run there, the page ends here."""
    place, active = st.container(horizontal=True, vertical_alignment="bottom"), activity.panel(study)
    runs = store.runs("study = ?", study)  # after the jobs, so that one that has just ended is not missed
    keys = {run.dataset if run.builtin else run.data_id: run.data_id for run in reversed(runs)}
    stored = queries.data_names(runs)
    names = {key: stored[data_id] for key, data_id in keys.items()}
    names = {name: name for name in datasets.BUILTIN} | names | {OWN: "A file or folder…"}
    default = _default(study, active, next(iter(keys), None))

    with place:
        key = url.choice(
            "Data",
            "data",
            list(names),
            default,
            format_func=names.get,
            resets=list(st.query_params),
            refusal=lambda asked: url.missing("the study on", asked, "is deleted"),
            width=300,
        )
        options = sources.path_fields() if key == OWN else {"data": key} if key in datasets.BUILTIN else {}
        button = st.empty()

    data_id = sources.load(options).data_id if key == OWN and "data" in options else keys.get(key)
    found = studies.stored(study, data_id) if data_id else None
    running = any(job.options == options for job in active)
    ready = not found and not running and (key == OWN or "data" in options)
    if (
        button.button("Run", type="primary", disabled=not ready, on_click=url.put)
        and ready
        and "data" in options
    ):
        jobs.submit(f"The {study} study on {options['data']}", options, study)
        st.rerun()
    if not found:
        st.info(_RUNNING if running else _NOT_RUN if ready else _INCOMPLETE)
        st.stop()
    return replace(found, data=replace(found.data, name=stored[str(data_id)]))


def _default(study: str, active: list[jobs.Job], latest: str | None) -> str:
    """A link without data opens the study in progress, else the latest."""
    if chosen := url.value("data"):
        return chosen
    # A first launch may yet fall back, or return to its own data, so the URL names neither.
    if active and active[-1].fallback:
        return active[-1].options["data"]
    if active:
        url.pin(**sources.of_study(active[-1]))
    elif latest and not any(job.warning for job in jobs.listed() if job.study == study):
        url.pin(data=latest)
    return latest or "mnist"


def sections(result: Result) -> dict[str, Section]:
    return {section.title: section for section in studies.summary(result)}


def show(section: Section) -> None:
    if section.rows:
        text.table(section.rows)
    if section.text:
        st.caption(text.worded(section.text))
