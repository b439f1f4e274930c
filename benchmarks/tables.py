"""Tables with no flags, beside a hand-made pandas and scikit-learn script.

python benchmarks/tables.py FOLDER [accuracy] [adult] [scaling]

FOLDER holds tables/*.csv.gz, with the class in `label`, and files/adult-train.csv.gz and adult-test.csv.gz.
"""

import gzip
import io
import os
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stderr
from pathlib import Path

import numpy as np
import pandas as pd

import knnlab

SEEDS, REPEATS = 3, 5

PIPELINE = """
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

def accuracy(train, y, test, truth):
    numbers = list(train.select_dtypes("number"))
    words = [name for name in train if name not in numbers]
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), words),
    )
    return make_pipeline(columns, KNeighborsClassifier(3, n_jobs=-1)).fit(train, y).score(test, truth)
"""
ADULT = """
import sys
train, test = (pd.read_csv(path, header=None, skipinitialspace=True).add_prefix("c") for path in sys.argv[1:])
y, truth = train.pop("c14"), test.pop("c14").str.rstrip(".")
print(f"accuracy {100 * accuracy(train, y, test, truth):.2f}%")
"""
# It prints the seconds and the bytes that loading and encoding take, once the libraries are imported.
ENCODE = """
import sys, time
from measuring import peak_growth
from knnlab import datasets
from knnlab.model.encoding import Encoding
from knnlab.model.features.step import Training

def work(path):
    data = datasets.load(path, label="last")
    Encoding(Training(data.train.x, data.train.y, categories=data.categories), 2)(data.train.x)

work(sys.argv[1])
start = time.perf_counter()
growth = peak_growth(lambda: work(sys.argv[2]))
print(time.perf_counter() - start, growth)
"""


def accuracy(folder):
    script = {}
    exec(PIPELINE, script)
    print(f"Accuracy in percent, over {SEEDS} of knnlab's hold-outs.\n")
    print("| Table | knnlab | scikit-learn |\n|---|--:|--:|")
    means = []
    for path in sorted((folder / "tables").glob("*.csv*")):
        x, pairs = pd.read_csv(path), []
        y = x.pop("label")
        for seed in range(SEEDS):
            with redirect_stderr(io.StringIO()):
                run = knnlab.run(path, seed=seed)
            held = x.index.isin(
                knnlab.sql(f"SELECT sample_id FROM predictions WHERE run_id = {run.run_id}").sample_id
            )
            pairs.append((run.accuracy, script["accuracy"](x[~held], y[~held], x[held], y[held])))
        means.append(100 * np.mean(pairs, axis=0))
        print("| {} | {:.1f} | {:.1f} |".format(path.name.split(".")[0], *means[-1]), flush=True)
    print("| **Mean** | **{:.1f}** | **{:.1f}** |\n".format(*np.mean(means, axis=0)))


def adult(folder):
    train, test = (str(folder / "files" / f"adult-{split}.csv.gz") for split in ("train", "test"))
    commands = {
        "`knnlab run`": ["-m", "knnlab", "run", train, "--test", test, "--label", "last"],
        "pandas and scikit-learn": ["-c", PIPELINE + ADULT, train, test],
    }
    times, results = {name: [] for name in commands}, {}
    for _ in range(REPEATS + 1):
        for name, command in commands.items():
            start = time.perf_counter()
            results[name] = _python(*command).split("accuracy ")[1].split()[0]
            times[name].append(time.perf_counter() - start)
    best = {name: min(seconds[1:]) for name, seconds in times.items()}
    print(f"The whole command on Adult, best of {REPEATS}.\n")
    print("| | Seconds | Times knnlab's | Accuracy |\n|---|--:|--:|--:|")
    for name, seconds in best.items():
        print(f"| {name} | {seconds:.2f} | {seconds / best['`knnlab run`']:.1f} | {results[name]} |")
    print()


def scaling(folder):
    lines = gzip.decompress((folder / "files" / "adult-train.csv.gz").read_bytes()).strip().splitlines(True)
    print("Loading and encoding Adult's training rows, repeated.\n\n| Rows | Seconds | MB |\n|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        few, many = Path(scratch, "few.csv"), Path(scratch, "many.csv")
        few.write_bytes(b"".join(lines[:100]))
        for times in (1, 10):
            many.write_bytes((b"".join(lines) + b"\n") * times)
            seconds, growth = map(float, _python("-c", ENCODE, few, many).split())
            print(f"| {len(lines) * times:,} | {seconds:.2f} | {growth / 1e6:.0f} |", flush=True)
    print()


def _python(*arguments):
    here = Path(__file__).parent
    settings = {"PYTHONPATH": os.pathsep.join(map(str, (here.parent, here)))}
    settings["PYTHONDONTWRITEBYTECODE"] = ""  # as in an installed copy, the source is compiled once
    return subprocess.run(
        [sys.executable, *arguments], env=os.environ | settings, capture_output=True, text=True, check=True
    ).stdout


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["KNNLAB_HOME"] = home
        for part in (accuracy, adult, scaling):
            if part.__name__ in (sys.argv[2:] or [part.__name__]):
                part(Path(sys.argv[1]))
