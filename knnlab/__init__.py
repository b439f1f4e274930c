"""A workbench for nearest-neighbour classification."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from knnlab.core.errors import KnnlabError
from knnlab.core.version import __version__

if TYPE_CHECKING:
    from knnlab.analysis.comparison import compare
    from knnlab.analysis.takeaway import classifier
    from knnlab.model.estimator import KNNClassifier
    from knnlab.model.fitting import nearest
    from knnlab.runs.experiment import run
    from knnlab.runs.tuning.tuner import tune
    from knnlab.store import sql

__all__ = [
    "KNNClassifier",
    "KnnlabError",
    "__version__",
    "classifier",
    "compare",
    "nearest",
    "run",
    "sql",
    "tune",
]

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "KNNClassifier": "model.estimator",
    "classifier": "analysis.takeaway",
    "compare": "analysis.comparison",
    "nearest": "model.fitting",
    "run": "runs.experiment",
    "sql": "store",
    "tune": "runs.tuning.tuner",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'knnlab' has no attribute {name!r}")
    return getattr(import_module(f"knnlab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
