import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import knnlab
from knnlab import store
from knnlab.analysis import trials
from knnlab.core import progress
from knnlab.core.errors import KnnlabError
from knnlab.model.features import STEPS, embed
from knnlab.runs.design import design
from knnlab.runs.evaluation import FeatureCache
from knnlab.runs.settings import Settings, Source
from knnlab.runs.tuning import candidates, heat, race
from tests import commands


def table(n=200, noise=8, seed=0):
    """The class is in two small columns, among large ones of noise, a category and some gaps."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(100 * random.normal(size=(n, noise))).add_prefix("noise")
    frame = frame.assign(a=random.normal(size=n), b=random.normal(size=n), town=random.choice(list("pqr"), n))
    frame.loc[::17, "noise0"] = np.nan
    return frame.assign(label=np.where(frame.a + frame.b > 0, "up", "down"))


def raced(data, budget=None, **options):
    data = Source(data).load()
    plan = design(data, Settings(**options))
    search = race.Race(FeatureCache(data), plan.train_ids, plan.settings, 50, budget)
    search.run()
    return search


def answers(run):
    query = f"FROM predictions JOIN runs USING (run_id, k) SELECT predicted_label WHERE run_id = {run}"
    return knnlab.sql(f"{query} ORDER BY sample_id").predicted_label.tolist()


def test_the_winner_beats_the_plain_run_and_its_command_repeats_it(tmp_path):
    table(400).to_csv(file := tmp_path / "t.csv", index=False)
    out = commands.succeed("tune", file, "--name", "mine")
    plain, best = store.runs()
    assert (plain.name, best.name) == ("mine/plain", "mine")
    assert "points better than mine/plain" in out and best.accuracy > 0.9
    [again] = commands.records(*shlex.split(out.splitlines()[-1])[1:])
    assert answers(again["run_id"]) == answers(best.run_id)
    assert answers(knnlab.run(file).run_id) == answers(plain.run_id)

    search = trials.search_of(best)
    first, chosen = search.trials[0], ("features", "metric", "weights", "balance", "k")
    assert (search.plain, search.winner, search.nested) == (plain, best, None)
    assert [first[name] for name in chosen] == [getattr(best, name) for name in chosen]
    assert first["score"] == pytest.approx(first["by_k"][best.k - 1], abs=1e-6)
    assert set(trials.columns_that_matter(best).column[:2]) == {"a", "b"}
    assert trials.worth(search).set_index(["choice", "option"]).points["features", "standardize"] < -5


def test_changing_the_test_labels_never_changes_the_choice():
    train, test = table(100), table(40, seed=1)
    runs = [knnlab.tune(train, test=test.assign(label=labels)) for labels in (test.label, "up")]
    one, other = (pd.DataFrame(trials.search_of(run).trials).drop(columns="run_id") for run in runs)
    pd.testing.assert_frame_equal(one, other)
    assert runs[0].correct != runs[1].correct


def test_a_trial_is_scored_as_scikit_learn_scores_it():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(55, 3)) * [1, 50, 3], (np.arange(55) < 15).astype(int)
    search = raced((x, y), score="balanced")
    [first] = search.heats
    x, y, fold = x[first.rows], y[first.rows], first.fold
    wanted = {"features": "standardize", "metric": "manhattan", "weights": "distance", "balance": False}
    [row] = [row for row in search.table() if wanted.items() <= row.items()]
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(row["k"], weights="distance", p=1))
    shares = np.empty((len(y), 2))
    for number in range(5):
        shares[fold == number] = model.fit(x[fold != number], y[fold != number]).predict_proba(
            x[fold == number]
        )
    briers = ((shares - np.eye(2)[y]) ** 2).sum(axis=1)
    assert row["score"] == pytest.approx(balanced_accuracy_score(y, shares.argmax(axis=1)))
    assert row["brier"] == pytest.approx((briers[y == 0].mean() + briers[y == 1].mean()) / 2)


def test_a_rare_class_gets_balanced_votes():
    frame = table(500, noise=1)
    rare = frame.a + np.random.default_rng(1).normal(size=500) > 1.8
    assert raced(frame.assign(label=rare)).winner.balance
    assert not raced(frame.assign(label=rare), score="accuracy").winner.balance


def test_a_rare_class_is_met_whole_before_the_race_ends(monkeypatch):
    monkeypatch.setattr(heat, "MOST_QUERIES", 300)
    frame = table(2500, noise=1)
    search = raced(frame.assign(label=frame.a > 2.3))
    [first] = search.heats
    assert search.winner.n < 1000 and search.winner.true.sum() == first.y.sum()


def test_photos_are_embedded_once(monkeypatch):
    """A stand-in for the network reads the class from one pixel, which drowns among the others."""
    random, y, seen = np.random.default_rng(0), np.arange(40) % 2, []
    photos = random.integers(0, 255, (40, 32, 32, 3), np.uint8)
    photos[:, 0, 0, 0] = y

    def network(x, model):
        seen.append(len(x))
        return np.float32(x[:, 0, 0, :2] / [1, 2550])

    row = replace(STEPS["embed"], function=network, identity=None, shape=lambda *_, **__: (2,))
    monkeypatch.setitem(STEPS, "embed", row)
    listed = [candidates.Candidate("none"), candidates.Candidate("embed"), candidates.Candidate("embed,lda")]
    monkeypatch.setattr(candidates, "suiting", lambda *_: listed)
    best = knnlab.tune((photos, y))
    assert (best.features, best.accuracy, seen) == ("embed", 1, [32, 8])


def test_groups_stay_together_so_that_memory_earns_nothing():
    random, patient = np.random.default_rng(0), np.arange(300) // 5
    x = random.normal(size=(60, 5))[patient] + 0.01 * random.normal(size=(300, 5))
    frame = pd.DataFrame(x).add_prefix("x").assign(patient=patient, label=patient % 2)
    assert max(row["score"] for row in raced(frame).table() if row["n"] > 200) < 0.75


def test_cv_nests_the_search(tmp_path, monkeypatch):
    table(60, noise=1).to_csv(file := tmp_path / "t.csv", index=False)
    seen, run = [], race.Race.run
    monkeypatch.setattr(race.Race, "run", lambda self, **more: seen.append(self.rows) or run(self, **more))
    plain, best, nested = commands.records("tune", file, "--cv", 2, "--budget", 20)
    assert (nested["metric"], nested["n"], nested["eval_id"]) == (None, 60, plain["eval_id"])
    assert nested["command"].endswith("--cv 2 --budget 20.0") and "quote t.csv/nested" in best["notes"]
    folds = knnlab.sql(f"FROM predictions WHERE run_id = {nested['run_id']} ORDER BY sample_id").fold
    assert [rows.tolist() for rows in seen[1:]] == [np.flatnonzero(folds != fold).tolist() for fold in (0, 1)]
    search = trials.search_of(*store.find(nested["run_id"]))
    assert (search.winner.run_id, search.against_plain().b) == (best["run_id"], nested["run_id"])
    store.delete([nested["run_id"]])
    assert trials.search_of(search.winner).against_plain() is None


@pytest.mark.slow
def test_on_noise_the_nested_estimate_is_chance():
    draws = (np.random.default_rng(seed).normal(size=(120, 400)) for seed in range(6))
    runs = [knnlab.tune((x, np.arange(120) % 2), cv=5) for x in draws]
    assert np.mean([run.accuracy for run in runs]) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("calls", [0, 3, 12])
def test_an_interrupt_keeps_the_trials(calls, monkeypatch):
    left, poll = iter(range(calls)), heat.held_out_poll

    def interrupted(*inputs):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return poll(*inputs)

    monkeypatch.setattr(heat, "held_out_poll", interrupted)
    with pytest.raises(KeyboardInterrupt):
        knnlab.tune(table(100))
    runs = store.runs()
    assert len(runs) == min(calls, 1)
    for run in runs:
        kept = trials.search_of(run).trials
        assert len(kept) >= 9 and run.accuracy == pytest.approx(kept[0]["score"])
        assert (run.evaluation, run.n) == ("cv:5", kept[0]["n"]) and run.command.startswith("knnlab.run(")


def test_large_data_is_raced_on_a_part_and_the_budget_bounds_the_work(monkeypatch):
    monkeypatch.setattr(race, "_FIRST_HEAT", 200)
    frame = table(1200, noise=2)
    first, final = (search := raced(frame)).heats
    assert (len(first.rows), len(final.rows)) == (200, 960) and len(final.entrants) <= 3
    assert search.table()[0]["n"] > 200 > search.table()[-1]["n"] - 1
    quick = raced(frame, budget=0.02)
    assert quick.left >= 0 and "Raise --budget" in quick.left_out[0] and not search.left_out
    assert len(quick.table()) < len(search.table())


def test_a_candidate_that_cannot_run_is_left_out(monkeypatch, tmp_path):
    said, listed = [], [candidates.Candidate("none"), candidates.Candidate("pca:500")]
    monkeypatch.setattr(progress, "say", said.append)
    monkeypatch.setattr(candidates, "suiting", lambda *_: listed)
    assert raced(table(60)).winner.candidate == listed[0]
    assert sum(line.startswith("Left out pca:500") for line in said) == 1


def test_candidates_suit_the_data(monkeypatch):
    def tried(x):
        data = Source((x, np.arange(len(x)) % 2)).load()
        listed = candidates.suiting(data, np.arange(len(x)), "none")
        return " ".join(f"{each.pipeline().texts()}" for each in listed)

    random = np.random.default_rng(0)
    monkeypatch.setattr(embed, "installed", lambda: True)
    vectors, photos = random.normal(size=(20, 64)), random.integers(0, 255, (20, 32, 32, 3), np.uint8)
    assert "cosine" in tried(vectors) and "dtw" not in tried(vectors)
    assert "dtw" in tried(vectors.cumsum(axis=1))
    assert "embed" in tried(photos) and "idm" in tried(photos) and "embed" not in tried(photos[..., 0])


@pytest.mark.parametrize("n", [3, 7])
def test_tiny_data_is_tuned(n):
    assert knnlab.tune((np.arange(n)[:, None], np.arange(n) % 2)).n == 1


@pytest.mark.parametrize(
    "options, message",
    [
        ({"metric": "cosine"}, "Leave out `metric`"),
        ({"budget": 0}, "`budget` is 0"),
        ({"budget": "soon"}, "`budget` is 'soon'"),
        ({"train_size": [10, 20]}, "one `train_size`"),
        ({"train_size": 1}, "at least 2 training samples"),
        ({"cv": "loo"}, "Use `cv=10`"),
        ({"bugdet": 3}, "Unknown setting"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(KnnlabError, match=message):
        knnlab.tune(table(300), **options)
