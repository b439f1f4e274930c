"""The vote for every k, against a plain count over the whole distance matrix."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knnlab.model import poll
from knnlab.model.features import Training
from knnlab.model.fitting import Model, cross_validate
from knnlab.model.pipeline import Pipeline
from tests import oracle

FORMULAS = {
    "uniform": lambda d, edge: np.ones_like(d),
    "distance:2": lambda d, edge: 1.0 * (d == 0) if d.min() == 0 else d**-2,
    "softmax:3": lambda d, edge: np.exp(-d / 3),
    "triangular": lambda d, edge: edge - d if d.min() < edge < np.inf else np.ones_like(d),
}


def plain_vote(distances, y, k, pipeline, sizes):
    """Each class's share, the winner, and how many more samples took part."""
    order = np.argsort(distances, kind="stable")
    d, y = np.append(distances[order], np.inf), y[order]
    part = 1.0 * (np.arange(len(y)) < k)
    if pipeline.equidistant == "share":
        level = d[:-1] == d[k - 1]
        part[level] = part[level].mean()
    voters = np.count_nonzero(part)
    weights = part[:voters] * FORMULAS[str(pipeline.weights)](d[:voters], d[voters])
    totals = np.bincount(y[:voters], weights, len(sizes)) / (np.maximum(sizes, 1) if pipeline.balance else 1)
    leaders = np.flatnonzero(totals > totals.max() * (1 - 1e-9))
    nearness = d if pipeline.equidistant == "share" else np.arange(len(y))
    if pipeline.ties == "nearest":
        leaders = sorted(leaders, key=lambda label: nearness[np.argmax(y == label)])
    return totals / totals.sum(), leaders, voters - k


@settings(max_examples=120)
@given(
    seed=st.integers(0, 2**32 - 1),
    n=st.sampled_from([12, 40, 300]),
    values=st.sampled_from([(1, 1), (2, 2), (2, 6), (5, 3), (1000, 2)]),
    folds=st.sampled_from([None, 3, "loo"]),
    weights=st.sampled_from(list(FORMULAS)),
    ties=st.sampled_from(["nearest", "lowest"]),
    equidistant=st.sampled_from(["share", "share", "first"]),
    balance=st.booleans(),
)
def test_every_k_equals_a_plain_count(seed, n, values, folds, weights, ties, equidistant, balance):
    rng, k = np.random.default_rng(seed), 7
    x, y = rng.integers(values[0], size=(n, values[1])) * 1.0, rng.choice(3, n, p=[0.6, 0.3, 0.1])
    pipeline = Pipeline.parse(None, "manhattan", weights, ties, equidistant, balance)
    if folds:
        fold = np.arange(n, dtype=np.int32) % (n if folds == "loo" else folds)
        queries, found = x, cross_validate(pipeline, Training(x, y), fold, k)
    else:
        queries = rng.integers(values[0] + 1, size=(12, values[1])) * 1.0
        found = Model(pipeline, Training(x, y)).poll(queries, k)
    true = rng.integers(y.max() + 1, size=len(queries))
    votes, matrix = pipeline.vote(found, true, shares=True), oracle.distances(x, queries[:12], "manhattan")
    for i, rank in np.ndindex(12, k):
        others = fold != fold[i] if folds else np.ones(n, bool)
        shares, leaders, more = plain_vote(matrix[i, others], y[others], rank + 1, pipeline, np.bincount(y))
        if equidistant == "share" or (weights == "uniform" and not balance):  # else rounding decides a draw
            assert (votes.winner[rank, i], votes.tied[rank, i]) == (leaders[0], len(leaders) > 1)
        assert votes.winner[rank, i] in leaders
        assert votes.more_tied[rank, i] == more
        assert votes.confidence[rank, i] == pytest.approx(shares.max())
        assert votes.brier[rank, i] == pytest.approx(
            ((shares - (np.arange(len(shares)) == true[i])) ** 2).sum()
        )
        if rank == k - 1:
            np.testing.assert_allclose(votes.shares[i], shares, atol=1e-12)


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
@pytest.mark.parametrize("weights", FORMULAS)
def test_the_order_of_the_training_rows_changes_no_vote(weights, dtype):
    rng = np.random.default_rng(0)
    x, y = (rng.integers(4, size=(500, 3)) * [1, 3, 7]).astype(dtype), rng.integers(3, size=500)
    pipeline = Pipeline.parse("standardize", weights=weights, equidistant="share")
    first, *others = (
        pipeline.vote(Model(pipeline, Training(x[order], y[order])).poll(x[:100], 15))
        for order in (np.arange(500), np.argsort(y), rng.permutation(500))
    )
    for votes in others:
        np.testing.assert_array_equal(votes.winner, first.winner)
        np.testing.assert_array_equal(votes.more_tied, first.more_tied)


def test_rounding_in_a_step_parts_no_equal_distances():
    x, y = np.uint8([[1], [3], [200], [77]]), np.array([0, 1, 0, 0])
    pipeline = Pipeline.parse("standardize", equidistant="share")
    votes = pipeline.vote(Model(pipeline, Training(x, y)).poll(np.uint8([[2]]), 1))
    assert (votes.confidence.item(), votes.more_tied.item()) == (0.5, 1)


def test_folds_that_are_fitted_again_share_too():
    rng = np.random.default_rng(1)
    x, y, fold = (
        rng.integers(2, size=(90, 1)) * 1.0,
        rng.integers(2, size=90),
        np.arange(90, dtype=np.int32) % 4,
    )
    once, each = (
        (pipeline := Pipeline.parse(steps, equidistant="share")).vote(
            cross_validate(pipeline, Training(x, y), fold, 5)
        )
        for steps in ("none", "standardize")
    )
    assert pipeline.learns
    np.testing.assert_array_equal(once.more_tied, each.more_tied)
    np.testing.assert_allclose(once.confidence, each.confidence)


def test_identical_rows_are_searched_as_one():
    x, y = np.arange(4000.0)[:, None] % 4, np.arange(4000) % 3
    model = Model(Pipeline.parse(equidistant="share"), Training(x, y))
    assert len(poll.TieCounter(model.searcher, y, model._searcher).searcher.x) == 4
    assert model.pipeline.vote(model.poll(x[:1], 3)).more_tied[-1] == 997
