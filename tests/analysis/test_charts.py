"""What the charts show of many runs, many classes and long names."""

from dataclasses import replace

import pandas as pd
import pytest

import knnlab
from knnlab import store
from knnlab.analysis import charts, estimates
from knnlab.analysis.charts import style
from tests import dashboard

runs = dashboard.runs


def shown(chart):
    [rows] = chart.to_dict()["datasets"].values()
    return rows


def confusion(*rows):
    return charts.confusion(pd.DataFrame(rows, columns=["true_label", "predicted_label", "n"]))


def test_runs_in_one_chart_differ_in_colour_and_keep_their_own_where_they_can():
    assert len(set(style.colours(range(1, 200, 4)).values())) == 50
    together = style.colours([9, 1, 2])
    assert [together[run_id] for run_id in (1, 2)] == [style.colours([run_id])[run_id] for run_id in (1, 2)]


@pytest.mark.parametrize(
    "form",
    [
        "{}_with_a_long_common_ending",
        "a_long_common_beginning_{}",
        "a_long_common_start_{}_and_a_long_common_end",
    ],
)
def test_a_long_label_keeps_the_part_that_differs(form):
    short = style.shortened(form.format(word) for word in ("cat", "dog"))
    for word in ("cat", "dog"):
        assert word in short[form.format(word)]
    assert max(map(len, short.values())) <= 22


def test_a_run_has_one_colour_in_the_intervals_and_the_differences(runs):
    first = runs.baseline
    [twin] = store.find(first.run_id + len(style.PALETTE))  # it would have the same colour by itself
    scores = estimates.at([first, twin])
    forest = charts.forest([replace(knnlab.compare(first, runs.sliding), b=twin.run_id)], scores).to_dict()
    assert (
        forest["layer"][1]["encoding"]["color"]
        == charts.intervals(scores).to_dict()["layer"][0]["encoding"]["color"]
    )


def test_many_classes_give_the_most_confused_pairs():
    rows = shown(confusion(*((str(n), str(n + 1), n) for n in range(1, 31))))
    assert [row["n"] for row in rows] == list(range(30, 10, -1))


def test_a_perfect_run_on_many_classes_says_so():
    assert shown(confusion(*((str(n), str(n), 5) for n in range(30)))) == [{"text": "No errors"}]


def test_two_classes_get_each_cells_share_of_its_class():
    rows = shown(confusion(("no", "no", 90), ("no", "yes", 10), ("yes", "no", 4)))
    assert [(row["n"], row["share"]) for row in rows] == [(90, 0.9), (10, 0.1), (4, 1), (0, 0)]
