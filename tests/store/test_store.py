"""The store's contents, its format, and what SQL may do to it."""

import os
import shutil
import sys
import zipfile
from pathlib import Path

import duckdb
import numpy as np
import pytest
from PIL import Image

import knnlab
from knnlab import KnnlabError, store
from knnlab.analysis.predictions import Classifier
from knnlab.store import connection, migrations

RELEASED = sorted((Path(__file__).parent / "released").glob("format-*.zip"))


def size(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def test_delete_frees_the_space_and_never_reuses_an_id(home):
    rng = np.random.default_rng(0)
    data = rng.normal(size=(20_000, 20)), rng.integers(9, size=20_000)
    knnlab.run("digits", name="kept")
    before, small = knnlab.sql("from neighbors order by all"), size(home)
    knnlab.run(data, cv=2, max_k=30, metric=["euclidean", "cosine"])
    assert len(list((home / "samples").iterdir())) == 2
    assert size(home) > 4 * small
    with pytest.raises(KnnlabError, match="no run '9'"):
        store.delete([2, 9])
    store.delete([2, "cosine"])
    assert size(home) < 1.2 * small
    assert knnlab.sql("from neighbors order by all").equals(before)
    assert knnlab.run("digits").run_id == 4
    assert knnlab.sql("from duckdb_columns() where not internal and comment is null").empty
    assert "v1.4.0" in knnlab.sql("select tags::text t from duckdb_databases() where not internal").t[0]


def test_a_shared_name_is_refused_with_the_ids():
    for _ in range(2):
        knnlab.run("digits", name="it's; --")
    with pytest.raises(KnnlabError, match="1, 2"):
        store.find("it's; --")


def test_file_names_reach_sql(tmp_path):
    for number in range(12):
        folder = tmp_path / "pets" / ["cat", "dog"][number % 2]
        folder.mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4), number).save(folder / f"it's {number}.png")
    knnlab.run(tmp_path / "pets", cv="loo", metric=["euclidean", "cosine"])
    rows = knnlab.sql(
        "from predictions join runs using (run_id, k) join files using (data_id, sample_split, sample_id)"
    )
    assert len(rows) == 24
    assert all(name.startswith(f"{label}/it's") for name, label in zip(rows.file_name, rows.true_label))


@pytest.mark.parametrize(
    "query",
    [
        "delete from runs",
        "select 1; drop table runs",
        "copy (select 1) to '{home}/results.duckdb'",
        "explain analyze copy (select 1) to '{home}/results.duckdb'",
        "explain analyze delete from runs",
        "from read_text('{home}/results.lock')",
        "attach '{home}/other.duckdb'",
    ],
)
def test_sql_cannot_change_the_store_or_touch_files(query, home):
    knnlab.run("digits")
    before = connection.path().read_bytes()
    with pytest.raises(KnnlabError):
        knnlab.sql(query.format(home=home))
    assert connection.path().read_bytes() == before


@pytest.mark.parametrize(
    "query", ["pivot accuracy on k using first(n)", "describe runs", "-- why\nsummarize runs;"]
)
def test_sql_takes_every_kind_of_question(query):
    knnlab.run("digits")
    assert len(knnlab.sql(query))


def test_a_newer_store_is_refused_untouched():
    knnlab.run("digits")
    with duckdb.connect(connection.path()) as db:
        db.execute("update store_info set format = format + 1")
    assert_refused("newer knnlab")


@pytest.mark.parametrize("damage", [lambda _: b"", lambda _: b"notes" * 9999, lambda whole: whole[:20_000]])
def test_a_damaged_store_is_never_overwritten(damage):
    knnlab.run("digits")
    connection.path().write_bytes(damage(connection.path().read_bytes()))
    assert_refused("left as it is")


def assert_refused(message):
    before = connection.path().read_bytes()
    for use in (store.runs, lambda: knnlab.run("digits"), lambda: store.delete([1])):
        with pytest.raises(KnnlabError, match=message):
            use()
    assert connection.path().read_bytes() == before


def test_a_migration_keeps_the_runs(monkeypatch):
    run = knnlab.run("digits")
    script = "alter table runs add column remark varchar default 'new'"
    monkeypatch.setattr(migrations, "_MIGRATIONS", [*migrations._MIGRATIONS, script])
    monkeypatch.setattr(migrations, "FORMAT", migrations.FORMAT + 1)
    assert store.runs() == [run]
    assert knnlab.sql("select remark, format from runs, store_info").values.tolist() == [
        ["new", migrations.FORMAT]
    ]


