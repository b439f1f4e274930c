"""Sweeps, comparisons and studies."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

import knnlab
from knnlab import KnnlabError, datasets, store
from knnlab.analysis import comparison
from knnlab.model import features
from knnlab.model.metrics import METRICS
from knnlab.model.pipeline import Pipeline
from knnlab.model.weights import WEIGHTS
from knnlab.runs import studies
from knnlab.runs.settings import Source
from tests import oracle


@pytest.fixture(scope="module")
def images():
    """Digits sorted by label, with no test split."""
    train = datasets.load("digits").train
    order = np.argsort(train.y[:300], kind="stable")
    return train.x[order], train.y[order]


def test_ids_count_in_the_source(images):
    x, y = images
    run = knnlab.run(images, train_size=100, features="blur:0")
    assert "held out" in run.notes
    near = knnlab.sql("from neighbors where rank = 1 order by sample_id")
    train = knnlab.sql("from training order by sample_id").sample_id.to_numpy()
    assert (len(train), run.n, set(train) & set(near.sample_id)) == (100, 60, set())
    np.testing.assert_array_equal(
        near.neighbor_id, train[oracle.distances(x[train], x[near.sample_id]).argmin(1)]
    )
    np.testing.assert_array_equal(near.neighbor_label.astype(int), y[near.neighbor_id])


@pytest.mark.parametrize(("step", "fitted"), [("standardize", StandardScaler), ("pca:5", lambda: PCA(5))])
def test_fitted_steps_never_see_the_fold(step, fitted):
    x = np.random.default_rng(0).lognormal(size=(60, 8))
    knnlab.run((x, np.arange(60) % 3), features=step, cv=4)
    fold = knnlab.sql("from predictions where k = 1 order by sample_id").fold.to_numpy()
    found = knnlab.sql("from neighbors where rank = 1 order by sample_id").distance.to_numpy()
    for held in (fold == number for number in range(4)):
        transform = fitted().fit(x[~held]).transform
        expected = oracle.distances(transform(x[~held]), transform(x[held])).min(axis=1)
        np.testing.assert_allclose(found[held], expected, rtol=1e-5)


def test_k_auto_chooses_on_training_samples_alone(images):
    run = knnlab.run(images, k="auto")
    tuned, _ = store.runs()
    curve = knnlab.sql("from accuracy where run_id = 1 order by k").correct
    assert (tuned.evaluation, tuned.n, run.k) == ("cv:10", 240, curve.argmax() + 1)
    assert knnlab.sql(
        "select sample_id from predictions group by all having count(distinct run_id) > 1"
    ).empty
    with pytest.raises(KnnlabError, match="same folds"):
        knnlab.run(images, k="auto", cv=5)


def test_a_sweep_shares_features_and_names_what_differs(images, monkeypatch):
    applied, fit = [], features.fit
    monkeypatch.setattr(features, "fit", lambda steps, x: applied.extend(map(str, steps)) or fit(steps, x))
    runs = knnlab.run(
        images, features=["deskew", "deskew,blur:1"], metric=["euclidean"], train_size=[50, 200]
    )
    assert applied == ["deskew"] * 3 + ["blur:1"] * 3  # for two training sets, and the test samples
    assert [run.name for run in runs][:3] == ["deskew/train=50", "deskew/train=200", "deskew,blur:1/train=50"]
    assert knnlab.compare(runs[2], knnlab.run(images, features="deskew,blur:1", train_size=50)).only_a == 0
    rows, note = comparison.ranking(runs)
    assert [row["against the best"] for row in rows][::3] == ["joint best", "worse"]
    assert "optimistic" in note


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": ["euclidean", "manhatan"]}, "Did you mean manhattan.*chebyshev"),
        ({"features": ["none", "blurr:1"]}, "deskew"),
        ({"features": ["none", "blur"]}, "blur:SIGMA"),
        ({"features": ["none", "pca:3"], "metric": "sliding"}, "pca:3 gives vectors"),
        ({"train_size": [10, 10_000]}, "10,000.*only 240"),
        ({"train_size": range(1, 2000)}, "limit of 1,000"),
        ({"k": 1001}, "limit of 1,000"),
        ({"k": 2.5}, "whole number"),
        ({"features": ["none", "pca:40"], "train_size": 30}, "pca:40 needs"),
        ({"max_k": 50, "train_size": 20}, "`max_k` is 50"),
        ({"cv": 1}, "`cv`"),
        ({"name": "12"}, "not all digits"),
        ({"metrik": "cosine"}, "Unknown setting"),
    ],
)
def test_mistakes_are_refused_before_any_run(images, options, message):
    with pytest.raises(KnnlabError, match=message):
        knnlab.run(images, **options)
    assert store.runs() == []


WORDS = [
    *features.STEPS,
    *METRICS,
    *WEIGHTS,
    "power",
    "zoom",
    "order",
    "warp",
    "nan",
    "inf",
    "1e400",
    "²",
    " ",
]
TEXTS = st.lists(st.sampled_from([*WORDS, *":::==,,0123.-"]) | st.text(max_size=2), max_size=7).map("".join)


@given(st.sampled_from(["steps", "metric", "weights"]), st.sampled_from(WORDS), TEXTS)
def test_any_text_parses_or_is_refused(part, start, rest):
    try:
        pipeline = Pipeline.parse(**{part: start + rest})
    except KnnlabError as error:
        assert "\n" not in str(error)
    else:
        assert Pipeline.parse(*pipeline.texts()) == pipeline


def test_comparing_several_runs():
    base, *others = knnlab.run("digits", features=["none", "blur:2", "demean"])
    worse, alike = knnlab.compare(base, *others, k=1)
    right = knnlab.sql("from predictions where k = 1").pivot(
        index="sample_id", columns="run_id", values="correct"
    )
    assert (worse.only_a, worse.only_b) == ((right[1] & ~right[2]).sum(), (~right[1] & right[2]).sum())
    assert worse.holm_p == pytest.approx(2 * worse.mcnemar_p)
    assert "worse than none" in worse.verdict
    assert alike.verdict.startswith("No difference shown")
    with pytest.raises(KnnlabError, match=r"max.k"):
        knnlab.compare(base, others[0], k=11)
    with pytest.raises(KnnlabError, match="different samples") as refusal:
        knnlab.compare(base, knnlab.run("digits", test_size=100), same_samples=True)
    assert "same" not in str(refusal.value)


def test_the_embedding_probe():
    rng, y = np.random.default_rng(0), np.arange(6000) % 1000
    sharp, blunt = (rng.normal(size=(1000, d))[y] + rng.normal(size=(6000, d)) for d in (48, 16))
    probe = {"metric": "cosine", "weights": "softmax:0.07", "k": 20, "max_k": 200}
    a, b = (knnlab.run((x[:5000], y[:5000]), test=(x[5000:], y[5000:]), **probe) for x in (sharp, blunt))
    matrix = oracle.distances(sharp[:5000], sharp[5000:], "cosine")
    near = np.argsort(matrix)[:, :20]
    winners = [oracle.vote(y[row], np.exp(-d[row] / 0.07), "nearest")[0] for row, d in zip(near, matrix)]
    assert a.correct == (winners == y[5000:]).sum()
    with pytest.raises(KnnlabError, match=r"same.samples"):
        knnlab.compare(a, b)
    assert knnlab.compare(a, b, same_samples=True).finding == "worse"


@pytest.mark.parametrize(
    "name",
    ["sliding-window", *(pytest.param(name, marks=pytest.mark.slow) for name in ("preprocessing", "record"))],
)
def test_a_study_runs_on_sorted_data_and_reuses_its_runs(name, images):
    result = studies.run(name, Source(images))
    stored = store.runs()
    assert {(run.study, run.split) for run in stored} == {(name, "stratified")}
    assert all(section.text or section.rows for section in studies.summary(result))
    store.rename(1, "renamed")
    assert studies.run(name, Source(images)).runs.keys() == result.runs.keys()
    assert len(store.runs()) == len(stored)
    assert studies.stored(name, stored[0].data_id).runs.keys() == result.runs.keys()
    store.delete([2])
    assert studies.stored(name, stored[0].data_id) is None


@pytest.mark.parametrize("metric", ["tangent", "idm"])
def test_reranking_in_colour_and_in_folds(metric, images):
    x, y = images
    run = knnlab.run((np.stack([x, x, 16 - x], axis=-1), y), metric=metric, cv="loo")
    assert run.exact is False
    assert run.accuracy > 0.9
    assert knnlab.sql("from neighbors where neighbor_id = sample_id").empty


def test_a_study_is_found_where_a_file_had_the_same_samples():
    digits = datasets.load("digits")
    copy = knnlab.run((digits.train.x, digits.train.y), test=(digits.test.x, digits.test.y))
    assert studies.run("sliding-window", Source("digits")) and studies.stored("sliding-window", copy.data_id)
