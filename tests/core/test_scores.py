from functools import partial

import numpy as np
import pytest
from sklearn import metrics

from knnlab.core import scores

ORACLES = {
    "accuracy": metrics.accuracy_score,
    "balanced": metrics.balanced_accuracy_score,
    "f1": partial(metrics.f1_score, average="macro"),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", scores.SCORES)
@pytest.mark.parametrize("classes", [2, 5, 100_000])
def test_scores_equal_scikit_learns(name, classes):
    rng = np.random.default_rng(classes)
    true = rng.integers(classes, size=60)
    predicted = np.where(rng.random((4, 60)) < 0.6, true, rng.integers(classes + 1, size=(4, 60)))
    expected = [ORACLES[name](true, row) for row in predicted]
    assert scores.measure(name, true, predicted) == pytest.approx(expected)
    assert scores.measure(name, true, predicted[0]) == pytest.approx(expected[0])
