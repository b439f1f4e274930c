"""Store another model's predictions as a run."""

from pathlib import Path

import numpy as np

from knnlab import datasets, store
from knnlab.core.errors import KnnlabError
from knnlab.runs.commands import place, shell
from knnlab.store import Outcome, Run, RunRef

_INHERITED = (
    "dataset",
    "data_id",
    "evaluation",
    "eval_id",
    "sample_split",
    "split",
    "seed",
    "score",
    "groups",
    "builtin",
    "label_column",
    "id_column",
)


def import_predictions(file: str | Path, like: RunRef, name: str) -> Run:
    """`file` has a prediction for each sample that `like` evaluated, or for each row of their split."""
    name, [model] = store.check_name(name), store.find(like)
    data = store.dataset(model)
    query = (
        "SELECT sample_id, fold FROM predictions WHERE run_id = ? AND coalesce(k, 1) = 1 ORDER BY sample_id"
    )
    ids, folds = store.columns(query, model.run_id).values()
    rows = len(data.splits[model.sample_split].y)
    labels = datasets.load_predictions(file, data.classes).labels
    if len(labels) not in (model.n, rows):
        either = f", or one for each of the {rows:,} rows that they come from" if rows != model.n else ""
        raise KnnlabError(
            f"{file} has {len(labels):,} predictions. Give one for each of the {model.n:,} samples that run "
            f"{model.run_id} evaluated{either}. A header must not be a number: name the column prediction."
        )
    codes = {label: code for code, label in enumerate(data.classes)}
    if unknown := sorted(set(labels.tolist()) - codes.keys()):
        raise KnnlabError(
            f"{file} has labels that match no class: {', '.join(map(repr, unknown[:5]))}. "
            f"Spell them as the data does: {', '.join(map(repr, data.classes[:10]))}."
        )
    predicted = np.array(
        [codes[label] for label in (labels[ids] if len(labels) == rows else labels)], np.int32
    )
    columns = {column: getattr(model, column) for column in _INHERITED} | {
        "name": name,
        "command": shell("import", place(Path(file)), "--like", str(model.run_id), "--name", name),
        "notes": f"Predictions imported from {Path(file).name}.",
    }
    in_folds = None if np.ma.is_masked(folds) else np.asarray(folds)
    return store.save(Outcome(columns, ids, in_folds, predicted[None]), data)
