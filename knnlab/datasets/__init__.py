"""Read data from any source into one Dataset.

Readers import their libraries when called, so that a run pays only for the format that it uses.
"""

from knnlab.datasets.builtin import BUILTIN, Unavailable
from knnlab.datasets.dataset import Column, Dataset, Split
from knnlab.datasets.formats import FORMATS, located
from knnlab.datasets.inputs import Inputs, load_inputs
from knnlab.datasets.labelled import load
from knnlab.datasets.outside_predictions import Predictions, load_predictions
from knnlab.datasets.raw_rows import Features, feature_columns
from knnlab.datasets.refusals import Undecided

__all__ = [
    "BUILTIN",
    "FORMATS",
    "Column",
    "Dataset",
    "Features",
    "Inputs",
    "Predictions",
    "Split",
    "Unavailable",
    "Undecided",
    "feature_columns",
    "load",
    "load_inputs",
    "load_predictions",
    "located",
]
