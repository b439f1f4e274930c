import pytest

import knnlab
from knnlab import KnnlabError, store
from knnlab.analysis import queries
from knnlab.store import sandbox


def test_a_query_gives_its_first_rows():
    table = sandbox.query("select range as n, 'é' as text from range(1000000000000)", rows=5000)
    assert table["n"].to_pylist() == list(range(5000))
    assert table["text"][0].as_py() == "é"


def test_intervals_and_infinite_dates_are_text():
    table = sandbox.query("select interval 3 day a, 'infinity'::date b, 1 c", rows=1)
    assert table.to_pylist() == [{"a": "3 days", "b": "infinity", "c": 1}]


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
    before = [knnlab.run("digits")]
    with pytest.raises(KnnlabError, match=message):
        sandbox.query(query.format(folder=tmp_path), rows=1_000_000)
    assert store.runs() == before
    assert sorted(file.name for file in tmp_path.iterdir()) == ["home", "private.txt"]


@pytest.mark.parametrize(
    ("query", "limit", "message"),
    [
        ("select max(hash(range)) from range(1000000000000000)", {"seconds": 1}, "limit of 1 seconds"),
        ("select len(range(100000000))", {"memory_mb": 300}, "limit of 300 MB"),
        ("select repeat('x', 1000000) from range(200)", {}, "MB of results"),
    ],
)
def test_a_runaway_query_is_stopped_and_frees_the_store(query, limit, message):
    run = knnlab.run("digits")
    with pytest.raises(KnnlabError, match=message):
        sandbox.query(query, rows=1000, **limit)
    store.rename(run, run.name)  # needs the file to itself


def test_each_example_finds_something():
    assert all(store.sql(query).empty for query in queries.examples().values())
    knnlab.run("digits", metric="sliding", cv=3, train_size=100)
    assert [title for title, query in queries.examples().items() if store.sql(query).empty] == []
