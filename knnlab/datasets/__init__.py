"""Read data from any source into one Dataset.

Readers import their libraries when called, so that a run pays only for the format that it uses.
"""

from knnlab.datasets.builtin import BUILTIN, Unavailable
from knnlab.datasets.dataset import Dataset, Split
from knnlab.datasets.formats import FORMATS
from knnlab.datasets.inputs import Inputs, load_inputs
from knnlab.datasets.labelled import load
from knnlab.datasets.outside_predictions import load_predictions

__all__ = [
    "BUILTIN",
    "FORMATS",
    "Dataset",
    "Inputs",
    "Split",
    "Unavailable",
    "load",
    "load_inputs",
    "load_predictions",
]
