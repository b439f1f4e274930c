"""Why one sample got its label: the neighbours, their fit to it, the vote and the classes' distances."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from knnlab.analysis import charts, explanations
from knnlab.analysis.explanations import Case
from knnlab.model.pipeline import Pipeline
from knnlab.store import Run
from knnlab.ui import samples, thumbnails
from knnlab.ui.thumbnails import Tile, uri

_MOST_SHOWN, _MOST_FITTED = 30, 5
_MOST_COLUMNS = 1_000  # a column's share takes a distance of its own


def voters(case: Case) -> None:
    run, data, shown = case.run, case.data, case.near.head(_MOST_SHOWN)
    st.subheader("The neighbours that voted", anchor=False)
    explained = bool(run.resolved and Pipeline.of(run).metric.entry.explain)
    if case.sample.ndim > 1:
        _images(case, shown)
    elif data.form == "table" and len(case.sample) <= _MOST_COLUMNS and not explained:
        _columns(case, shown)
    else:
        lead = shown[["neighbor_id", "neighbor_label", "distance"]]
        samples.values(
            data.train.x[shown.neighbor_id], data, lead.set_axis(["sample", "label", "distance"], axis=1)
        )
    if len(case.near) > len(shown):
        st.caption(f"The nearest {len(shown)} of {len(case.near)}.")
    if case.more_tied:
        st.markdown(
            f"{case.more_tied:,} more of the training samples are as near as the last of these, "
            "and all at that distance shared the remaining votes."
        )
    if not run.resolved:
        st.info(
            "This run was made with a Python function, so its vote and distances cannot be repeated here."
        )
        return
    if explained:
        _fitted(case)
    elif data.form == "series":
        near = case.near.head(_MOST_FITTED)
        for title, values in zip(_titles(near), data.train.x[near.neighbor_id]):
            st.altair_chart(charts.series(case.sample, values, title))
    st.subheader("The vote", anchor=False)
    st.altair_chart(
        charts.class_bars(
            explanations.vote(case), "share", "share of the vote", case.winner, ".0%", data.classes
        )
    )


def _images(case: Case, shown: pd.DataFrame) -> None:
    train, tiles = case.data.train, []
    for i, label, distance in zip(shown.neighbor_id, shown.neighbor_label, shown.distance):
        lines = (
            f"label {label}",
            f"at {distance:.4g}",
            f"#{i}" if train.names is None else str(train.names[i]).removeprefix(f"{label}/"),
        )
        tiles.append(Tile(uri(train.x[i]), lines, flagged=label != case.winner))
    thumbnails.show(tiles, side=84)
    st.caption("Nearest first, with their distances. A dashed frame marks a vote for another label.")


def _columns(case: Case, shown: pd.DataFrame) -> None:
    """A row of a table beside its neighbours, with a line for each column."""
    data, ids = case.data, shown.neighbor_id.to_numpy()
    rows = samples.as_text(data, np.vstack([case.sample, data.train.x[ids]]))
    names = ids if data.train.ids is None else data.train.ids[ids]
    head = {
        f"({data.label_column or 'label'})": [case.label or "", *shown.neighbor_label],
        "(distance)": ["", *(f"{distance:.4g}" for distance in shown.distance)],
        f"({data.id_column or 'sample'})": ["", *map(str, names)],
    }
    table, config = rows.T, dict[str, Any]()
    if case.run.resolved:
        table = table.assign(share=explanations.contributions(case)).sort_values(
            "share", ascending=False, kind="stable"
        )
        config["share"] = st.column_config.ProgressColumn(
            "of the distance", format="percent", min_value=0, max_value=1, width=130
        )
    table = pd.concat([pd.DataFrame(head).T, table])
    table = table.rename(
        columns={0: "this sample"} | {rank: f"neighbour {rank}" for rank in range(1, len(rows))}
    )
    order = sorted(table.columns, key=lambda name: name != "share")
    height = min(28 * len(table) + 38, 500)
    st.dataframe(table[order], column_config=config, placeholder="", row_height=28, height=height)
    if case.run.resolved:
        st.caption("The columns that made up most of the distance to these neighbours come first.")


def _titles(near: pd.DataFrame) -> list[str]:
    about = zip(near.neighbor_label, near.distance)
    return [f"neighbour {rank}: label {label}, at {far:.4g}" for rank, (label, far) in enumerate(about, 1)]


def _fitted(case: Case) -> None:
    """How the metric fitted each neighbour to the sample: along a path, by a shift, or by deforming it."""
    seen, matches = explanations.matches(case, _MOST_FITTED)
    if matches[0].path is not None:
        st.subheader("The warping paths", anchor=False)
        near = explanations.as_seen(case, case.near.neighbor_id.to_numpy()[:_MOST_FITTED])
        for title, neighbour, match in zip(_titles(case.near), near, matches):
            st.altair_chart(charts.series(seen, neighbour, title, match.path))
        st.caption(
            "The sample (blue) over each neighbour (orange). Grey lines join the points that were paired."
        )
    elif matches[0].shift is not None:
        st.subheader("The winning shifts", anchor=False)
        middle, moves = (np.array(seen.shape[:2]) - 1) / 2, np.array([match.shift for match in matches])
        reach = max(seen.shape[:2]) / 3 / max(np.abs(moves).max(), 1)
        arrows = ([np.array([middle, middle + reach * move])] if move.any() else [] for move in moves)
        tiles = (
            Tile(uri(thumbnails.overlay(seen, match.deformed), arrow, pen=8), shift_words(*move))
            for match, move, arrow in zip(matches, moves, arrows)
        )
        thumbnails.show(tiles, side=84)
        st.caption("Each neighbour (orange), shifted towards the dot, over the sample (blue). White is both.")
    else:
        _deformed(seen, matches)


def _deformed(seen: np.ndarray, matches: list) -> None:
    st.subheader("Deformed to fit", anchor=False)
    fitted = (Tile(uri(match.deformed), (f"neighbour {rank}",)) for rank, match in enumerate(matches, 1))
    thumbnails.show([*fitted, Tile(uri(seen), ("the sample",))], side=84)
    st.caption("Each neighbour as the metric deformed it, and the sample, both after the feature steps.")
    fields = [
        Tile(uri(image, thumbnails.field_arrows(field, image), pen=3))
        for image, field, *_ in matches
        if field is not None
    ]
    if fields:
        thumbnails.show(fields, side=150)
        st.caption("The displacement field: each line is a piece of the neighbour that moved to the dot.")


def shift_words(down: int, right: int) -> tuple[str, ...]:
    sides = ((down, "down", "up"), (right, "right", "left"))
    return tuple(f"{abs(by)} {plus if by > 0 else minus}" for by, plus, minus in sides if by) or ("no shift",)


def class_distances(run: Run, sample_id: int, label: str) -> None:
    with st.spinner("Measuring distances"):
        means, total = explanations.class_distances(run, sample_id)
    many = len(means) > charts.MOST_SHOWN
    ranked = means.sort_values("distance") if many else means
    st.altair_chart(charts.class_bars(ranked, "distance", "mean distance", label, ".4~g"))
    over = (
        f"all {total:,}"
        if means.n.sum() == total
        else f"{means.n.sum():,} drawn at random from the {total:,}"
    )
    nearest = f" These are the nearest {charts.MOST_SHOWN} of {len(means):,} classes." if many else ""
    st.caption(f"By the run's own metric, over {over} training samples. The sample's class is blue.{nearest}")
