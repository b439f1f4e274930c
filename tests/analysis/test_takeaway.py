import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import knnlab
from knnlab import store


def stored(run):
    return knnlab.sql(f"from predictions where run_id = {run.run_id} and k = {run.k} order by sample_id")


@pytest.mark.parametrize("labels", [(2, 10, 33), ("2", "10", "other")])
def test_it_repeats_a_run_on_the_raw_columns(labels, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "id": np.arange(200),
            "size": np.where(rng.random(200) < 0.1, np.nan, rng.integers(0, 9, 200) * 100),
            "colour": rng.choice(["red", "blue", None], 200),
            "zone": rng.integers(1, 5, 200),
            "label": rng.choice(labels, 200, p=[0.6, 0.3, 0.1]),
        }
    )
    table.to_csv(tmp_path / "table.csv", index=False)
    run = knnlab.run(tmp_path / "table.csv", k=4, category="zone", balance=True, ties="lowest", name="mine")
    expected = stored(run)
    model, whole = knnlab.classifier("mine"), knnlab.classifier(run.run_id, all_rows=True)
    store.delete([run])
    model, asked = pickle.loads(pickle.dumps(model)), table.iloc[expected.sample_id, ::-1]
    assert model.classes_.tolist() == sorted(labels)
    assert_array_equal(model.predict(asked).astype(str), expected.predicted_label)
    assert_array_equal(model.classes_[model.predict_proba(asked).argmax(axis=1)], model.predict(asked))
    assert model.score(asked, asked.label) == pytest.approx(run.accuracy)
    assert (model.n_samples_fit_, whole.n_samples_fit_) == (run.train_size, 200)
    with pytest.raises(knnlab.KnnlabError, match="size"):
        model.predict(asked.drop(columns="size"))


@pytest.mark.parametrize("shape", [(5,), (6, 7), (1, 6, 7), (3, 6, 7)])
def test_it_takes_the_arrays_that_the_run_took(shape):
    x, y = np.random.default_rng(0).random((60, *shape)), np.arange(60) % 3
    run = knnlab.run((x, y), features="blur:1" if shape[1:] else "standardize", metric="minkowski:3")
    expected = stored(run)
    assert_array_equal(
        knnlab.classifier(run).predict(x[expected.sample_id]), expected.predicted_label.astype(int)
    )


def test_it_takes_whole_rows_of_a_file_with_no_header(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((60, 3)).round(3), columns=[1, 2, 3])
    table.insert(0, 0, rng.choice(["yes", "no"], 60))
    table.to_csv(tmp_path / "bare.csv", header=False, index=False)
    run = knnlab.run(tmp_path / "bare.csv")
    expected, model = stored(run), knnlab.classifier(run)
    rows = table.iloc[expected.sample_id]
    for asked in (rows, rows.to_numpy(), rows.iloc[:, 1:], rows.iloc[:, 1:].to_numpy()):
        assert_array_equal(model.predict(asked), expected.predicted_label)
