"""Files as they are downloaded: encodings, workbooks, ARFF, shards and series."""

import bz2
import datetime
import json

import h5py
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from knnlab.core.errors import KnnlabError
from knnlab.datasets import load, load_inputs
from knnlab.datasets.formats import delimited
from tests.datasets.reading import labels, values

HEADER = ["id", "joined", "weight", "town", "member", "label"]
ROWS = [
    ["007", datetime.date(2024, 1, 31), 1.234, "Köln", True, "crème"],
    ["008", datetime.date(2024, 2, 1), None, "St. Ives, Kent", False, "plain"],
    ["009", datetime.date(2024, 2, 2), 950, None, True, "plain"],
]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


SHEETS = {
    "plain": {"data": [HEADER, *ROWS]},
    "a title": {"data": [["Members, 2024"], [], HEADER, *ROWS]},
    "moved": {"data": [[], *([None, *row] for row in (HEADER, *ROWS))]},
    "notes first": {"notes": [["Read me"], ["Weights are in kg"]], "data": [HEADER, *ROWS]},
    "numbers as text": {"data": [HEADER, *([cell and str(cell) for cell in row] for row in ROWS)]},
    "a total": {"data": [HEADER, *ROWS, [], ["Total", None, 951.234], ["Source: our books"]]},
}


@pytest.mark.parametrize("way", SHEETS)
def test_workbooks(tmp_path, way):
    data = load(workbook(tmp_path / "a.xlsx", **SHEETS[way]))
    assert values(data) == [[1.234, "Köln", 1], [None, "St. Ives, Kent", 0], [950, "", 1]]
    assert (labels(data), data.train.ids.tolist()) == (["crème", "plain", "plain"], ["007", "008", "009"])
    assert any("not 'notes'" in note for note in data.notes) == (way == "notes first")


