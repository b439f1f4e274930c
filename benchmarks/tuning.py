"""`knnlab.tune` beside scikit-learn, on the same splits: python benchmarks/tuning.py FOLDER [PART]...

FOLDER holds tables/*.csv.gz, each with its class in `label`, and mnist/. The parts are tables, mnist and
noise; by default, all. Times are wall-clock, on all cores, and tune's include reading and storing.
"""

import argparse
import contextlib
import io
import os
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import knnlab
from knnlab import datasets

GRID = {"knn__n_neighbors": [1, 3, 5, 9, 15, 25], "knn__p": [1, 2], "knn__weights": ["uniform", "distance"]}


def splits(table, seed):
    """A quarter is held out: once above 3,000 rows, twice above 1,200, else four times."""
    table = table.sample(7500, random_state=seed) if len(table) > 7500 else table
    folds = list(StratifiedKFold(4, shuffle=True, random_state=seed).split(table, table.label))
    for train, test in folds[: 1 if len(table) > 3000 else 2 if len(table) > 1200 else 4]:
        yield table.iloc[train], table.iloc[test]


def encoder():
    numbers = SimpleImputer(strategy="median"), make_column_selector(dtype_include="number")
    return make_column_transformer(
        numbers, remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    )


def peer(model, train, test, encode=True):
    x, queries = train.drop(columns="label"), test.drop(columns="label")
    if encode:
        x, queries = map(encoder().fit(x).transform, (x, queries))
    return model.fit(x, train.label.to_numpy()).score(queries, test.label.to_numpy())


def grid(*first):
    steps = [*first, ("scale", StandardScaler()), ("knn", KNeighborsClassifier())]
    return GridSearchCV(Pipeline(steps), GRID, cv=5, n_jobs=-1)


def tuned(data, **options):
    with contextlib.redirect_stderr(io.StringIO()):
        return knnlab.tune(data, score="accuracy", **options)


METHODS = {
    "Grid, encoded once": lambda *split: peer(grid(), *split),
    "Grid, encoded in each fold": lambda *split: peer(grid(("encode", encoder())), *split, encode=False),
    "Random forest": lambda *split: peer(RandomForestClassifier(random_state=0), *split),
    "Gradient boosting": lambda *split: peer(HistGradientBoostingClassifier(random_state=0), *split),
    "tune": lambda train, test: tuned(train, test=test).accuracy,
}


def timed(work, *inputs):
    start = time.perf_counter()
    return work(*inputs), time.perf_counter() - start


def tables(options):
    files, rows = sorted((options.folder / "tables").glob("*.csv*")), []
    methods = {name: method for name, method in METHODS.items() if name.startswith(options.only)}
    for name, method in methods.items():
        # Workers start and kernels load outside the timing. Few tables are enough to meet every kernel.
        for file in files[:1] if name != "tune" else files[:4]:
            method(*next(splits(pd.read_csv(file), 0)))
        for seed in range(options.seeds):
            for file in files:
                for split in splits(pd.read_csv(file), seed):
                    rows.append((file.name.partition(".")[0], name, *timed(method, *split)))
    found = pd.DataFrame(rows, columns=["table", "method", "accuracy", "seconds"])
    shown = 100 * found.groupby(["table", "method"]).accuracy.mean().unstack()[list(methods)]
    shown.loc["**Mean**"] = shown.mean()
    shown.loc["Seconds in all"] = found.groupby("method").seconds.sum() / options.seeds
    print(f"| Table | {' | '.join(shown)} |\n|---|{'--:|' * len(methods)}")
    for name, values in shown.iterrows():
        digits = 2 if "Mean" in name else 1
        print(f"| {name} |", *(f"{value:.{digits}f} |" for value in values))


def mnist(_):
    data = datasets.load("mnist")
    x, queries = (split.x.reshape(len(split.x), -1) for split in (data.train, data.test))
    _, plain = timed(KNeighborsClassifier(3).fit(x, data.train.y).predict, queries)
    tuned("digits")
    best, seconds = timed(tuned, "mnist")
    print(
        f"MNIST: {1 - best.accuracy:.2%} error in {seconds:.1f} s, which is {seconds / plain:.1f} times one"
    )
    print(f"scikit-learn prediction ({plain:.1f} s). The winner: `{best.command}`")


def noise(options):
    nested, chosen = [], []
    for seed in range(options.draws):
        x = np.random.default_rng(seed).normal(size=(120, 400))
        run = tuned((x, np.arange(120) % 2), cv=5)
        nested.append(run.accuracy)
        chosen.append(
            knnlab.sql(f"SELECT score FROM trials WHERE run_id = {run.run_id - 1} AND trial = 1").score[0]
        )
    margin = 1.96 * np.std(nested, ddof=1) / np.sqrt(len(nested))
    print(f"Noise, {len(nested)} draws: the nested estimate averages {np.mean(nested):.1%} ± {margin:.1%},")
    print(f"and the winner's own cross-validated score {np.mean(chosen):.1%}.")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tables, mnist, noise)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", type=int, default=1, help="how many times the tables are split")
    parser.add_argument("--draws", type=int, default=20, help="of noise")
    parser.add_argument("--only", default="", help="the methods whose names start so")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"KNNLAB_HOME": home, "KNNLAB_DATA": str(options.folder)}
        for part in options.parts:
            parts[part](options)
            print()
