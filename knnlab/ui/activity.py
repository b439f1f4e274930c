"""Background jobs on a page: progress and a cancel button, then the outcome."""

import streamlit as st

from knnlab import ui
from knnlab.runs import jobs
from knnlab.runs.jobs import Job
from knnlab.ui.text import plain


def panel(study: str | None = None) -> list[Job]:
    """Show a study's jobs, or all. The page is drawn again when one ends. Returns those still active."""
    active = [job for job in _listed(study) if job.active]

    @st.fragment(run_every=0.5 if active else None)
    def cards() -> None:
        now = _listed(study)
        if [job.file for job in now if job.active] != [job.file for job in active]:
            st.rerun()
        for job in reversed(now):
            # A study's page shows the result itself, and only the latest attempt matters there.
            if not study or job.active or (job is now[-1] and (job.state != "done" or job.warning)):
                _card(job, with_links=not study)

    cards()
    return active


def _listed(study: str | None) -> list[Job]:
    return [job for job in jobs.listed() if study in (None, job.study)]


def _card(job: Job, with_links: bool) -> None:
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{job.state.capitalize()}** · {plain(job.title)}", width="stretch")
            if with_links and len(job.run_ids) == 1:
                ui.link("run", "Open the run", run=job.run_ids[0])
            elif with_links and job.study and job.run_ids:
                ui.link(job.study.replace("-", "_"), "Open the study")
            elif with_links and job.run_ids:
                ui.link("compare", f"Compare the {len(job.run_ids)} runs", runs=job.run_ids)
            label, action = ("Cancel", jobs.cancel) if job.active else ("Dismiss", jobs.dismiss)
            st.button(label, key=f"{label}/{job.file.stem}", on_click=action, args=[job])
        if job.state == "running":
            st.progress(
                job.fraction, plain(" · ".join(filter(None, [*job.said[-1:], job.task])) or "Starting")
            )
        if job.warning:
            st.warning(plain(job.warning))
        if job.error:
            st.error(plain(job.error))
