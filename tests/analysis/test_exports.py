import csv
import datetime
import io
import json

import pandas as pd
import pyarrow.parquet
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from knnlab import KnnlabError, cli
from knnlab.analysis import exports
from knnlab.core import limits

AS_TEXT = {
    "interval 3 day": "3 days",
    "interval 1 month": "1 month",
    "'infinity'::date": "infinity",
    "'infinity'::timestamptz": "infinity",
    "'infinity'::timestamp_ns": "infinity",
    "'20000-01-01'::date": "20000-01-01",
    "[interval 2 hour]": "['02:00:00']",
    "{d: 'infinity'::date}": "{'d': infinity}",
    "'24:00:00'::time": "24:00:00",
    "'101'::bit": "101",
    "union_value(a := 'x')": "x",
}


def written(query, file):
    exports.write_query(query, file)
    return file


def test_every_format_takes_intervals_and_far_dates(tmp_path):
    query = "select " + ", ".join(f'{value} as "a""{place}"' for place, value in enumerate(AS_TEXT))
    expected = [{f'a"{place}': text for place, text in enumerate(AS_TEXT.values())}]
    assert pd.read_csv(written(query, tmp_path / "a.csv"), dtype=str).to_dict("records") == expected
    assert pd.read_parquet(written(query, tmp_path / "a.parquet")).to_dict("records") == expected
    assert json.loads(CliRunner().invoke(cli.knnlab, ["sql", query, "--format", "json"]).output) == expected


def test_parquet_keeps_ordinary_types(tmp_path):
    query = (
        "select date '2024-02-29' a, null::timestamp b, [1, 2]::int[2] c, {x: 1.5::double} d, map {1: 'é'} e"
    )
    assert pyarrow.parquet.read_table(written(query, tmp_path / "a.parquet")).to_pylist() == [
        {"a": datetime.date(2024, 2, 29), "b": None, "c": [1, 2], "d": {"x": 1.5}, "e": [(1, "é")]}
    ]


def test_an_infinite_date_late_in_the_result(tmp_path):
    query = "select if(range = 999999, 'infinity', date '2024-01-01') as day from range(1000000)"
    days = pd.read_parquet(written(query, tmp_path / "a.parquet")).day
    assert days.value_counts().to_dict() == {"2024-01-01": 999_999, "infinity": 1}


@given(st.lists(st.text('\r\n\t =+@-,"1a'), min_size=2, max_size=3))
def test_csv_keeps_each_cell_whole_and_inert(cells):
    header, row = csv.reader(io.StringIO(exports.csv_text(cells, [cells]), newline=""))
    assert header == row
    assert [cell.removeprefix("'") for cell in row] == cells
    assert not any(cell.lstrip().startswith(("=", "@")) for cell in row)


def test_a_lone_carriage_return_starts_no_formula():
    assert exports.csv_text(["x"], [["a\r=1+1"], ["\r=1+1"]]) == 'x\n"a\r=1+1"\n"\'\r=1+1"\n'


def test_a_sort_larger_than_memory_spills(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "free_memory", lambda: 180_000_000)
    query = """
        select hash(range) as n, current_setting('memory_limit') as memory, repeat('x', 60) || range as text
        from range(2000000) order by n
    """
    (tmp_path / "out").mkdir()
    table = pd.read_parquet(written(query, tmp_path / "out" / "a.parquet"), columns=["n", "memory"])
    assert (len(table), table.n.is_monotonic_increasing, table.memory[0]) == (2_000_000, True, "57.2 MiB")
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["a.parquet"]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("select if(range = 2900000, error('a late fault'), range) from range(3000000)", "a late fault"),
        ("explain analyze copy (select 1) to '{home}/results.duckdb'", "disabled"),
        ("from read_text('{home}/../a.parquet')", "disabled"),
    ],
)
def test_a_failed_export_leaves_the_old_file(query, message, home, tmp_path):
    (file := tmp_path / "a.parquet").write_text("old")
    with pytest.raises(KnnlabError, match=message):
        exports.write_query(query.format(home=home), file)
    assert (file.read_text(), {each.name for each in tmp_path.iterdir()}) == ("old", {"home", "a.parquet"})
