"""What follows from a setting's one declaration."""

import inspect
import shlex
from dataclasses import replace

import numpy as np
import pytest

import knnlab
from knnlab import KnnlabError, datasets
from knnlab.analysis import differences
from knnlab.analysis.predictions import Classifier
from knnlab.core.errors import keyword, reword
from knnlab.model.metrics import METRICS
from knnlab.runs.settings import SETTINGS, parse, worded_for_form
from tests.commands import fail, records, succeed


def test_each_setting_is_a_flag_a_keyword_and_if_stored_a_column():
    run, flags = knnlab.run("digits"), succeed("run", "--help")
    assert all(f"  {setting.flag} " in flags for setting in SETTINGS.values())
    assert list(inspect.signature(knnlab.run).parameters) == ["data", *SETTINGS]
    stored = {name for name, setting in SETTINGS.items() if setting.stored}
    assert stored <= set(knnlab.sql("from runs").dropna(axis=1)) & set(differences.of(run))


def test_a_mistake_is_reported_in_its_fronts_words():
    assert fail("run", "digits", "--max-k", 0).startswith("Error: --max-k is 0.")
    with pytest.raises(KnnlabError, match=r"^`max_k` is 0"):
        knnlab.run("digits", max_k=0)
    with pytest.raises(KnnlabError) as refusal:
        parse("digits", k="auto", cv=5)
    assert worded_for_form(refusal.value).startswith("“k: auto” cannot go with “Folds”:")
    with pytest.raises(KnnlabError, match=r"^`k='auto'` cannot go with `cv`:"):
        knnlab.run("digits", k="auto", cv=5)


def test_users_text_is_not_taken_for_a_flag():
    text = "The run's column '--a' of /b/--c or --d.csv is e--f."
    assert reword(f"{text} Give --label.", keyword) == f"{text} Give `label`."


@pytest.mark.parametrize(("size", "n"), [(0.5, 298), ("0.1", 60), ("10%", 60), ("all", 597), (1, 1)])
def test_a_size_is_a_number_or_a_share(size, n):
    assert knnlab.run("digits", test_size=size).n == n


@pytest.mark.parametrize("size", [0, 1.5, "100%", "-1", "0.0", "nan"])
def test_other_sizes_are_refused(size):
    with pytest.raises(KnnlabError, match="or a share"):
        knnlab.run("digits", test_size=size)


def test_weights_sweep_and_each_command_repeats_its_run():
    flags = "--weights uniform --weights triangular --balance --score f1 --equidistant share --train-size 0.2"
    runs = records("run", "digits", *flags.split())
    assert [run["name"] for run in runs] == ["uniform", "triangular"]
    [again] = records(*shlex.split(runs[1]["command"])[1:])
    assert {name for name in again if again[name] != runs[1][name]} == {
        "run_id",
        "created_at",
        "seconds",
        "uid",
    }


def test_a_new_default_does_not_change_what_an_old_run_predicts(monkeypatch):
    run, queries = knnlab.run("digits", metric="sliding"), datasets.load("digits").test.x
    before, row = Classifier(run)(queries), METRICS["sliding"]
    monkeypatch.setitem(METRICS, "sliding", replace(row, value=replace(row.value, default=0)))
    assert knnlab.run("digits", metric="sliding").correct != run.correct
    np.testing.assert_array_equal(Classifier(run)(queries).neighbors.distances, before.neighbors.distances)


def test_a_run_records_whether_its_data_is_built_in(tmp_path):
    digits = datasets.load("digits").test
    np.savez(file := tmp_path / "digits.npz", X=digits.x, y=digits.y)
    runs = [knnlab.run("digits", name="a --test b"), knnlab.run(file), knnlab.run("digits", test=file)]
    assert [(run.builtin, run.sources) for run in runs] == [
        (True, []),
        (False, [str(file)]),
        (False, [str(file)]),
    ]
