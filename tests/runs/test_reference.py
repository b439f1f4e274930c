"""Known results on MNIST and digits."""

import numpy as np
import pytest

import knnlab
from knnlab.runs import studies
from knnlab.runs.settings import Source
from knnlab.runs.studies import preprocessing


def correct(run):
    return knnlab.sql(f"select correct from accuracy where run_id = {run.run_id} order by k").correct.tolist()


def numbers(text):
    return [int(word) for word in text.split()]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"ties": "lowest"}, "9691 9627 9705 9682 9688 9677 9694 9670 9659 9665"),
        ({"metric": "sliding", "ties": "lowest"}, "9744 9710 9755 9750 9754 9754 9746 9755 9743 9742"),
        ({"metric": "manhattan"}, "9631 9631 9640 9656 9629 9644 9618 9622 9605 9615"),
        ({"cv": "loo"}, "58423 58423 58494 58545 58441 58467 58350 58367 58267 58279"),
    ],
)
def test_mnist(mnist, options, expected):
    assert correct(knnlab.run("mnist", **options)) == numbers(expected)


def test_digits():
    plain, sliding = knnlab.run("digits", metric=["euclidean", "sliding"])
    assert correct(plain) == numbers("576 576 578 576 575 573 576 574 574 574")
    assert correct(sliding) == numbers("578 578 582 583 582 582 584 583 581 582")


def test_the_sliding_window_study(mnist):
    result = studies.run("sliding-window", Source("mnist"))
    folds, baseline, sliding = result.runs.values()
    assert correct(baseline) == numbers("9691 9691 9717 9716 9693 9709 9699 9700 9669 9683")
    assert correct(sliding) == numbers("9744 9744 9771 9767 9768 9777 9764 9769 9758 9754")
    assert correct(folds) == numbers("58230 58230 58336 58374 58276 58312 58201 58212 58105 58120")
    assert (folds.k, baseline.k, sliding.k) == (4, 3, 3)
    first_fold = knnlab.sql(
        "select count_if(correct) n from predictions where fold = 0 group by k order by k"
    )
    assert first_fold.n.tolist() == numbers("5852 5852 5854 5865 5847 5853 5829 5837 5823 5822")

    near = knnlab.sql("from neighbors where run_id > 1 and sample_id = 0 and rank <= 3 order by run_id, rank")
    assert near.neighbor_id.tolist() == [53843, 38620, 16186, 53843, 38620, 48955]
    assert (near.distance**2).round().tolist() == [457766, 630415, 744211, 457766, 630415, 631424]
    assert (near.shift_down[5], near.shift_right[5]) == (-1, 1)
    assert near.shift_down[:3].isna().all()
    assert len(knnlab.sql("from predictions where run_id = 2 and k = 3 and tied")) == 51

    cells = knnlab.sql("from confusion where run_id = 2 and k = 3")
    matrix = cells.pivot(index="true_label", columns="predicted_label", values="n").fillna(0)
    expected = """
        974 1 1 0 0 1 2 1 0 0      0 1133 2 0 0 0 0 0 0 0    9 7 997 2 0 0 1 14 2 0    0 1 4 975 1 13 1 7 4 4
        0 5 0 0 948 0 5 4 1 19     4 1 0 12 2 860 5 1 3 4    4 3 0 0 4 3 944 0 0 0     0 18 4 0 2 0 0 994 0 10
        7 0 3 13 5 11 3 4 923 5    3 4 2 7 9 4 1 8 2 969"""
    np.testing.assert_array_equal(matrix.to_numpy().ravel(), numbers(expected))

    test = knnlab.compare("baseline", "sliding")
    assert (test.only_a, test.only_b, test.n) == (78, 132, 10_000)
    assert (test.mcnemar_p, test.z, test.z_p) == pytest.approx((0.000237166, 2.41799, 0.00780336), rel=3e-6)
    assert (test.ci_low, test.ci_high) == pytest.approx((0.002584, 0.008307), abs=5e-7)
    beside = studies.summary(result)[-1].rows
    assert [(row["published"][:6], row["measured"][:6]) for row in beside[:2]] == [
        ("97.17%", "97.17%"),
        ("97.73%", "97.71%"),
    ]


def test_the_preprocessing_study(mnist):
    result = studies.run("preprocessing", Source("mnist"))
    expected = {
        "Raw pixels": "172 1310 0",
        "Blur": "1310 1234 1140 1506 2256",
        "Laplacian": "2560 2013 1123 1235 1710",
        "Gradient": "1817 1349 1078 1088 1241 1496 2160",
        "Normalised gradient": "1517 1187 921 1276 1734",
        "Gradient with the cosine distance": "1517 1187 921 1276 1734",
        "Minkowski distances": "159 147 143 152 163",
        "Moments": "1312 1089 1310 155 746 761",
    }
    for title, rows in preprocessing.TABLES.items():
        errors = [result.runs[row.name].n - result.runs[row.name].correct for row in rows]
        assert errors == pytest.approx(numbers(expected[title]), abs=2), title
