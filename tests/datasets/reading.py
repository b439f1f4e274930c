"""A Dataset, back in the user's own values."""

import numpy as np


def labels(data, split="train"):
    return [data.classes[i] for i in getattr(data, split).y]


def values(data, x=None):
    """Rows of numbers, levels and None for a missing number."""

    def cell(at, value):
        if at in data.levels:
            return data.levels[at][int(value)] if value >= 0 else "unknown"
        return None if np.isnan(value) else value

    return [[cell(*pair) for pair in enumerate(row)] for row in (data.train.x if x is None else x).tolist()]


def kinds(data):
    return {column.name: column.kind for column in data.decided}
