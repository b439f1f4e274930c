"""Background jobs on a page: progress and a cancel button, then the outcome."""

import streamlit as st

from knnlab import ui
from knnlab.runs import jobs
from knnlab.runs.jobs import Job
from knnlab.ui import sources
from knnlab.ui.text import plain, worded


def panel(kind: str | None = None) -> list[Job]:
    """Show the jobs of one kind, or all. The page is drawn again when one ends. Returns those still active."""
    before = _listed(kind)

    @st.fragment(run_every=0.5 if any(job.active for job in before) else None)
    def cards() -> None:
        now = _listed(kind)
        if [job.file for job in now if job.active] != [job.file for job in before if job.active]:
            st.rerun()
        for job in reversed(now):
            # A study's page shows the result itself, and only the latest attempt matters there.
            on_its_page = bool(kind and job.study)
            if not on_its_page or job.active or (job is now[-1] and (job.state != "done" or job.warning)):
                _card(job, with_link=not on_its_page)

    cards()
    return [job for job in before if job.active]


def _listed(kind: str | None) -> list[Job]:
    return [job for job in jobs.listed() if kind in (None, job.kind)]


def _card(job: Job, with_link: bool) -> None:
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            state = "stopping" if job.active and job.stopping else job.state
            st.markdown(f"**{state.capitalize()}** · {plain(job.title)}", width="stretch")
            if with_link:
                _link(job)
            actions = {"Cancel": jobs.cancel} if job.active else {"Dismiss": jobs.dismiss}
            if job.error or (job.warning and not job.active):
                actions = {"Try again": jobs.again} | actions
            for label, action in actions.items():
                st.button(label, key=f"{label}/{job.file.stem}", on_click=action, args=[job])
        if job.state == "running":
            st.progress(
                job.fraction, worded(" · ".join(filter(None, [*job.said[-1:], job.task])) or "Starting")
            )
        if job.warning:
            st.warning(worded(job.warning))
        if job.error:
            st.error(worded(job.error))


def _link(job: Job) -> None:
    if job.study:
        ui.link(job.study.replace("-", "_"), "Open the study", **sources.of_study(job))
    elif job.tune and job.run_ids:
        ui.link("find_best", "Open the result", run=job.run_ids[-1])
    elif len(job.run_ids) == 1:
        ui.link("run", "Open the run", run=job.run_ids[0])
    elif job.run_ids:
        ui.link("compare", f"Compare the {len(job.run_ids)} runs", runs=job.run_ids)
