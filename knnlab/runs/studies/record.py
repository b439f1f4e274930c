"""The ladder from the plain Euclidean distance to the most accurate pipeline."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from knnlab.analysis import phrases
from knnlab.analysis.comparison import Comparison, compare
from knnlab.datasets import Dataset
from knnlab.runs.design import design
from knnlab.runs.settings import Settings
from knnlab.runs.studies.result import Get, Result, Section
from knnlab.store import Run


@dataclass(frozen=True)
class Rung:
    settings: dict[str, Any]
    published: float | None = None  #: test error on MNIST, in percent
    source: str = ""


#: Every setting was chosen on MNIST's training set: see docs/record.md.
RECORD = {
    "features": "deskew:order=3",
    "metric": "idm:shortlist=200:hubs=0.25",
    "k": 10,
    "weights": "distance:8",
}
LADDER = {
    "ladder/euclidean": Rung({"k": 3}, 3.09, "LeCun's table"),
    "ladder/sliding": Rung({"metric": "sliding", "k": 3}, 2.27, "Grover and Toghi"),
    "ladder/deskew": Rung({"features": "deskew", "k": 3}, 2.4, "LeCun's table"),
    "ladder/tangent": Rung({"features": "deskew", "metric": "tangent", "k": 3}, 1.1, "Simard et al."),
    "ladder/idm": Rung({"features": "deskew", "metric": "idm", "k": 3}, 0.54, "Keysers et al."),
    "record": Rung(RECORD, 0.52, "Keysers et al., the record"),
}


def plan(get: Get, data: Dataset, base: Settings) -> dict[str, Run]:
    available = len(design(data, replace(base, k=1)).train_ids)
    rungs = (replace(base, name=name, **rung.settings) for name, rung in LADDER.items())
    return {str(rung.name): get(replace(rung, k=min(rung.k, available))) for rung in rungs}


def steps(result: Result) -> list[Comparison]:
    """Each rung against the one before."""
    return [compare(lower, upper) for lower, upper in pairwise(result.runs.values())]


def best(result: Result) -> list[str]:
    """The rungs with the fewest errors. On other data than MNIST, the top one need not be among them."""
    most = max(run.correct for run in result.runs.values())
    return [name for name, run in result.runs.items() if run.correct == most]


def summary(result: Result) -> list[Section]:
    rows, leaders = [], best(result)
    mark = " (best)" if len(leaders) == 1 else " (joint best)"
    for (name, run), test in zip(result.runs.items(), [None, *steps(result)]):
        row = {
            "rung": name + mark if name in leaders else name,
            "error (95% interval)": phrases.error(run),
            "errors": str(run.n - run.correct),
            "seconds": f"{run.seconds:.2f}",
            "against the rung before": test.finding if test else "",
            "McNemar p": phrases.p_value(test.p_value) if test else "",
        }
        rung = LADDER[name]
        rows.append(row | {"published": f"{rung.published}% ({rung.source})"} if result.published else row)
    text = "The settings were chosen on MNIST's training set alone. The last three rungs re-rank a shortlist, so "
    text += "they are not exact."
    if result.published:
        text += (
            " The published methods differ from ours in k, preprocessing and details of the distances. This family "
            "of methods is known to suit this test set, and at 10,000 samples a margin of a few errors over the "
            "record is not significant."
        )
    return [Section("The ladder", text, rows)]
