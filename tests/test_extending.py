"""A new metric is one function and one row."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from streamlit.testing.v1 import AppTest

import knnlab
from knnlab.core import paths
from knnlab.core.spec import Option
from knnlab.model.metrics import METRICS, Metric
from knnlab.model.metrics.searchers import Shortlisted
from tests import oracle
from tests.commands import fail, records, succeed


def lorentzian(u, v, scale):
    return np.log1p(scale * np.abs(u - v)).sum()


@pytest.fixture
def data(monkeypatch, tmp_path):
    monkeypatch.setitem(
        METRICS, "lorentzian", Metric(lorentzian, "Logarithms of gaps", Option("scale", 1, 0, 9))
    )
    x, y = np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) % 2
    pd.DataFrame(x, columns=list("abc")).assign(label=y).to_csv(tmp_path / "rows.csv", index=False)
    return x, y, cdist(x, x, lorentzian, scale=2)


def test_from_the_command_line_and_a_page(data, tmp_path):
    assert "lorentzian[:SCALE]" in succeed("run", "--help")
    [run] = records("run", tmp_path / "rows.csv", "--metric", "lorentzian:2", "--cv", "loo")
    assert (run["metric"], run["exact"]) == ("lorentzian:2", True)
    near = knnlab.sql("from neighbors order by sample_id, rank")
    found = [near[column].to_numpy().reshape(60, 10) for column in ("distance", "neighbor_id")]
    oracle.assert_nearest(found, data[2] + np.diag(np.full(60, np.inf)))

    sample, form = (
        AppTest.from_file(paths.BUNDLE / "pages" / name, default_timeout=180).run()
        for name in ("sample.py", "new_run.py")
    )
    assert not (sample.exception or sample.error or form.exception)
    assert "The neighbours that voted" in [heading.value for heading in sample.subheader]
    assert any("lorentzian" in table.value.to_string() for table in form.table)


def test_from_the_estimator(data):
    x, y, matrix = data
    model = knnlab.KNNClassifier(metric="lorentzian:2").fit(x[:40], y[:40])
    oracle.assert_nearest(model.kneighbors(x[40:]), matrix[40:, :40])
    np.testing.assert_array_equal(
        model.predict(x[40:]), y[np.argsort(matrix[40:, :40])[:, :3]].sum(axis=1) > 1
    )


def test_a_function_needs_no_row_but_cannot_be_stored(data, tmp_path):
    x, y, matrix = data

    def doubled(u, v):
        return lorentzian(u, v, 2)

    oracle.assert_nearest(knnlab.nearest(x, x[:9], 5, doubled), matrix[:9])
    run = knnlab.run((x, y), metric=doubled)
    assert (run.metric, run.command) == ("doubled()", "knnlab.run(data, metric=doubled)")
    assert "cannot be repeated from the store" in run.notes
    assert "cannot be repeated from the store" in fail("predict", 1, tmp_path / "rows.csv")
    with pytest.raises(knnlab.KnnlabError, match="NaN"):
        knnlab.nearest(x, x, 1, lambda u, v: np.nan)


def test_a_reranker_is_a_class_and_a_row(data, monkeypatch):
    x, _, matrix = data

    class Reranked:
        shortlist = 60

        def __init__(self, train):
            self.train, self.vectors, self.embed = train, train, np.asarray

        def distances(self, queries, candidates):
            return np.log1p(2 * np.abs(queries[:, None] - self.train[candidates])).sum(axis=2)

    monkeypatch.setitem(METRICS, "reranked", Metric(Reranked, "A toy", search=Shortlisted, exact=False))
    oracle.assert_nearest(knnlab.nearest(x, x[:9], 5, "reranked"), matrix[:9])