def test_a_workbooks_error_cell_is_no_gap(tmp_path):
    with pytest.raises(KnnlabError, match="'#DIV/0!' at row 1"):
        load(workbook(tmp_path / "a.xlsx", data=[["a", "label"], [1, "x"], ["#DIV/0!", "y"]]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["crème", "é", "5 €–“x”", "Ærø ß"])
@pytest.mark.parametrize("rows", [0, 3000])
def test_encodings(saved, encoding, word, rows):
    path = saved(("a;label\r\n" + "1;x\r\n" * rows + f"2;{word}\r\n").encode(encoding))
    assert labels(load(path))[-1] == word


def test_columns_aligned_with_spaces(saved):
    data = load(
        saved(
            "".join(
                f"G{n}_ECOLI{' ' * (1 + n % 3)}0.{n}  0.5   {'cp' if n % 2 else 'im'}\n" for n in range(30)
            ),
            "e.data",
        )
    )
    assert (data.train.x.shape, data.classes) == ((30, 2), ("cp", "im"))
    data = load(saved('18.0   8\t"ford torino"\n15.5   6\t"amc rebel"\n', "cars.data"))
    assert (values(data), labels(data)) == ([[18, 8], [15.5, 6]], ["ford torino", "amc rebel"])


@pytest.mark.parametrize("later", ["", '1,2,"no\n', '1,2,no"\n'])
def test_a_stray_quote_is_refused_with_its_line(saved, later):
    rows = "1,2,no\n3,4,yes\n" * 50
    with pytest.raises(KnnlabError, match="quote at line 102"):
        load(saved(f'a,b,label\n{rows}1,0,"yes\n{rows}{later}{rows}'))


def test_quoted_line_breaks_past_the_first_block(saved, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1000)
    data = load(saved("a,note,label\n" + '1,"one,\ntwo",x\n2,5" nail,y\n' * 500))
    assert values(data) == [[1, "one,\ntwo"], [2, '5" nail']] * 500


def test_arff_as_weka_defines_it(saved):
    text = (
        "@relation codes\n@attribute\ta\tinteger % a remark\n@attribute 'on day' date \"yyyy-MM-dd\"\n"
        '@attribute b {7, 3}\n@attribute class{1.1,1.10,"5% low",\'it\\\'s\',"x,1"}\n@data\n'
        '0,2024-01-01,7,1.1\n1.5\t?\t3\t1.10\n  % an indented comment\n2 "2024-01-03" ? "5% low"\n'
        "?, ?, 3, 'it\\'s' % why not\n{1 ?, 3 \"x,1\"}\n"
    )
    data = load(saved(text, "codes.arff"))
    assert labels(data) == ["1.1", "1.10", "5% low", "it's", "x,1"]
    assert values(data) == [[0, "7"], [1.5, "3"], [2, ""], [None, "3"], [0, "7"]]
    assert data.classes[:2] == ("1.1", "1.10")


def shard(path, numbers, classes):
    about = {"info": {"features": {"kind": {"_type": "ClassLabel", "names": ["neg", "pos", "mixed"]}}}}
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(
        pa.table({"kind": classes, "a": numbers}, metadata={"huggingface": json.dumps(about)}), path
    )


@pytest.mark.parametrize(
    "name", ["data/{}-0000{}-of-00002.parquet", "{}-{}.parquet", "default/{}/000{}.parquet"]
)
@pytest.mark.parametrize("test", [[2, 0], [-1, -1]])
def test_shards_and_class_names(tmp_path, name, test):
    shard(tmp_path / name.format("train", 0), [1.5, 2], [0, 1])
    shard(tmp_path / name.format("train", 1), [3.0], [2])
    shard(tmp_path / name.format("test", 0), [4.0, 5], test)
    data = load(tmp_path)
    assert (values(data), data.classes, data.train.y.tolist()) == (
        [[1.5], [2], [3]],
        ("neg", "pos", "mixed"),
        [0, 1, 2],
    )
    assert data.test is None if -1 in test else labels(data, "test") == ["mixed", "neg"]
    assert load_inputs(tmp_path, data).x.tolist() == [[4], [5]]


def test_shards_of_two_data_sets_are_not_joined(tmp_path):
    for name in ("red", "white"):
        shard(tmp_path / name / "train-0.parquet", [1.5], [0])
    with pytest.raises(KnnlabError, match=r"several data sets \('red', 'white'\)"):
        load(tmp_path)


def test_packed_libsvm_and_soft_links(saved, tmp_path):
    for name in ("a.bz2", "a.svm.bz2"):
        assert values(load(saved(bz2.compress(b"1 1:2 2:3\n-1 2:4\n"), name))) == [[2, 3], [0, 4]]
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update(
            {"v1/data": [[1, 2]], "v1/target": [3], "train": h5py.SoftLink("/v1"), "loop": h5py.SoftLink("/")}
        )
        file.update({"test_images": h5py.SoftLink("/v1/data"), "test_labels": h5py.SoftLink("/v1/target")})
    data = load(tmp_path / "a.h5")
    assert data.train.x.tolist() == data.test.x.tolist() == [[1, 2]]


@pytest.mark.parametrize(("suffix", "form"), [(".tsv", {"delimiter": "\t"}), (".txt", {"fmt": "%16.7e"})])
def test_the_ucr_archives_pairs(saved, tmp_path, suffix, form):
    rows = np.column_stack([[1, 2, 1, 2], np.random.default_rng(0).integers(0, 2, (4, 64))])
    train, test = (tmp_path / f"Gun_{split}{suffix}" for split in ("TRAIN", "TEST"))
    np.savetxt(train, rows, **form)
    np.savetxt(test, rows[:3], **form)
    saved("@problemName Gun\n", "Gun_TRAIN.ts")
    for data in (load(train), load(tmp_path), load(train, test=test, label="first")):
        assert (data.form, labels(data, "test")) == ("series", ["1", "2", "1"])
        np.testing.assert_array_equal(data.train.x, rows[:, 1:])
        np.testing.assert_array_equal(load_inputs(test, data).x, rows[:3, 1:])
    with pytest.raises(KnnlabError, match=r"_TRAIN\.tsv or NAME_TRAIN\.txt"):
        load(tmp_path / "Gun_TRAIN.ts")
    with pytest.raises(KnnlabError, match="differ in length"):
        load(saved("1\t2.5\t3\n2\t1.5\tNaN\n", "Odd_TRAIN.tsv"))


def test_paths_as_people_give_them(saved, tmp_path, monkeypatch):
    path = saved("a,label\n1,x\n")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    for source in (f'"{path}"', f" '{path}' ", "~/table.csv"):
        assert load(source).name == "table.csv"
    with pytest.raises(KnnlabError, match=r"no file or folder '~Downloads/x\.csv'.* start with ~/"):
        load("~Downloads/x.csv")
