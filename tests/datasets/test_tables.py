"""Tables as people save them: the clean file's result, or a message that names the cause."""

import numpy as np
import pandas as pd
import pytest

from knnlab.core.errors import KnnlabError
from knnlab.datasets import load, load_predictions
from tests.datasets.reading import labels

CLEAN = "length,width,weight,kind\n5.1,3,1200,rose\n4.25,2,950,tulip\n-0.5,7,3,rose\n6,1,40,NA\n"
VALUES = [[5.1, 3, 1200], [4.25, 2, 950], [-0.5, 7, 3], [6, 1, 40]]
HEADER, BODY = CLEAN.split("\n", 1)


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


SAVED_AS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "minus signs": CLEAN.replace("-", "−"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": each_line(lambda line: '"' + line.replace(",", '","').replace(".", ",") + '"'),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "no last newline": CLEAN.strip(),
    "empty rows": "\n" + each_line(lambda line: line + "\n\n,,,\n  "),
    "title": "Flowers, 2024\nMeasured in the field\n\n" + CLEAN,
    "padded title": "Flowers,,,\n,,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# a, b, c, d, e\n" + CLEAN + "# the end\n",
    "upper case": HEADER.upper() + "\n" + BODY,
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": each_line(lambda line: line + ",,"),
    "leading separator": each_line(lambda line: "," + line),
    "no header": BODY,
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "aligned with spaces": each_line(lambda line: "".join(f"{cell:>9}" for cell in line.split(","))),
    "a doubled tab": CLEAN.replace(",", "\t").replace("950", "\t950"),
    "a space before quotes": CLEAN.replace(",tulip", ', "tulip"'),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "thousands spaces": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1\u00a0200"),
    "money": CLEAN.replace("1200", '"$1,200.00"').replace("950", "$950").replace("-0.5", "(0.5)"),
    "a total and a footnote": CLEAN + "Total,14.85,13,\nSource: a field in Kent\n",
    "groups of columns": "Size,,Mass,\n" + CLEAN,
    "R's row numbers": HEADER + "\n" + "".join(f"{n},{line}\n" for n, line in enumerate(BODY.split(), 1)),
    "title and no header": "Flowers\n" + BODY,
    "numbered header": "0,1,2,3\n" + BODY,
    "ids": "Id," + HEADER + "\n" + each_line(lambda line: "7," + line, BODY),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_the_ways_people_save_a_table(saved, way):
    path = saved(SAVED_AS[way])
    alone, beside = load(path), load(saved(CLEAN, "clean.csv"), test=path)
    assert alone.train.x.tolist() == beside.test.x.tolist() == VALUES
    assert labels(alone) == labels(beside, "test") == ["rose", "tulip", "rose", "NA"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tlabel\n1,200\tx\n950\ty\n", "'1,200'.* decimal"),
        ("a;b;label\n5,1;1.5;x\n", "'5,1'.* decimal"),
        ("a;label\n1.200;x\n3.500;y\n", "'1.200'.* decimal"),
        ("a\tlabel\n1.200\tx\n950\ty\n", "'1.200'.* decimal"),
        ("400,410,420,fruit\n1,3,2,fig\n4,2,2,fig\n", "may be a header"),
        ("3,#DIV/0!,1.5\n7,2,2.5\n", "'#DIV/0!' at row 0"),
        (CLEAN.replace("4.25", "4,25"), "row of 5 values among rows of 4, at line 3, starting '4,25"),
        (CLEAN.replace("4.25", "4 cm"), "'4 cm' at row 1 .* column 'length'"),
        (CLEAN + CLEAN, "'length' at row 4"),
        (CLEAN.replace("width", "length"), "several columns named 'length'"),
        (CLEAN.replace("length,", ""), "has 3 names, but its rows have 4"),
        (HEADER, "no rows"),
        ("a,b,c\n1,2,3\n4,5,6\n", "no clear label column among 'a' .2 values., 'b'.* --label"),
        ("x,y,z\n1,2,3\n4,5,6\n", "no clear label"),
        ("a,class,target\n1,2,3\n4,5,6\n", "no clear label"),
        ("sex,size,rings\nM,0.5,9\nF,0.4,7\n", "no clear label"),
        ("1,5,3\n2,6,4\n1,7,3\n", "no clear label"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_what_cannot_be_read_for_certain_is_refused(saved, text, message):
    with pytest.raises(KnnlabError, match=rf"table\.csv.*{message}"):
        load(saved(text))


def test_label_names_the_column(saved):
    for label in ("b", "B"):
        data = load(saved("a,b,c\n1,2,3\n4,5,6\n"), label=label)
        assert (data.columns, labels(data)) == (("a", "c"), ["2", "5"])
    assert labels(load(saved("1,5,3\n2,6,4\n"), label="last")) == ["3", "4"]
    assert labels(load(saved("1,5,3\n2,6,4\n"), label="1")) == ["5", "6"]
    with pytest.raises(KnnlabError, match=r"no column 'd'.* 'a', 'b'"):
        load(saved("a,b\n1,2\n"), label="d")


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "id", "PassengerId", "sample_id", "row", "serial"])
def test_row_numbers_are_not_features(saved, name):
    data = load(saved(f"{name},a,label\n" + "".join(f"{i + 1},{i % 7},{i % 2}\n" for i in range(30))))
    assert data.columns == ("a",)
    assert data.notes[0].startswith(f"Left out of the features of table.csv: {name!r}")
    assert data.id_column == name


def test_features_that_sound_like_ids_stay():
    table = pd.DataFrame(
        {"index": [1.5, 1.3], "name": [4, 4], "acid": [1, 2], "ok": [True, False], "y": [0, 1]}
    )
    assert load(table).train.x.tolist() == [[1.5, 4, 1, 1], [1.3, 4, 2, 0]]


def test_test_columns_are_matched_by_name(saved):
    train = saved(CLEAN, "train.csv")
    data = load(train, test=saved("Kind,weight,extra,Length,width\n3.0,1,9,2,3\n"))
    assert (data.test.x.tolist(), labels(data, "test")) == ([[2, 3, 1]], ["3"])
    with pytest.raises(KnnlabError, match="lacks the training columns 'width'"):
        load(train, test=saved("length,height,weight,kind\n1,2,3,rose\n"))
    with pytest.raises(KnnlabError, match="has no labels"):
        load(train, test=saved("length,width,weight\n1,2,3\n"))


@pytest.mark.parametrize(
    ("name", "count", "top", "shape"),
    [
        ("pixel{}", 64, 999, (8, 8)),
        ("{}", 81, 256, (9, 9)),
        ("{}", 64, 999, (64,)),
        ("pixel{}", 49, 256, (49,)),
        ("pixel{}", 65, 256, (65,)),
        ("gene{}", 64, 256, (64,)),
    ],
)
def test_when_columns_are_an_image(saved, name, count, top, shape):
    table = pd.DataFrame(np.random.default_rng(0).integers(0, top, (30, count))).rename(columns=name.format)
    table.insert(0, "label", np.arange(30) % 3)
    data = load(saved(table.to_csv(index=False, header=name != "{}")))
    assert data.train.x.shape == (30, *shape)
    assert any("image" in note for note in data.notes) == (len(shape) == 2)


@pytest.mark.parametrize("late", [256, -1, 0.5])
def test_a_late_value_that_is_no_byte(saved, late):
    data = load(saved(("a" + ",7" * 64 + "\n") * 99 + "b" + f",{late}" * 64))
    assert (data.train.x[0, 0], data.train.x[-1, 0]) == (7, late)


def test_labels_may_hold_other_separators(saved):
    assert labels(load(saved("a,b,label\n1,2,x;y\n3,4,z;w\n"))) == ["x;y", "z;w"]


def test_no_header_and_a_number_label_last(saved):
    data = load(saved("0.5,1,2\n1.5,4,1\n2.5,3,2\n"))
    assert (labels(data), data.columns) == (["2", "1", "2"], None)


@pytest.mark.parametrize(
    "text",
    [
        "3\n7\n3\n",
        "3.0\n7.0\n3.0\n",
        "Results\n\nprediction\n3\n7\n3\n",
        "my model\n3\n7\n3\n",
        "label,Prediction\n1,3\n1,7\n1,3\n",
        ",prediction\n0,3\n1,7\n2,3\n",
        "ImageId,Label\n1,3\n2,7\n3,3\n",
        "id,label,confidence\na.png,3,1\nb.png,7,0.5\nc.png,3,1\n",
    ],
)
def test_predictions(saved, text):
    assert load_predictions(saved(text)).labels.tolist() == ["3", "7", "3"]


def test_predictions_in_other_forms(saved, tmp_path):
    np.save(tmp_path / "p.npy", [[3.0], [7.0]])
    pd.DataFrame({"prediction": [3, 7], "p": 0.5}).to_parquet(tmp_path / "p.parquet")
    for source in (tmp_path / "p.npy", tmp_path / "p.parquet", [3, "7"], pd.Series([3.0, 7.0])):
        assert load_predictions(source).labels.tolist() == ["3", "7"]
    with pytest.raises(KnnlabError, match=r"'a', 'b'.* 'prediction'"):
        load_predictions(saved("a,b\n1,2\n"))
    with pytest.raises(KnnlabError, match="has the columns 'id'"):
        load_predictions(saved("id\n0\n1\n"))
    with pytest.raises(KnnlabError, match="no predictions"):
        load_predictions(saved("prediction\n"))


def test_classes_tell_a_header_from_a_prediction(saved):
    path = saved("guess\nAnkle boot\nBag\n")
    assert load_predictions(path, ["Ankle boot", "Bag"]).labels.tolist() == ["Ankle boot", "Bag"]
    assert load_predictions(path, ["Ankle boot", "Bag", "guess"]).labels.tolist() == [
        "guess",
        "Ankle boot",
        "Bag",
    ]


def test_codes_that_look_like_numbers_are_not_merged(saved):
    with pytest.raises(KnnlabError, match=r"'1\.1' and '1\.10'"):
        load(saved("a,label\n1,1.1\n\n2,1.10\n3,1.2\n"))
    assert labels(load(saved("a,label\n1,1.10\n,\n2,2\n3,2.0\n"))) == ["1.1", "2", "2"]
    codes = [str(10**20), str(10**20 + 1)]
    assert labels(load(saved(f"a,label\n1,{codes[0]}\n2,{codes[1]}\n"))) == codes


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("obs", np.arange(1001, 1031)),
        ("obs", np.delete(np.arange(31), 25)),
        ("patient_id", np.arange(30) // 2),
    ],
)
def test_an_id_in_any_place_is_no_feature(name, values):
    data = load(pd.DataFrame({"a": np.arange(30) % 7, name: values, "label": np.arange(30) // 15}))
    assert data.columns == ("a",)


def test_zero_padded_codes_are_not_merged(saved):
    with pytest.raises(KnnlabError, match="'1' and '01'"):
        load(saved("a,label\n1,1\n2,01\n3,001\n"))
    assert labels(load(saved("a,label\n1,1e3\n2,1000\n"))) == ["1e3", "1000"]


def test_numbered_columns_are_matched_by_number(saved):
    data = load(saved("0,1,2,label\n5,6,7,a\n"), test=saved("2,0,1,label\n7,5,6,a\n", "test.csv"))
    assert data.test.x.tolist() == [[5, 6, 7]]


def test_classes_at_both_ends_of_a_headerless_table(saved):
    with pytest.raises(KnnlabError, match="--label"):
        load(saved("".join(f"{row % 2},{row * 0.37 % 3},{row % 4}\n" for row in range(40))))


def test_predictions_as_programs_write_them(saved):
    assert load_predictions(saved(",0\n0,7\n1,3\n")).labels.tolist() == ["7", "3"]
    assert load_predictions(saved("id,label\n0,'+\n1,'-\n"), ["+", "-"]).labels.tolist() == ["+", "-"]
    found = load_predictions(saved("id,prediction\n907,a\n012,b\n"))
    assert (found.labels.tolist(), found.ids.tolist(), found.id_column) == (["a", "b"], ["907", "012"], "id")
    assert load_predictions(saved("prediction\na\n")).ids is None