def test_a_changed_view_is_refreshed_without_a_migration(monkeypatch):
    knnlab.run("digits")
    monkeypatch.setattr(migrations, "_VIEWS", ["create or replace view confusion as select 7 as n"])
    assert knnlab.sql("select n, format from confusion, store_info").values.tolist() == [
        [7, migrations.FORMAT]
    ]
    before = connection.path().stat().st_mtime_ns
    store.runs()
    assert connection.path().stat().st_mtime_ns == before


def test_the_schema_is_the_stores():
    for table in store.schema():
        described = knnlab.sql(f"describe {table.name}")
        assert [(each.name, each.type.upper()) for each in table.columns] == list(
            zip(described.column_name, described.column_type)
        )
    assert sorted(table.name for table in store.schema()) == knnlab.sql("show tables").name.tolist()
    of_runs = knnlab.sql(
        "from duckdb_tables() join duckdb_columns() using (table_name) where column_name = 'run_id'"
    )
    assert set(of_runs.table_name) == set(migrations.RUN_TABLES)


def test_a_moved_store_works(home, tmp_path, monkeypatch):
    run = knnlab.run("digits")
    monkeypatch.setenv("KNNLAB_HOME", str(shutil.move(home, tmp_path / "it's é")))
    assert len(store.dataset(run).test.y) == 597
    store.delete([knnlab.run("digits")])
    assert store.runs() == [run]


def test_todays_format_has_a_fixture():
    assert RELEASED[-1].stem == f"format-{migrations.FORMAT}", "run tests/store/released/make.py"


@pytest.mark.parametrize("archive", RELEASED, ids=lambda path: path.stem)
def test_every_released_format_opens_whole(archive, home):
    with zipfile.ZipFile(archive) as files:
        files.extractall(home)
    runs = store.runs()
    tables = [] if archive.stem == "format-1" else ["table", "tuned/plain", "tuned"]
    assert [run.name for run in runs] == ["plain", "shifted", "folds", "imported", *tables, "spooled"]
    counts = knnlab.sql("select (select count(*) from predictions), (select count(*) from neighbors)")
    voted = sum(run.n * run.max_k for run in runs if run.max_k)
    assert counts.values.tolist() == [[voted + 8, voted]]
    if tables:
        assert knnlab.sql("from evaluated where run_id = 5").row_id.nunique() == 120
        assert knnlab.compare("tuned/plain", "tuned").test == "McNemar test corrected for groups"
        assert knnlab.sql("from trials where trial = 1").features.tolist() == [runs[6].features]
    assert knnlab.compare("plain", "imported").only_b == 8 - runs[0].correct
    stored = knnlab.sql("from predictions where run_id = 2 and k = 3 order by sample_id")
    again = Classifier(runs[1])(store.dataset(runs[1]).train.x[stored.sample_id])
    assert again.labels.tolist() == stored.predicted_label.tolist()
    assert knnlab.run("digits").run_id == len(runs) + 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_file_names_that_are_not_utf8(tmp_path):
    latin = os.fsdecode(b"caf\xe9")
    for number in range(6):
        (tmp_path / latin / f"{latin}{number % 2}").mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4), number).save(tmp_path / latin / f"{latin}{number % 2}" / f"{number}.png")
    assert knnlab.run(tmp_path / latin, cv="loo").dataset == r"caf\udce9"
    assert knnlab.sql("from files").file_name[0] == r"caf\udce90/0.png"


def test_a_damaged_spool_file_blocks_nothing(home):
    with zipfile.ZipFile(RELEASED[-1]) as files:
        files.extractall(home)
    next(home.glob("spool/*/neighbors.npz")).write_bytes(b"PK")
    assert knnlab.run("digits").run_id == len(store.runs()) == 8
    assert len(list(home.glob("spool/*/run.json"))) == 1


def test_delete_spares_the_users_own_files_in_the_same_folder(home):
    own = [
        home / name for name in ("samples/cats/1.png", "drafts/thesis/1.tex", "spool/a-b/1", "draft.duckdb")
    ]
    for file in own:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        os.utime(file.parent, (0, 0))
    store.delete([knnlab.run("digits")])
    assert all(file.exists() for file in own)
    assert [folder.name for folder in (home / "samples").iterdir()] == ["cats"]


def test_sql_leaves_the_programs_own_connection_alone(tmp_path):
    knnlab.run("digits")
    (tmp_path / "mine.csv").write_text("a\n7\n")
    with duckdb.connect(connection.path(), read_only=True) as own:
        assert len(knnlab.sql("from runs")) == 1
        with pytest.raises(KnnlabError, match="cannot change"):
            knnlab.sql(f"explain analyze copy runs to '{connection.path()}'")
        assert own.read_csv(str(tmp_path / "mine.csv")).fetchall() == [(7,)]


def test_columns_with_one_name_are_all_kept():
    assert knnlab.sql("select 1 a, 2 a").values.tolist() == [[1, 2]]
