import csv
import io
import json
import shlex
import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

import knnlab
from knnlab import KnnlabError, store
from knnlab.runs.imports import import_predictions
from tests.commands import fail, records, succeed

LABELS = ["=1+1", "it's", "-2", "@<b>"]


@pytest.fixture
def table(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(80, 2)) + 9 * (np.arange(80) % 4)[:, None], columns=["a", "b"])
    frame.assign(label=LABELS * 20).to_csv(tmp_path / "my table.csv", index=False)
    return tmp_path / "my table.csv"


def test_a_session():
    plain, sliding = records("run", "digits", "--metric", "euclidean", "--metric", "sliding")
    assert (plain["name"], plain["correct"], sliding["correct"]) == ("euclidean", 578, 582)
    assert records("runs") == [plain, sliding]
    assert list(plain) == list(knnlab.sql("from runs"))
    [test] = records("compare", "euclidean", 2, "--k", 4)
    assert (test["a"], test["b"], test["only_b"] - test["only_a"]) == (1, 2, 583 - 576)
    assert "No difference shown between sliding and euclidean" in succeed("compare", 1, 2)
    assert "582 of 597" in succeed("show", "sliding")
    assert json.loads(succeed("sql", "select sum(n) n from runs", "--format", "json")) == [{"n": 1194}]
    succeed("delete", 2)
    assert "sliding" not in succeed("runs")
    assert [run["name"] for run in records("study", "sliding-window", "--data", "digits")][1:] == [
        "baseline",
        "sliding",
    ]
    assert "Verdict" in succeed("study", "sliding-window", "--data", "digits")
    assert [run.run_id for run in store.runs()] == [1, 3, 4, 5]


def test_the_stored_command_repeats_the_run(table, tmp_path):
    options = "--features standardize --k 2 --weights distance:2 --seed 5 --test-size 9 --name it's"
    succeed("run", table.name, *options.split(), cwd=tmp_path)
    [first] = records("runs")
    [again] = records(*shlex.split(first["command"])[1:])
    assert {name for name in first if first[name] != again[name]} == {
        "run_id",
        "created_at",
        "seconds",
        "uid",
    }


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run nowhere.csv", "nowhere.csv"),
        ("run digits --metric euclid", "euclidean"),
        ("run digits --k three", "--k"),
        ("run digits --colour", "knnlab run --help"),
        ("run digits --k 1 --k 5", "give it once"),
        ("run kmnist", "kmnist"),
        ("study nothing", "sliding-window"),
        ("show 7", "knnlab runs"),
        ("sql selec", "syntax error"),
        ("report 1 --output a.doc", ".html"),
    ],
)
def test_a_mistake_gives_one_line(words, message, tmp_path, monkeypatch):
    monkeypatch.setenv("KNNLAB_DATA", str(tmp_path / "data"))
    assert message in fail(*words.split())


