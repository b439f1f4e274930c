"""What a table's columns mean, and how each guess is overruled."""

import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from knnlab.core.errors import KnnlabError
from knnlab.datasets import Undecided, feature_columns, load, load_inputs
from tests.datasets.reading import kinds, labels, values

N = 120
ROW = np.arange(N)
RNG = np.random.default_rng(0)
SHUFFLED = RNG.permutation(N)
BASE = pd.DataFrame({"a": RNG.normal(size=N).round(3), "label": np.array(["no", "yes"])[ROW // 3 % 2]})


def bare(frame):
    return frame.to_csv(index=False, header=False)


def cycle(*cells):
    return np.resize(np.array(cells, dtype=object), N)


def test_categories_and_gaps_in_both_splits(saved):
    train = saved("size,colour,label\n1.5,red,a\n,blue,b\n3,?,a\n")
    data = load(train, test=saved("colour,size,label\nGreen,NA,a\nRED,2,b\n", "test.csv"))
    assert (data.form, data.levels) == ("table", {1: ("", "Green", "blue", "red")})
    assert values(data) == [[1.5, "red"], [None, "blue"], [3, ""]]
    assert values(data, data.test.x) == [[None, "Green"], [2, "red"]]
    assert [(c.name, c.kind, c.gaps, c.values) for c in data.decided] == [
        ("size", "number", 1, 2),
        ("colour", "category", 1, 2),
        ("label", "label", 0, 2),
    ]


@pytest.mark.parametrize(
    ("name", "column", "kind"),
    [
        ("ID number", 842_302 + 97 * SHUFFLED, "left out"),
        ("case_number", 345_312 + 1013 * SHUFFLED, "left out"),
        ("Name", [f"Smith, Mr. {n}" for n in ROW], "left out"),
        ("remarks", [f"said {n % 70}" for n in ROW], "left out"),
        ("ticket", [f"PC {n}" if n % 4 == 0 else 113_000 + 7 * n for n in SHUFFLED], "left out"),
        ("when", cycle("2024-01-31", "2024-02-01 10:30:00"), "left out"),
        ("when", cycle("31/01/2024", "1/2/24"), "left out"),
        ("when", cycle("31 Jan 2024", "Feb 1, 2024"), "left out"),
        ("start date", 45_000 + ROW % 50, "left out"),
        ("alive", np.where(BASE.label == "yes", "alive", "dead"), "left out"),
        ("outcome code", np.where(BASE.label == "yes", 4, 2), "left out"),
        ("boat", np.where(BASE.label == "yes", "aboard", None), "left out"),
        ("notes", cycle(None), "left out"),
        ("source", cycle("web"), "left out"),
        ("date", cycle("april", "may", "june", "july", "august"), "category"),
        ("StoreID", ROW % 5, "category"),
        ("doors", cycle(2, 3, 4, "5more"), "category"),
        ("deck", cycle("1st", "2nd", "3rd", None), "category"),
        ("town", [f"town {n % 50}" for n in ROW], "category"),
        ("patient_id", ROW // 10, "group"),
        ("Subject #", ROW // 40, "group"),
        ("SPEAKERID", cycle("ann", "bob", "cy", "di", "ed"), "group"),
        ("household_id", SHUFFLED // 4, "group"),
        ("customer", 500 + 3 * SHUFFLED, "left out"),
        ("NO", ROW % 9, "number"),
        ("education-num", ROW % 16, "number"),
        ("paid", 500 + 3 * SHUFFLED, "number"),
        ("user", ROW % 7 / 4, "number"),
        ("price", cycle("$1,200.50", "$3", "-", "($4.00)"), "number"),
        ("member", cycle("TRUE", "false", None, "True", "FALSE"), "number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_kind_of_a_column(saved, name, column, kind):
    table = BASE.assign(**{name: column})
    for source in (table, saved(table)):
        data = load(source)
        assert kinds(data) == {"a": "number", "label": "label", name: kind}
        assert data.columns == (("a", name) if kind in ("number", "category") else ("a",))
        assert (kind == "left out") == any(name in note and "Left out" in note for note in data.notes)
    assert load((table.drop(columns="label"), table.label)).columns == ("a", name)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$1,200.50", "$3", "-", "($4.00)", "-$2"], [1200.5, 3, None, -4, -2]),
        (["12.5%", "7%", "0"], [0.125, 0.07, 0]),
        (["1.234,5 €", "2,25 €"], [1234.5, 2.25]),
        (["12 kg", "3.5 kg", "None"], [12, 3.5, None]),
        (["5-", "−3", "－２．５", "1'000"], [-5, -3, -2.5, 1000]),
    ],
)
def test_numbers_in_their_dress(saved, cells, numbers):
    data = load(saved(pd.DataFrame({"a": cells, "label": "x"})))
    assert [row[0] for row in values(data)] == numbers


@pytest.mark.parametrize(
    ("slip", "count"), [("#DIV/0!", 1), ("about 1.5", 1), ("#DIV/0!", 70), ("<0.5", 70), ("5 kg", 2)]
)
@pytest.mark.parametrize("numbers", [BASE.a, ROW % 3], ids=["fine", "coarse"])
def test_a_slip_is_refused_with_its_row(saved, slip, count, numbers):
    table = BASE.assign(b=np.array(numbers, dtype=object))
    table.loc[7 : 6 + count, "b"] = slip
    if slip == "<0.5" and len(set(numbers)) == 3:
        assert kinds(load(saved(table)))["b"] == "category"
        return
    with pytest.raises(KnnlabError, match=f"'{slip}' at row 7 .* column 'b'.* --category or --drop"):
        load(saved(table))
    assert kinds(load(saved(table), drop=["b"]))["b"] == "left out"
    assert slip in load(saved(table), category=["b"]).levels[1]


def test_every_guess_can_be_overruled(saved):
    path = saved(BASE.assign(id=ROW, zip=cycle("02134", "10001"), day=cycle("1970-01-03", "1970-01-11"), b=1))
    data = load(path, keep=["ID", "day"], category="zip", drop=["last"])
    assert data.columns == ("a", "id", "zip", "day")
    assert values(data)[1][1:] == [1, "10001", 10]
    assert values(data, load_inputs(path, data).x) == values(data)
    for options, message in [
        ({"drop": ["nope"]}, "no column 'nope'. Give --drop one of 'a'"),
        ({"drop": ["b"], "keep": ["b"]}, "both left out and used"),
        ({"label": "b", "drop": ["b"]}, "is the label"),
        ({"drop": ["a", "b", "zip"]}, "no feature columns. Use --keep"),
    ]:
        with pytest.raises(Undecided, match=message) as refusal:
            load(path, **options)
        assert refusal.value.columns == ("a", "label", "id", "zip", "day", "b")


def test_groups(saved):
    table = BASE.assign(patient=cycle("p1", "p2", "p3", "p4", None), visit_id=SHUFFLED // 4)
    with pytest.raises(Undecided, match=r"'patient' \(4 values\), 'visit_id' \(30 values\).* --group"):
        load(table)
    data = load(table, test=table[1:3], group="Patient")
    assert (data.group_column, data.columns) == ("patient", ("a",))
    assert (data.train.groups[:10].tolist(), data.test.groups.tolist()) == (
        [0, 1, 2, 3, 4, 0, 1, 2, 3, 5],
        [1, 2],
    )
    assert load(table, drop=["patient"]).group_column == "visit_id"
    assert load(table, category=["visit_id"]).group_column == "patient"
    assert (load(table, group="none").train.groups, load(table, group="none").columns) == (None, ("a",))
    assert load((BASE[["a"]].to_numpy(), BASE.label), group=ROW % 3).train.groups[:4].tolist() == [0, 1, 2, 0]
    with pytest.raises(KnnlabError, match="each of the 120 training rows"):
        load(table, group=[1, 2])


def test_the_label_is_never_the_group():
    table = pd.DataFrame({"a": BASE.a, "speaker": cycle("ann", "bob", "cy"), "speaker_id": ROW % 3})
    for label in ("speaker", "speaker_id"):
        data = load(table, label=label)
        assert (data.group_column, data.columns, len(data.classes)) == (None, ("a",), 3)


def test_ids_are_kept_as_the_file_spells_them(saved):
    data = load(saved(",id,a,label\n0,007,1,x\n1,12345678901234567890,2,y\n"))
    assert (data.id_column, data.train.ids.tolist()) == ("id", ["007", "12345678901234567890"])
    inputs = load_inputs(saved("a,ID\n5,010\n6,1e3\n", "new.csv"), data)
    assert (inputs.id_column, inputs.ids.tolist(), inputs.x.tolist()) == ("ID", ["010", "1e3"], [[5], [6]])
    assert load_inputs(saved("a\n5\n6\n", "lone.csv"), data).x.tolist() == [[5], [6]]


def test_nothing_is_left_out_of_an_explicit_pair():
    x = pd.DataFrame({"age": ROW + 18, "NO": SHUFFLED, "id": ROW, "class": ROW % 3, "patient": ROW // 2})
    data = load((x, BASE.label))
    assert (data.columns, data.form, data.group_column) == (tuple(x), "table", None)
    np.testing.assert_array_equal(load_inputs(x, data).x, x)
    assert load((x, BASE.label), group="patient").columns == tuple(x)[:-1]


@pytest.mark.parametrize(
    ("columns", "label"),
    [
        ({"category": cycle(*"abcde"), "label_id": ROW % 2}, "label_id"),
        ({"Survived": ROW % 2, "Sex": cycle(*"mff"), "Embarked": cycle(*"SCQSS")}, "Survived"),
        ({"species": cycle(*"abc"), "island": cycle(*"tb"), "sex": cycle(*"mffmf")}, "species"),
        ({"job": cycle(*"abc"), "y": cycle("no", "yes")}, "y"),
        ({"job": cycle(*"abc"), "bought": cycle("no", "yes")}, None),
        ({"category": cycle(*"abc"), "bought": cycle("no", "yes")}, None),
        ({"survived": ROW % 2, "class": cycle("First", "Second", "Third")}, None),
    ],
)
def test_the_label_of_a_mixed_table(columns, label):
    table = BASE[["a"]].assign(**columns)
    if label:
        assert load(table).label_column == label
    else:
        with pytest.raises(
            Undecided, match=rf"no clear label.* '{next(iter(columns))}' \(\d values\).* --label"
        ):
            load(table)


def test_words_first_and_whole_numbers_last_ask_for_the_label(saved):
    path = saved(bare(pd.DataFrame({"sex": cycle(*"MFI"), "a": BASE.a, "rings": ROW % 17})))
    with pytest.raises(Undecided, match=r"'0' \(3 values\), '2' \(17 values\)"):
        load(path)
    assert load(path, label="last").levels == {0: ("F", "I", "M")}


def test_a_table_of_words_alone_may_lack_a_header(saved):
    table = pd.DataFrame(
        {"a": cycle(*"xyz"), "b": cycle(*"ny"), "c": cycle(*"pqrst"), "kind": cycle(*"eeppp", "e", "p")}
    )
    assert (
        len(load(saved(bare(table)), label="last").train.x)
        == len(load(saved(table), label="last").train.x)
        == N
    )


def test_no_header_an_id_first_and_question_marks(saved):
    cells = RNG.integers(1, 11, (N, 9)).astype(object)
    cells[5, 5] = "?"
    ids = 1_000_025 + 911 * np.minimum(SHUFFLED, N - 5)
    table = pd.concat([pd.Series(ids), pd.DataFrame(cells), pd.Series(2 + 2 * (ROW % 2))], axis=1)
    data = load(saved(bare(table), "cancer.data"))
    assert (data.train.x.shape, data.classes) == ((N, 9), ("2", "4"))
    assert np.argwhere(np.isnan(data.train.x)).tolist() == [[5, 5]]
    for columns in (slice(None), slice(0, -1), slice(1, -1)):
        inputs = load_inputs(saved(bare(table.iloc[:7, columns]), "new.csv"), data)
        np.testing.assert_array_equal(inputs.x, data.train.x[:7])


def test_later_rows_without_a_header_skip_what_training_left_out(saved):
    table = pd.DataFrame({"label": BASE.label, "a": BASE.a, "b": ROW % 5, "c": cycle(*"uvw"), "d": ROW % 7})
    data = load(saved(bare(table)), label="first", drop=["2"])
    for names in (list(table), [*"abcd"], [*"acd"]):
        np.testing.assert_array_equal(load_inputs(saved(bare(table[names]), "new.csv"), data).x, data.train.x)


def test_census_files_with_spaces_question_marks_and_full_stops(saved):
    train = "39, State-gov, 77516, <=50K\n50, ?, 83311, >50K\n38, Private, 215646, <=50K\n\n"
    test = "|1x3 Cross validator\n25, Private, 226802, >50K.\n18, ?, 103497, <=50K.\n"
    paths = [
        saved(gzip.compress(text.encode()), name) for text, name in ((train, "a.csv.gz"), (test, "a.test.gz"))
    ]
    data = load(paths[0], test=paths[1], label="last")
    assert (data.classes, labels(data, "test")) == (("<=50K", ">50K"), [">50K", "<=50K"])
    assert values(data, data.test.x) == [[25, "Private", 226802], [18, "", 103497]]


def test_spellings_of_one_class_or_level(saved):
    words = ["plain"] * 10 + ["PLAIN", "plain.", "ｐｌａｉｎ"] + ["hid", "hId"] * 4 + ["a"] * 10 + ["A"]
    data = load(pd.DataFrame({"x": 1.5, "word": words[::-1], "label": words}))
    assert data.classes == data.levels[1] == ("A", "a", "hId", "hid", "plain")
    assert (
        "In the labels, 'PLAIN', 'plain.', 'ｐｌａｉｎ' counted as 'plain', 'plain', 'plain'." in data.notes
    )


def test_a_guessed_label_that_is_a_measurement(saved):
    rows = "".join(f"{row % 7},{3 * (row % 70)}\n" for row in ROW)
    path = saved(f"@relation cpu\n@attribute a numeric\n@attribute class numeric\n@data\n{rows}", "cpu.arff")
    with pytest.raises(KnnlabError, match=r"70 different numbers in 120 rows.* measurements.* --label"):
        load(path)
    assert len(load(path, label="class").classes) == 70


def test_rows_with_no_label_are_left_out_and_counted(saved):
    data = load(saved("id,a,label\n5,1,x\n6,2,\n7,3,?\n8,4,y\n"), group=[1, 1, 2, 3])
    assert (values(data), labels(data), data.train.ids.tolist()) == ([[1], [4]], ["x", "y"], ["5", "8"])
    assert data.train.groups.tolist() == [0, 1]
    assert "Left out 2 of 4 rows of table.csv, which have no label." in data.notes
    assert labels(load(([[1], [2], [3]], [7, np.nan, 8]))) == ["7", "8"]


def test_test_labels_that_are_all_hidden():
    x = np.arange(8).reshape(4, 2)
    data = load((x, [0, 1, 0, 1]), test=(x, [-1] * 4))
    assert (data.test, data.classes, "have no labels" in data.notes[0]) == (None, ("0", "1"), True)
    assert labels(load((x, [-1, 1, -1, 1]), test=(x, [-1] * 4)), "test") == ["-1"] * 4


def test_gaps_in_arrays():
    x = np.arange(6).reshape(3, 2)
    assert values(load((np.ma.masked_equal(x, 3), [0, 1, 0]))) == [[0, 1], [2, None], [4, 5]]
    for bad in (np.where(x == 3, np.nan, x), pd.DataFrame(np.where(x == 3, np.inf, x))):
        with pytest.raises(KnnlabError, match="at row 1, column"):
            load((bad, [0, 1, 0]))


def test_rows_to_classify_with_gaps_and_unknown_levels(saved):
    data = load(BASE.assign(colour=cycle("red", "blue", 7, "red", "red"), note=[f"n {n}" for n in ROW]))
    expected = [[None, "unknown"], [2, "7"], [3, "red"]]
    rows = [[None, "pink"], ["2", 7.0], [3, "Red"]]
    for source in (
        saved("extra,Colour,a\n1,pink,\n2,7,2\n3,Red,3\n"),
        pd.DataFrame(rows, columns=["a", "colour"]),
        rows,
    ):
        inputs = load_inputs(source, data)
        assert values(data, inputs.x) == expected
        assert inputs.notes == ("No training sample has 'pink' in column 'colour'.",)
    with pytest.raises(KnnlabError, match="'tall' at row 0"):
        load_inputs(saved("a,colour\ntall,red\n"), data)


def test_declared_categories(tmp_path):
    table = BASE.assign(
        b=pd.Categorical(cycle(10, 2, None, 2, 2)), c=pd.Categorical([f"w{n % 100}" for n in ROW])
    )
    assert load(table).levels[1] == ("", "10", "2")
    table.drop(columns="b").to_parquet(tmp_path / "a.parquet")
    assert len(load(tmp_path / "a.parquet").levels[1]) == 100


def test_feature_columns_of_a_frame_or_an_array():
    frame = pd.DataFrame(
        {"id": [1, 2, 3], "size": pd.array([1, None, 3], "Int64"), "colour": ["b", None, "a"]}
    )
    later = pd.DataFrame({"colour": ["a", "z"], "size": [np.nan, 2.5], "id": [9, 9]})
    for first, second in ((frame, later), (frame.to_numpy(), later[list(frame)].to_numpy())):
        fitted = feature_columns(first)
        np.testing.assert_array_equal(fitted.x, [[1, 1, 2], [2, np.nan, 0], [3, 3, 1]])
        assert (fitted.names, fitted.levels) == (
            tuple(frame) if first is frame else None,
            {2: ("", "a", "b")},
        )
        np.testing.assert_array_equal(feature_columns(second, like=fitted).x, [[9, np.nan, 1], [9, 2.5, -1]])


def test_a_csv_file_is_read_without_pandas_or_scikit_learn(saved):
    path = saved("id,a,b,c,label\n1,1.5,red,true,x\n2,,blue,,y\n")
    script = "import sys; from knnlab.datasets import load; load(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    assert not {"pandas", "sklearn", "scipy"} & set(modules.split())


def test_a_gap_neither_makes_a_header_nor_moves_a_column(saved):
    data = load(saved("-,1.5,2,rose\n3,2.5,4,tulip\n"))
    assert values(data) == [[None, 1.5, 2], [3, 2.5, 4]]
    for text in ("5,,6,rose\n", "5,,6\n"):
        assert values(data, load_inputs(saved(text, "new.csv"), data).x) == [[5, None, 6]]
