"""Why one sample got its label: the neighbours, their fit to it, the vote and the classes' distances."""

import numpy as np
import pandas as pd
import streamlit as st

from knnlab import store
from knnlab.analysis import charts, explanations
from knnlab.model.pipeline import Pipeline
from knnlab.store import Run
from knnlab.ui import samples, thumbnails
from knnlab.ui.thumbnails import Tile, uri

_MOST_SHOWN, _MOST_FITTED = 30, 5


def voters(
    run: Run, query: np.ndarray, near: pd.DataFrame, winner: str, sample_id: int | None = None
) -> None:
    """`near` has the columns of `neighbors`."""
    data, shown = store.dataset(run), near.head(_MOST_SHOWN)
    st.subheader("The neighbours that voted", anchor=False)
    ids, names = shown.neighbor_id.to_numpy(), data.train.names
    if query.ndim == 1:
        samples.values(data.train.x[ids], data.columns, shown[["neighbor_id", "neighbor_label", "distance"]])
    else:
        tiles = []
        for i, label, distance in zip(ids, shown.neighbor_label, shown.distance):
            lines = f"label {label}", f"at {distance:.4g}", f"#{i}" if names is None else names[i]
            tiles.append(Tile(uri(data.train.x[i]), lines, flagged=label != winner))
        thumbnails.show(tiles, side=84)
        st.caption("Nearest first, with their distances. A dashed frame marks a vote for another label.")
    if len(near) > len(shown):
        st.caption(f"The nearest {len(shown)} of {len(near)}.")
    if Pipeline.of(run).metric.entry.images:
        _fitted(run, query, near.head(_MOST_FITTED))
    st.subheader("The vote", anchor=False)
    st.altair_chart(
        charts.class_bars(
            explanations.vote(run, query, len(near), sample_id), "share", "share of the vote", winner, ".0%"
        )
    )


def _fitted(run: Run, query: np.ndarray, near: pd.DataFrame) -> None:
    seen, matches = explanations.matches(run, query, near)
    if run.exact:
        st.subheader("The winning shifts", anchor=False)
        middle, moves = (np.array(seen.shape[:2]) - 1) / 2, near[["shift_down", "shift_right"]].to_numpy(int)
        reach = max(seen.shape[:2]) / 3 / max(np.abs(moves).max(), 1)
        arrows = ([np.array([middle, middle + reach * move])] if move.any() else [] for move in moves)
        thumbnails.show(
            (
                Tile(uri(thumbnails.overlay(seen, match.deformed), arrow, pen=8), shift_words(*move))
                for match, move, arrow in zip(matches, moves, arrows)
            ),
            side=84,
        )
        st.caption("Each neighbour (orange), shifted towards the dot, over the sample (blue). White is both.")
        return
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
