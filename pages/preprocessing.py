"""The preprocessing study: which feature steps and distances help?"""

import streamlit as st

from knnlab import ui
from knnlab.analysis import charts, differences, estimates, phrases, queries
from knnlab.core import stats
from knnlab.runs.studies.preprocessing import TABLES
from knnlab.ui import samples, study, text, url

with ui.page("Which preprocessing helps?"):
    st.markdown(
        "Thomas Breuel's lecture notebook classifies each image by its one nearest neighbour among 1,000, "
        "and tries filters, distances and straightening. This page repeats every table."
    )
    result = study.result("preprocessing")
    sections = study.sections(result)
    scores = estimates.at(list(dict.fromkeys(result.runs.values())))

    st.header(f"The best five on {text.plain(result.data.name)}", anchor=False)
    text.remarks(result.runs["none"])
    study.show(sections["The best five"])

    for title, rows in TABLES.items():
        st.header(title, anchor=False)
        study.show(sections[title])
        runs = {result.runs[row.name]: row for row in rows}
        steps = list(dict.fromkeys(row.features for row in rows))
        if title == "Raw pixels":
            st.warning(
                "Never test on the training set. Each image is its own nearest neighbour there, so the "
                "error says nothing about new images."
            )
        elif title == "Moments":
            st.markdown("The lines run from the centroid, two standard deviations along each principal axis.")
            for column, step in zip(st.columns(2) * len(steps), ["none", *steps]):
                with column:
                    samples.after(step, result.data, 5, side=84, axes=step != "demean")
        else:
            left, right = st.columns(2, gap="large")
            points = differences.swept(list(runs))
            if result.published:
                published = {run.run_id: row.published / run.n for run, row in runs.items() if row.published}
                points["published"] = points.run_id.map(published)
            ui.quick_chart(left, charts.sweep(points, scores[scores.run_id.isin(points.run_id)], errors=True))
            cross = " A cross is the published figure." if result.published else ""
            left.caption(f"Error, with 95% intervals.{cross}")
            with right:
                for step in dict.fromkeys(["none", steps[len(steps) // 2], steps[-1]]):
                    samples.after(step, result.data, 4)

    st.header("No error rate without its margin", anchor=False)
    raw = result.runs["none"]
    sizes = sorted({max(raw.n // parts, 1) for parts in (100, 20, 10)})
    size = url.choice("Test images in a subset", "size", sizes, sizes[-1], width=260)
    errors, rate = queries.subset_errors(raw, size), 1 - raw.accuracy
    st.markdown(
        f"On raw pixels the error is {phrases.error(raw)} over all {raw.n:,} test images. On {len(errors):,} "
        f"random subsets of {size:,}, the same classifier scores from {errors.min() / size:.1%} to "
        f"{errors.max() / size:.1%}. Their standard deviation is {errors.std() / size:.4f}, and the binomial "
        f"formula √(p(1 − p)/n) predicts {stats.std_error(rate * size, size):.4f}."
    )
    ui.quick_chart(st, charts.subset_spread(errors, size, rate))
    st.caption(
        "The bars count subsets of the stored predictions, and the line is the binomial prediction. "
        "Subsets of one test set spread a little less than new test sets would."
    )
