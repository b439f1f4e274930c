import pytest

import knnlab
from knnlab import KnnlabError, store
from knnlab.analysis import queries
from knnlab.store import sandbox
from tests import dashboard

runs = dashboard.runs

pytestmark = pytest.mark.usefixtures("runs")


def test_a_query_gives_its_first_rows():
    table = sandbox.query("select range as n, 'é' as text from range(1000000000000)", rows=5000)
    assert table["n"].to_pylist() == list(range(5000))
    assert table["text"][0].as_py() == "é"


def test_an_empty_result_keeps_its_columns():
    table = sandbox.query("select run_id, name from runs where false", rows=10)
    assert (table.column_names, len(table)) == (["run_id", "name"], 0)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("delete from runs", "cannot change the store"),
        ("copy runs to '{folder}/out.csv'", "cannot change the store"),
        ("select * from read_text('{folder}/private.txt')", "disabled"),
        ("select nothing from runs", "nothing"),
        ("select if(range = 500000, error('a late fault'), range) from range(600000)", "a late fault"),
        ("", "one SQL statement"),
    ],
)
def test_a_refusal_is_a_plain_message(query, message, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    before = store.runs()
    with pytest.raises(KnnlabError, match=message):
        sandbox.query(query.format(folder=tmp_path), rows=1_000_000)
    assert store.runs() == before
    assert [file.name for file in tmp_path.iterdir()] == ["private.txt"]


@pytest.mark.parametrize(
    ("query", "limit", "message"),
    [
        ("select max(hash(range)) from range(1000000000000000)", {"seconds": 1}, "limit of 1 seconds"),
        ("select len(range(100000000))", {"memory_mb": 300}, "limit of 300 MB"),
        ("select repeat('x', 1000000) from range(200)", {}, "MB of results"),
    ],
)
def test_a_runaway_query_is_stopped_and_frees_the_store(query, limit, message):
    with pytest.raises(KnnlabError, match=message):
        sandbox.query(query, rows=1000, **limit)
    run = store.runs()[0]
    store.rename(run, run.name)  # needs the file to itself


@pytest.mark.parametrize("title", queries.examples())
def test_each_example_finds_something(title, tmp_path, monkeypatch):
    monkeypatch.setenv("KNNLAB_HOME", str(tmp_path))
    assert store.sql(queries.examples()[title]).empty
    knnlab.run("digits", metric="sliding", cv=3, train_size=100)
    assert not store.sql(queries.examples()[title]).empty
