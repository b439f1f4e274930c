"""Store another model's predictions as a run."""

from collections import Counter
from pathlib import Path

import numpy as np

from knnlab import datasets, store
from knnlab.core.errors import KnnlabError
from knnlab.datasets import Split, roles
from knnlab.datasets.cells import spell
from knnlab.datasets.outside_predictions import Predictions
from knnlab.datasets.refusals import listing
from knnlab.runs.commands import place, shell
from knnlab.store import Outcome, Run, RunRef

_INHERITED = (
    *("dataset", "data_id", "builtin", "label_column", "id_column"),
    *("evaluation", "eval_id", "sample_split", "split", "seed", "score", "groups"),
)


def import_predictions(file: str | Path, like: RunRef, name: str) -> Run:
    """`file` has a prediction for each sample that `like` evaluated, or for each row of their split."""
    name, [model] = store.check_name(name), store.find(like)
    data = store.dataset(model)
    query = f"""
        SELECT sample_id, fold, group_id, row_id
        FROM (FROM predictions WHERE run_id = {model.run_id} AND coalesce(k, 1) = 1)
        LEFT JOIN (FROM evaluated WHERE run_id = {model.run_id}) USING (sample_id) ORDER BY sample_id
    """
    found = store.columns(query)
    ids = found.pop("sample_id")
    folds, groups, row_ids = (None if np.ma.is_masked(each) else np.asarray(each) for each in found.values())
    given = datasets.load_predictions(file, data.classes, model.id_column)
    labels = given.labels[
        _rows(given, str(file), model, data.splits[model.sample_split], ids, row_ids)
    ].tolist()
    codes = {label: code for code, label in enumerate(data.classes)}
    if unknown := sorted(set(labels) - codes.keys()):
        raise KnnlabError(
            f"{file} has labels that match no class: {listing(unknown, 5)}. "
            f"Spell them as the data does: {listing(data.classes, 10)}."
        )
    columns = {column: getattr(model, column) for column in _INHERITED} | {
        "name": name,
        "sources": [],
        "command": shell("import", place(Path(file)), "--like", str(model.run_id), "--name", name),
        "notes": f"Predictions imported from {Path(file).name}.",
    }
    trained = store.training_ids(model)
    outcome = Outcome(
        columns=columns,
        sample_ids=ids,
        folds=folds,
        predicted=np.array([[codes[label] for label in labels]], np.int32),
        train_ids=trained if len(trained) else None,
        groups=groups,
        row_ids=None if row_ids is None else row_ids.astype(str),
    )
    return store.save(outcome, data)


def _rows(
    given: Predictions, file: str, run: Run, split: Split, ids: np.ndarray, row_ids: np.ndarray | None
) -> np.ndarray:
    """The file's row for each evaluated sample: by id where it has ids that the run knows, else in order."""
    n, order = len(split.y), np.arange(len(given.labels))
    if given.ids is not None:
        theirs = [spell(text) for text in given.ids.tolist()]
        counts = set(theirs) in ({str(row + start) for row in order.tolist()} for start in (0, 1))
        named = roles.key(given.id_column or "") == roles.key(run.id_column or "?")
        if row_ids is not None:
            own = [spell(text) for text in row_ids.tolist()]
            if named or (not counts and len({*own} & {*theirs}) > len(own) / 2):
                return _matched(theirs, own, file, run)
        for names in _numberings(split):
            wanted = [names[row] for row in ids.tolist()]
            if set(theirs) <= set(names) and (set(wanted) <= set(theirs) or not counts):
                return _matched(theirs, wanted, file, run)
        if counts:
            order = np.argsort(np.array(theirs, int))
    if len(order) not in (run.n, n):
        either = f", or one for each of the {n:,} rows that they come from" if n != run.n else ""
        raise KnnlabError(
            f"{file} has {len(order):,} predictions. Give one for each of the {run.n:,} samples that run "
            f"{run.run_id} evaluated{either}. A header must not be a number: name the column prediction."
        )
    return order[ids] if len(order) == n else order


def _numberings(split: Split) -> list[list[str]]:
    """The ways to name a split's rows: by file, or by number from 0 or from 1."""
    files = [] if split.names is None else split.names.tolist()
    numbers = [str(row) for row in range(len(split.y) + 1)]
    return [
        names for names in (files, [Path(name).name for name in files], numbers[:-1], numbers[1:]) if names
    ]


def _matched(theirs: list[str], wanted: list[str], file: str, run: Run) -> np.ndarray:
    if theirs == wanted:
        return np.arange(len(wanted))
    times, needed = Counter(theirs), Counter(wanted)
    if (odd := next((name for name in wanted if times[name] != 1 or needed[name] > 1), None)) is None:
        row = {name: at for at, name in enumerate(theirs)}
        return np.array([row[name] for name in wanted])
    if times[odd]:
        raise KnnlabError(
            f"The id {odd!r} stands for several rows, so {file} cannot be matched by it. Give the rows in the "
            "data's order, without that column."
        )
    stray = next((name for name in theirs if name not in needed), None)
    raise KnnlabError(
        f"{file} lacks the id {odd!r}, which run {run.run_id} evaluated"
        + ("" if stray is None else f", and has {stray!r}, which it did not")
        + ". Predict that run's samples: its table `predictions` lists them."
    )
