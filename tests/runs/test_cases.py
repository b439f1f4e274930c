"""Inputs that break other k-NN tools."""

import numpy as np
import pytest

import knnlab
from knnlab import KnnlabError


def predicted(train, labels, queries, **options):
    run = knnlab.run((train, labels), test=(queries, [labels[0]] * len(queries)), **options)
    return knnlab.sql(f"from predictions where run_id = {run.run_id} and k = {run.k} order by sample_id")


def test_bytes_do_not_wrap():
    assert predicted(np.uint8([[16], [1]]), ["A", "B"], np.uint8([[0]]), k=1).predicted_label[0] == "B"


def test_float32_does_not_cancel():
    distances, indices = knnlab.nearest(np.float32([[10001], [10000]]), np.float32([[10000]]), 2)
    assert (indices.tolist(), distances.tolist()) == ([[1, 0]], [[0, 1]])


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_equal_distances_give_the_lowest_index(threads, monkeypatch):
    monkeypatch.setenv("KNNLAB_THREADS", str(threads))
    for m in (1, 300):
        indices = knnlab.nearest(np.eye(50)[np.arange(40_000) % 50], np.zeros((m, 50)), 5)[1]
        assert (indices == np.arange(5)).all()


def test_renaming_classes_does_not_change_a_draw():
    train, query = [[1.0], [2.0]], [[0.0]]
    for near, far in (("a", "b"), ("b", "a")):
        row = predicted(train, [near, far], query, k=2).iloc[0]
        assert (row.predicted_label, row.tied, row.confidence) == (near, True, 0.5)
    assert predicted(train, ["10", "9"], query, k=2, ties="lowest").predicted_label[0] == "9"


def test_k_above_the_training_size():
    x, y = np.arange(12.0).reshape(6, 2), [0, 1] * 3
    with pytest.raises(KnnlabError, match=r"7.*only 6"):
        knnlab.nearest(x, x, 7)
    with pytest.raises(KnnlabError, match=r"5.*only 4.*fold"):
        knnlab.run((x, y), cv=3, k=5)
    assert knnlab.run((x, y), cv=3).max_k == 4


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_values_that_are_not_finite(bad):
    x = np.ones((9, 4), np.float32)
    x[7, 2] = bad
    for call in (lambda: knnlab.nearest(x, x[:1], 1), lambda: knnlab.run((x, range(9)))):
        with pytest.raises(KnnlabError, match="row 7, column 2"):
            call()


def test_a_zero_vector():
    x = np.array([[0.0, 0], [3, 4]])
    assert knnlab.nearest(x, x, 2, "cosine")[0].tolist() == [[1, 1], [0, 1]]
    predicted(x, ["a", "b"], x[:1], features="normalize", k=1)
    assert knnlab.sql("from neighbors order by rank").distance.tolist() == pytest.approx([0, 1])


def test_a_neighbour_at_distance_zero_decides():
    row = predicted([[1e-9], [1e-9], [0.0]], ["a", "a", "b"], [[0.0]], weights="distance").iloc[0]
    assert (row.predicted_label, row.confidence) == ("b", 1)


@pytest.mark.parametrize("step", ["deskew", "derotate", "recenter"])
def test_blank_and_one_line_images(step):
    x = np.zeros((3, 8, 8))
    x[1, 3], x[2, :, 5] = 1, 1
    predicted(x, list("abc"), x, features=step)
    assert np.isfinite(knnlab.sql("from neighbors").distance).all()


def test_ink_falls_off_the_edge():
    for edge, opposite in ((np.s_[0, 2, 4], np.s_[0, 3, 0]), (np.s_[0, 2, 4], np.s_[0, 2, 0])):
        train, query = np.zeros((2, 1, 5, 5), np.uint8)
        train[edge], query[opposite] = 9, 9
        assert knnlab.nearest(train, query, 1, "sliding")[0] == 9


