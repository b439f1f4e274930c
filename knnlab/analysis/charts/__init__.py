"""Altair charts as pure functions of tidy frames, for pages and reports alike.

Users' text is only ever data or a scale's domain, never part of an expression.
"""

from knnlab.analysis.charts.accuracy import against_k, coverage, error_against_time, forest, intervals, sweep
from knnlab.analysis.charts.classes import MOST_SHOWN, class_bars, class_changes, confusion, outcomes
from knnlab.analysis.charts.lessons import folds, subset_spread
from knnlab.analysis.charts.warping import series

__all__ = [
    "MOST_SHOWN",
    "against_k",
    "class_bars",
    "class_changes",
    "confusion",
    "coverage",
    "error_against_time",
    "folds",
    "forest",
    "intervals",
    "outcomes",
    "series",
    "subset_spread",
    "sweep",
]
