"""`predict` and `import`: new rows in, and other models' answers in."""

import io

import numpy as np
import pandas as pd
import pytest

import knnlab
from knnlab import KnnlabError
from knnlab.runs.imports import import_predictions
from tests.commands import outcome, succeed


@pytest.fixture
def birds(tmp_path, monkeypatch):
    """A mixed table with ids, gaps and rare levels, also as birds.csv in the working folder."""
    monkeypatch.chdir(tmp_path)
    rng, kind = np.random.default_rng(0), np.arange(200) % 3
    frame = pd.DataFrame({"BirdId": [f"B{n:03}" for n in rng.permutation(200)]})
    frame["flipper"] = (190 + 12 * kind + 6 * rng.normal(size=200)).round(1)
    frame["mass"] = np.where(
        rng.random(200) < 0.1, np.nan, 3500 + 500 * kind + 400 * rng.normal(size=200)
    ).round()
    frame["island"] = rng.choice(["Dream", "Biscoe", None], 200)
    frame.loc[::7, "island"] = [f"rock {n}" for n in range(29)]
    frame["species"] = np.array(["Adelie", "Chinstrap", "Gentoo"])[kind]
    frame.to_csv("birds.csv", index=False)
    return frame


def predicted(*words):
    return pd.read_csv(io.StringIO(succeed("predict", *words)))


def stored():
    return knnlab.sql("from predictions where run_id = 1 and k = 3 order by sample_id")


def test_predict_repeats_the_run_on_raw_rows_and_keeps_their_ids(birds):
    knnlab.run("birds.csv", weights="triangular", balance=True)
    tested = birds.iloc[stored().sample_id]
    assert tested.mass.isna().any()
    assert set(tested.island) - set(birds.drop(tested.index).island)
    tested.drop(columns="species").iloc[:, ::-1].to_csv("new.csv", index=False)
    found = predicted(1, "new.csv", "--probabilities")
    assert (found.id.tolist(), found.label.tolist()) == (
        tested.BirdId.tolist(),
        stored().predicted_label.tolist(),
    )
    shares = found[["p_Adelie", "p_Chinstrap", "p_Gentoo"]]
    np.testing.assert_allclose([shares.max(axis=1), found.confidence], [stored().confidence] * 2)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    nearest = knnlab.sql("from neighbors where rank = 1 order by sample_id").distance
    np.testing.assert_allclose(found.nearest_distance, nearest)
    assert not found.far.any()
    assert predicted(1, "new.csv", "--kaggle").to_dict("list") == {
        "BirdId": found.id.tolist(),
        "species": found.label.tolist(),
    }


@pytest.mark.parametrize("test", [None, "test.csv"])
def test_all_rows_trains_on_the_test_samples_too(birds, test):
    birds[150:].to_csv("test.csv", index=False)
    knnlab.run(birds[:150] if test else birds, test=test)
    assert predicted(1, "birds.csv", "--probabilities").nearest_distance.max() > 0
    assert predicted(1, "birds.csv", "--probabilities", "--all-rows").nearest_distance.max() == 0


@pytest.mark.parametrize("features", ["none", "standardize", "rank"])
def test_a_far_sample_is_flagged(birds, features):
    knnlab.run("birds.csv", features=features)
    birds[1:3].assign(flipper=[200, 18_000]).to_csv("new.csv", index=False)
    assert predicted(1, "new.csv", "--probabilities").far.tolist() == [False, True]
    said = outcome("predict", 1, "new.csv")[2]
    assert ("farther from the training data" in said, birds.BirdId[2] in said) == (True, True)


def test_import_matches_the_datas_ids(birds):
    run = knnlab.run("birds.csv")
    answers = birds[["BirdId", "species"]].rename(columns={"species": "prediction"})
    for rows in (answers, answers.iloc[stored().sample_id]):
        rows.sample(frac=1, random_state=0).to_csv("model.csv", index=False)
        assert import_predictions("model.csv", run, "perfect").accuracy == 1
    answers.drop(stored().sample_id)[: run.n].to_csv("model.csv", index=False)
    with pytest.raises(KnnlabError, match=f"lacks the id '{birds.BirdId[stored().sample_id[0]]}'"):
        import_predictions("model.csv", run, "another hold-out")


def test_import_matches_row_numbers(birds):
    run = knnlab.run(birds.drop(columns="BirdId"))
    ids, truth = stored().sample_id.to_numpy(), stored().true_label.to_numpy()
    everything = np.arange(200), birds.species.to_numpy()
    for numbers, labels in (
        (ids, truth),
        (np.arange(run.n), truth),
        everything,
        (everything[0] + 1, everything[1]),
    ):
        pd.DataFrame({"id": numbers, "prediction": labels})[::-1].to_csv("model.csv", index=False)
        assert import_predictions("model.csv", run, "perfect").accuracy == 1
    others = np.setdiff1d(np.arange(200), ids)[::4]
    pd.DataFrame({"id": others, "prediction": birds.species[others]}).to_csv("model.csv", index=False)
    with pytest.raises(KnnlabError, match=f"lacks the id '{ids[0]}'.*has '{others[0]}'"):
        import_predictions("model.csv", run, "another hold-out")