def test_no_shift_wins_a_draw():
    predicted(np.zeros((1, 4, 4)), ["a"], np.ones((1, 4, 4)), metric="sliding", k=1)
    assert knnlab.sql("select shift_down, shift_right from neighbors").values.tolist() == [[0, 0]]


@pytest.mark.parametrize("cv", [4, "loo"])
def test_sliding_keeps_to_other_folds(cv):
    x = np.random.default_rng(0).integers(256, size=(40, 6, 6))
    knnlab.run((x, np.arange(40) % 2), metric="sliding", cv=cv)
    pairs = knnlab.sql(
        "select own.fold = other.fold same from neighbors n join predictions own on own.sample_id = n.sample_id "
        "join predictions other on other.sample_id = n.neighbor_id where own.k = 1 and other.k = 1"
    )
    assert (len(pairs), pairs.same.sum()) == (400, 0)


def test_a_twin_is_a_neighbour_but_the_sample_is_not():
    knnlab.run(([[5], [5], [0], [0]], list("aabb")), cv="loo", k=1)
    first = knnlab.sql("from neighbors where rank = 1 order by sample_id")
    assert (first.neighbor_id.tolist(), first.distance.sum()) == ([1, 0, 3, 2], 0)


def test_test_samples_that_occur_in_training(capsys):
    x = np.random.default_rng(0).integers(256, size=(30, 100)).astype(np.uint8)
    run = knnlab.run((x[:20], [0, 1] * 10), test=(x[17:].astype(float), [0] * 13))
    assert "3 of the 13 test samples also occur" in run.notes
    assert "3 of the 13" in capsys.readouterr().err


def test_ranges_that_differ():
    x, y = np.random.default_rng(0).integers(256, size=(30, 9)), [0, 1] * 15
    assert "ranges differ" in knnlab.run((x, y), test=(x / 255, y)).notes
    assert "ranges differ" not in knnlab.run((x, y), test=(255 - x, y)).notes


@pytest.mark.parametrize("options", [{"metric": "sliding"}, {"metric": "idm"}, {"features": "deskew"}])
def test_image_work_on_vectors(options):
    with pytest.raises(KnnlabError, match="`image_shape`"):
        knnlab.run((np.ones((20, 9)), [0, 1] * 10), **options)


def test_a_run_against_itself():
    run = knnlab.run("digits")
    test = knnlab.compare(run, run)
    assert (test.mcnemar_p, test.difference, test.significant) == (1, 0, False)


def test_accuracy_of_0_or_1():
    x = [[0], [1], [2]]
    perfect, hopeless = (knnlab.run((x, list("abc")), test=(x, list(y)), k=1) for y in ("abc", "bca"))
    assert 0 == hopeless.ci_low < hopeless.ci_high < 1
    assert 0 < perfect.ci_low < perfect.ci_high == 1


def test_a_label_that_training_lacks():
    run = knnlab.run(([[0], [9]], ["a", "b"]), test=([[1], [8]], ["a", "new"]), k=1)
    assert run.correct == 1
    assert knnlab.sql("from confusion where k = 1 and true_label = 'new'").predicted_label.tolist() == ["b"]


def test_cosine_of_tiny_vectors():
    x = np.random.default_rng(0).random((50, 4))
    np.testing.assert_allclose(*(knnlab.nearest(a[1:], a[:1], 3, "cosine") for a in (x, x * 1e-90)))


def test_channels_first_are_moved_everywhere():
    x, y = np.random.default_rng(0).random((12, 3, 8, 8)), [0, 1, 2] * 4
    expected = knnlab.nearest(np.moveaxis(x, 1, 3), np.moveaxis(x[:4] / 2, 1, 3), 3, "sliding")
    np.testing.assert_allclose(knnlab.nearest(x, x[:4] / 2, 3, "sliding"), expected)
    np.testing.assert_allclose(
        knnlab.KNNClassifier(metric="sliding").fit(x, y).kneighbors(x[:4] / 2), expected
    )
