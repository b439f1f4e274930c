"""How the settings of several runs differ."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from knnlab.analysis.queries import label
from knnlab.model.pipeline import Pipeline
from knnlab.runs.settings import SETTINGS
from knnlab.store import Run


def of(run: Run) -> dict[str, str]:
    """The run's data and samples, and every setting that is stored."""
    names = [
        "dataset",
        "evaluation",
        "groups",
        "n",
        *(name for name, each in SETTINGS.items() if each.stored),
    ]
    return {name: "" if (value := getattr(run, name)) is None else str(value) for name in names}


def differing(runs: Sequence[Run]) -> pd.DataFrame:
    """One row for each run, and one column for each setting that they do not all share."""
    table = pd.DataFrame([{"run": label(run)} | of(run) for run in runs])
    return table[[name for name in table if name == "run" or len({*table[name]} - {""}) > 1]]


def swept(runs: Sequence[Run]) -> pd.DataFrame:
    """Each number that varies between runs that are otherwise alike: run_id, setting, value and series."""
    rows = [(run.run_id, *number) for run in runs if run.resolved for number in _numbers(run)]
    table = pd.DataFrame(rows, columns=["run_id", "setting", "value", "rest"])
    table["series"] = ""
    rests = table.pop("rest")
    for _, group in table.groupby("setting"):
        others = pd.DataFrame(rests[group.index].tolist(), group.index).astype(str)
        varying = others.loc[:, others.nunique() > 1]
        names = [", ".join(f"{name} {value}" for name, value in row.items()) for _, row in varying.iterrows()]
        table.loc[group.index, "series"] = names
    return table[table.groupby(["setting", "series"])["value"].transform("nunique") > 1]


def _numbers(run: Run) -> Iterator[tuple[str, float, dict[str, str]]]:
    """Each number in a run's settings, with the other settings."""
    rest = of(run)
    del rest["n"]  # under cross-validation it follows the training size
    yield "training size", run.train_size or 0, rest | {"train_size": ""}
    pipeline = Pipeline.of(run)
    for column, specs in (
        ("features", pipeline.steps),
        ("metric", [pipeline.metric]),
        ("weights", [pipeline.weights]),
    ):
        for spec in specs:
            for name, value in spec.args.items():
                blanked = replace(spec, args=spec.args | {name: name.upper()})
                text = ",".join(str(blanked if other is spec else other) for other in specs)
                yield f"{spec.name} {name}", value, rest | {column: text}
