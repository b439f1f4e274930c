"""A stored run as a fitted scikit-learn estimator."""

import json
import re

import numpy as np

from knnlab import store
from knnlab.analysis.predictions import pipeline_of, trained_on
from knnlab.core import arrays
from knnlab.core.errors import worded_for_python
from knnlab.datasets import Features
from knnlab.model.estimator import KNNClassifier, fitted
from knnlab.model.features import embed
from knnlab.store import Run


@worded_for_python()
def classifier(run: Run | int | str, all_rows: bool = False) -> KNNClassifier:
    """The run's pipeline, fitted to its training samples, or with `all_rows` to every labelled one.

    It takes the data's raw columns by name, and ignores others. It needs the store no longer.
    """
    [run] = store.find(run)
    pipeline, data = pipeline_of(run), store.dataset(run)
    train, resolved = trained_on(run, data, all_rows)[1], json.loads(run.resolved or "{}")
    model = KNNClassifier(
        run.k or 1,
        metric=resolved["metric"],
        features=resolved["features"] if pipeline.steps else None,
        weights=resolved["weights"],
        ties=pipeline.ties,
        equidistant=pipeline.equidistant,
        balance=pipeline.balance,
        image_shape=train.x.shape[1:] if train.x.ndim > 2 else None,
    )
    x = np.array(train.x)  # not the store's mapped file, which goes with the run
    names = data.columns or _places(run, x[0].size)
    columns = Features(arrays.flat(x)[:0], names, data.levels) if names or data.levels else None
    model.n_features_in_ = x[0].size
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in data.classes)
    labels = np.array(data.classes).astype(np.int64) if whole else np.array(data.classes, object)
    assert train.y is not None
    with embed.kept_for(run.data_id):
        return fitted(model, x, [(labels, np.array(train.y))], columns)


def _places(run: Run, size: int) -> tuple[str, ...] | None:
    """Where the features are in a file that has no header."""
    if not (run.label_column or "").isdecimal():
        return None
    others = {run.label_column, run.id_column}
    return tuple(place for place in map(str, range(size + 2)) if place not in others)[:size]