@pytest.mark.parametrize("words", [["--help"], ["run", "--help"], ["runs"], ["sql", "from runs"]])
def test_quick_commands_import_nothing_heavy(words):
    knnlab.run("digits")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "knnlab", *words], capture_output=True, check=True
    )
    imported = {line.split(b"|")[-1].strip().decode() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numba", "sklearn", "streamlit", "scipy", "pandas"}


def test_exports_keep_text_from_spreadsheets(table, tmp_path):
    knnlab.run(table)
    query = 'select distinct true_label "=x", -1.5 n from predictions order by 1'
    succeed("sql", query, "--output", tmp_path / "out.CSV")
    succeed("sql", query, "--output", tmp_path / "out.parquet")
    text = succeed("sql", query, "--format", "csv")
    assert text == (tmp_path / "out.CSV").read_text() == "'=x,n\n-2,-1.5\n'=1+1,-1.5\n'@<b>,-1.5\nit's,-1.5\n"
    assert pd.read_parquet(tmp_path / "out.parquet")["=x"].tolist() == sorted(LABELS)
    assert [row["=x"] for row in json.loads(succeed("sql", query, "--format", "json"))] == sorted(LABELS)


def test_predict_outlives_the_source(table, tmp_path):
    knnlab.run(table, features="standardize", name="model")
    table.unlink()
    (tmp_path / "new.csv").write_text("b,a\n9,9\n0,0\n")
    rows = list(csv.reader(io.StringIO(succeed("predict", "model", tmp_path / "new.csv"))))
    assert rows == [["id", "label", "confidence"], ["0", "it's", "1.0"], ["1", "'=1+1", "1.0"]]
    succeed("predict", "model", tmp_path / "new.csv", "--kaggle", "--output", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "ImageId,Label\n1,it's\n2,'=1+1\n"


@pytest.mark.parametrize("metric", ["sliding", "idm"])
def test_predict_repeats_the_run(metric):
    knnlab.run("digits", features="deskew", metric=metric, weights="distance", train_size=300)
    predicted = pd.read_csv(io.StringIO(succeed("predict", 1, "digits")), dtype={"label": str})
    stored = knnlab.sql("from predictions where k = 3 order by sample_id")
    assert predicted.label.tolist() == stored.predicted_label.tolist()
    np.testing.assert_allclose(predicted.confidence, stored.confidence)


def test_import(table, tmp_path):
    run, file = knnlab.run(table), tmp_path / "net.csv"
    pd.DataFrame({"prediction": [LABELS[0], *LABELS[:3]] * 20}).to_csv(file, index=False)
    [net] = records("import", file, "--like", 1, "--name", "net")
    assert (net["k"], net["n"], net["correct"], net["eval_id"]) == (None, 16, 4, run.eval_id)
    assert knnlab.compare(run, "net", k=2).only_a == 12
    assert "4 of 16" in succeed("show", "net")
    assert "no pipeline" in fail("predict", "net", table)

    knnlab.sql("select true_label prediction from predictions where k = 1 order by sample_id").to_csv(file)
    assert import_predictions(file, "net", "truth").accuracy == 1
    for labels, message in ((LABELS * 5, "20 predictions.*16.*80"), (["cat"] * 16, "match no class: 'cat'")):
        pd.DataFrame({"prediction": labels}).to_csv(file, index=False)
        with pytest.raises(KnnlabError, match=message):
            import_predictions(file, run, "bad")


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--cv loo --max-k 1000", "memory"),
        ("--features gradient:1:zoom=16 --image-shape 8,8", "memory"),
        ("--max-k 1001", "limit of 1,000"),
        ("--cv loo --features standardize", "limit of 20,000"),
    ],
)
def test_past_a_limit_under_caps_on_memory_and_time(flags, message, tmp_path):
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (6 * 2**30,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    np.savez(tmp_path / "big.npz", X=np.zeros((200_000, 64), np.uint8), y=np.arange(200_000) % 2)
    assert message in fail("run", tmp_path / "big.npz", *flags.split(), preexec_fn=cap)


def test_predict_resizes_images_as_the_run_did(tmp_path):
    """Here the figure's size is the class, so fitting it in a box would lose it."""
    rng = np.random.default_rng(0)
    for split, number, (label, radius) in product(
        ["training_set", "test_set"], range(8), [("big", 20), ("small", 8)]
    ):
        folder = tmp_path / "cells" / split / label
        folder.mkdir(parents=True, exist_ok=True)
        image = Image.new("L", (64, 64))
        ImageDraw.Draw(image).circle(rng.uniform(30, 34, 2).tolist(), radius, 255)
        image.save(folder / f"{number}.png")
    run = knnlab.run(tmp_path / "cells", image_shape="16,16")
    assert (run.correct, run.n) == (16, 16)
    predicted = pd.read_csv(io.StringIO(succeed("predict", 1, tmp_path / "cells")))
    assert predicted.label.tolist() == ["big"] * 8 + ["small"] * 8
