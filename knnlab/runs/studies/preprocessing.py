"""Breuel's lecture notebook: 1-NN on 1,000 training images, with each feature step and metric."""

import itertools
from dataclasses import dataclass, replace

from knnlab.analysis import phrases
from knnlab.analysis.comparison import ranking
from knnlab.datasets import Dataset
from knnlab.runs.design import design
from knnlab.runs.settings import Settings, join_name
from knnlab.runs.studies.result import Get, Result, Section
from knnlab.store import Run

SIZE = 1_000


@dataclass(frozen=True)
class Row:
    features: str = "none"
    published: int | None = None  #: errors on MNIST
    metric: str = "euclidean"
    tested_on: str = "all"  #: or "few", the first SIZE test images, or "train"
    why: str = ""

    @property
    def name(self) -> str:
        metric = None if self.metric == "euclidean" else self.metric
        return join_name(
            self.features, metric, {"few": "small-test", "train": "on-train"}.get(self.tested_on)
        )


def _series(features: str, errors: dict[float, int], metric: str = "euclidean") -> list[Row]:
    return [Row(features.format(sigma), count, metric) for sigma, count in errors.items()]


_NORMALIZED = {0.5: 1517, 1: 1187, 2: 921, 3: 1276, 4: 1734}
TABLES = {
    "Raw pixels": [
        Row(published=172, tested_on="few"),
        Row(published=1310),
        Row(
            published=0,
            tested_on="train",
            why="Each image finds itself, which is why a test set must be separate.",
        ),
    ],
    "Blur": _series("blur:{}", {0: 1310, 0.5: 1234, 1: 1140, 2: 1506, 3: 2256}),
    "Laplacian": _series("laplacian:{}", {0.5: 2560, 1: 2013, 2: 1123, 3: 1235, 4: 1710}),
    "Gradient": _series("gradient:{}", {0.5: 1817, 1: 1349, 1.5: 1078, 2: 1088, 2.5: 1241, 3: 1496, 4: 2160}),
    "Normalised gradient": _series("gradient:{},normalize", _NORMALIZED),
    "Gradient with the cosine distance": _series("gradient:{}", _NORMALIZED, "cosine"),
    "Minkowski distances": [
        *(
            Row("blur:1.5", count, f"minkowski:{p}", "few")
            for p, count in {1: 159, 2: 147, 3: 143, 4: 152}.items()
        ),
        Row("blur:1.5", None, "chebyshev", "few"),
    ],
    "Moments": [
        Row("demean"),
        Row("recenter"),
        Row("derotate", 1308, why="The notebook reads the eigenvector by row, not by column."),
        Row("derotate", tested_on="few"),
        Row("deskew", 761, why="The notebook interpolates with cubic splines, as the next row does."),
        Row("deskew:order=3", 761),
    ],
}


def plan(get: Get, data: Dataset, base: Settings) -> dict[str, Run]:
    base = replace(base, k=1, max_k=1)
    whole = design(data, base)
    base = replace(base, train_size=min(SIZE, len(whole.train_ids)))
    few = (
        min(SIZE, len(whole.sample_ids)) if data.test else None
    )  # a smaller hold-out would change the training set
    tests: dict[str, dict] = {
        "all": {},
        "few": {"test_size": few},
        "train": {"test_on_train": True},
    }
    runs = {}
    for row in itertools.chain(*TABLES.values()):
        is_whole = row.tested_on == "few" and few in (None, len(whole.sample_ids))
        name = replace(row, tested_on="all").name if is_whole else row.name
        runs[row.name] = get(
            replace(base, name=name, features=row.features, metric=row.metric, **tests[row.tested_on])
        )
    return runs


def summary(result: Result) -> list[Section]:
    # With no more than SIZE test images, the small test is the whole test, and two rows are one run.
    sections = [
        Section(title, "", list({result.runs[row.name]: _line(row, result) for row in rows}.values()))
        for title, rows in TABLES.items()
    ]
    full = (row for rows in TABLES.values() for row in rows if row.tested_on == "all")
    rows, note = ranking(list(dict.fromkeys(result.runs[row.name] for row in full)))
    return [*sections, Section("The best five", note, rows[:5])]


def _line(row: Row, result: Result) -> dict[str, str]:
    run = result.runs[row.name]
    line = {
        "features": row.features,
        "metric": row.metric,
        "tested on": f"{run.n:,} training images" if row.tested_on == "train" else f"{run.n:,}",
        "error (95% interval)": phrases.error(run),
        "errors": str(run.n - run.correct),
    }
    published = {"published": "none" if row.published is None else str(row.published), "note": row.why}
    return line | published if result.published else line
