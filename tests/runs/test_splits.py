"""Hold-outs, subsets and folds, with and without groups."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold, LeaveOneGroupOut, StratifiedGroupKFold

from knnlab import KnnlabError
from knnlab.runs.splits import Pool


def test_stratified_draws_keep_every_class_and_ignore_its_name():
    y = np.repeat(np.arange(5), [200, 100, 50, 2, 1])
    train, test = Pool(y).hold_out(None)
    assert np.bincount(y[test], minlength=5) == pytest.approx([40, 20, 10, 1, 0], abs=1)
    assert (set(y[train]), set(y[test]), len(train) + len(test)) == (set(range(5)), set(range(4)), len(y))
    small, large = (Pool(y).subset(size, "") for size in (5, 100))
    assert sorted(y[small]) == list(range(5))
    assert set(small) < set(large)
    folds = Pool(y).folds(10)
    assert np.bincount(folds[y == 2]).tolist() == [5] * 10
    np.testing.assert_array_equal(folds, Pool(4 - y).folds(10))
    np.testing.assert_array_equal(test, Pool(4 - y).hold_out(None)[1])
    assert set(test) != set(Pool(y, seed=1).hold_out(None)[1])


def test_ordered_draws():
    pool = Pool(np.zeros(23, int), "ordered")
    assert pool.hold_out(3)[1].tolist() == [20, 21, 22]
    assert pool.subset(3, "").tolist() == [0, 1, 2]
    for number, (_, rows) in enumerate(KFold(5).split(pool.y)):
        np.testing.assert_array_equal(np.flatnonzero(pool.folds(5) == number), rows)


def grouped(seed, count, mixed):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(count), rng.geometric(0.25, count)))
    y = rng.choice(3, len(groups) if mixed else count, p=[0.6, 0.3, 0.1])
    return Pool(y if mixed else y[groups], seed=seed, groups=groups)


@given(
    st.integers(0, 999),
    st.sampled_from([8, 30, 200]),
    st.booleans(),
    st.sampled_from(["stratified", "ordered"]),
)
def test_no_draw_parts_a_group(seed, count, mixed, split):
    pool = replace(grouped(seed, count, mixed), split=split)
    n, largest, (train, test) = len(pool.y), np.bincount(pool.groups).max(), pool.hold_out(None)
    half, folds = pool.subset(0.5, ""), pool.folds(5)
    for side in (np.isin(np.arange(n), test), np.isin(np.arange(n), half), folds):
        assert len(set(zip(pool.groups, side))) == count
    assert (set(folds), len(train) + len(test)) == (set(range(5)), n)
    assert len(test) > 0
    if count > 8:
        assert abs(len(test) - n / 5) <= 2 * largest
        assert abs(len(half) - n / 2) <= 2 * largest
    if split == "stratified":
        assert set(pool.y[train]) == set(pool.y)
        np.testing.assert_array_equal(folds, replace(pool, y=2 - pool.y).folds(5))


@pytest.mark.filterwarnings("ignore:The least populated")
@pytest.mark.parametrize("mixed", [False, True])
def test_folds_are_as_stratified_as_scikit_learns(mixed):
    def unevenness(y, fold):
        return np.mean(
            [(np.bincount(fold[y == label], minlength=5) / (y == label).sum()).std() for label in set(y)]
        )

    ours, theirs = [], []
    for pool in (grouped(seed, 60, mixed) for seed in range(10)):
        fold = np.empty(len(pool.y), int)
        for number, (_, rows) in enumerate(StratifiedGroupKFold(5).split(pool.y, pool.y, pool.groups)):
            fold[rows] = number
        ours.append(unevenness(pool.y, pool.folds(5)))
        theirs.append(unevenness(pool.y, fold))
    assert np.mean(ours) <= 1.1 * np.mean(theirs)


def test_leaving_one_out_leaves_a_group_out():
    pool = grouped(0, 12, mixed=True)
    ours = {tuple(np.flatnonzero(pool.folds("loo") == number)) for number in range(12)}
    assert ours == {tuple(rows) for _, rows in LeaveOneGroupOut().split(pool.y, groups=pool.groups)}


def test_lone_rows_make_a_size_exact_and_any_group_can_be_held_out():
    groups = np.r_[np.arange(100), np.arange(30), np.zeros(5, int)]
    held = [Pool(groups % 2, seed=seed, groups=groups).hold_out(27)[1] for seed in range(100)]
    assert {len(rows) for rows in held} == {27}
    assert set(groups[np.concatenate(held)]) == set(range(100))


def test_a_giant_group_is_not_held_out():
    groups = np.r_[np.arange(500), np.arange(60), np.zeros(130, int)]
    assert not any(
        0 in groups[Pool(groups % 2, seed=seed, groups=groups).hold_out(None)[1]] for seed in range(30)
    )


def test_too_few_groups():
    y = np.repeat([0, 1, 2], 10)
    with pytest.raises(KnnlabError, match=r"No group can be held out.*--group none"):
        Pool(y, groups=y).hold_out(None)
    with pytest.raises(KnnlabError, match="5 folds of 3 groups"):
        Pool(y, groups=y).folds(5)
