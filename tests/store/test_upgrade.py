"""A store of format 1 gets format 2's columns, and keeps what it had."""

import json
import shutil
import zipfile
from pathlib import Path

import duckdb
import pytest
from sklearn.metrics import balanced_accuracy_score, f1_score, recall_score

import knnlab
from knnlab import store
from knnlab.analysis import phrases
from knnlab.store import upgrade

TABLES = ("runs", "accuracy", "predictions", "neighbors", "training")


@pytest.fixture(autouse=True)
def released(home):
    with zipfile.ZipFile(Path(__file__).parent / "released" / "format-1.zip") as files:
        files.extractall(home)


def edit(home, statement, *parameters):
    with duckdb.connect(home / "results.duckdb") as db:
        return db.execute(statement, parameters).df()


def test_old_rows_stay_and_the_new_columns_equal_scikit_learns(home):
    before = {table: edit(home, f"from {table} order by all") for table in TABLES}
    runs = store.runs()
    for table, rows in before.items():
        after = knnlab.sql(f"select {', '.join(rows)} from {table} where run_id < 5 order by all")
        assert after.equals(rows), table
    assert [run.name for run in runs][-1] == "spooled"
    for run in runs:
        predictions = knnlab.sql(f"from predictions where run_id = {run.run_id}").fillna({"k": 0})
        by_k = knnlab.sql(f"from accuracy where run_id = {run.run_id}").fillna({"k": 0}).set_index("k")
        for k, rows in predictions.groupby("k"):
            labels = rows.true_label, rows.predicted_label
            expected = balanced_accuracy_score(*labels), f1_score(*labels, average="macro")
            assert (by_k.balanced_accuracy[k], by_k.f1[k]) == pytest.approx(expected)
            if k == (run.k or 0):
                assert (run.balanced_accuracy, run.f1) == pytest.approx(expected)
                assert run.worst_recall == recall_score(*labels, average=None).min()
                assert run.majority == (rows.true_label == "ant").mean()
        assert (run.score, run.builtin, run.sources, run.groups) == ("accuracy", False, [], None)
        assert (run.equidistant, run.balance) == (("first", False) if run.k else (None, None))
    plain, shifted, folds, imported, _ = runs
    assert json.loads(shifted.resolved) == {
        "features": "blur:0.5",
        "metric": "sliding:1",
        "weights": "distance:1",
    }
    assert imported.resolved is None
    assert (plain.score_low, plain.score_high) == pytest.approx((plain.ci_low, plain.ci_high))
    assert folds.score_low < folds.ci_low - 0.02


def test_a_missing_samples_folder_costs_only_what_it_alone_knew(home):
    shutil.rmtree(home / "samples")
    shutil.rmtree(home / "spool")
    plain, _, folds, _ = store.runs()
    assert (plain.majority, folds.majority) == (None, 14 / 40)
    assert "7 of 8 correct" in phrases.headline(plain)
    assert knnlab.compare("plain", "imported", score="f1").value_b == 1


@pytest.mark.parametrize(
    ("command", "builtin", "sources"),
    [
        ("knnlab run mnist --k 5", True, []),
        ("knnlab run mnist --test '/my data/é.csv'", False, ["/my data/é.csv"]),
        ("knnlab run /a/mnist --name '--test'", False, ["/a/mnist"]),
        ('knnlab.run(data, name="it\'s")', False, []),
    ],
)
@pytest.mark.skipif("os.name == 'nt'", reason="the commands are quoted for a POSIX shell")
def test_the_command_gives_the_source_and_options_keep_their_released_defaults(
    home, command, builtin, sources
):
    change = "update runs set command = ?, metric = 'idm:cell=2', features = 'deskew,gradient:1.5:zoom=2,normalize'"
    edit(home, f"{change} where run_id = 1", command)
    plain, imported = store.find("plain", "imported")
    assert (plain.builtin, plain.sources) == (imported.builtin, imported.sources) == (builtin, sources)
    assert json.loads(plain.resolved) == {
        "features": "deskew:order=1,gradient:1.5:power=1:zoom=2,normalize:2",
        "metric": "idm:shortlist=50:warp=2:context=1:cell=2:hubs=0",
        "weights": "uniform",
    }


def test_an_upgrade_that_is_cut_short_leaves_format_1(home, monkeypatch):
    def stop(db, table, *_, real=upgrade._update, **keys):
        if table == "accuracy":
            raise KeyboardInterrupt
        real(db, table, *_, **keys)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(upgrade, "_update", stop)
        store.runs()
    assert edit(home, "select format from store_info").format[0] == 1
    assert "score" not in edit(home, "from runs")
    assert [run.score for run in store.runs()] == ["accuracy"] * 5
