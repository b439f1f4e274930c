"""What a pipeline is expected to cost, in seconds on two cores. The clock is never read, so a search repeats.

The rates were measured on a Zen 5, on MNIST and on tables of 16 to 180 columns, and hold within a few times.
"""

import math

from knnlab.model.features import trees
from knnlab.model.pipeline import Pipeline

_OVERHEAD = 0.003  # of any fit and search
_EMBEDDING = 384  # values from the default network
#: For each value of each sample. Other steps and metrics take _PLAIN.
_PER_VALUE = {"rank": 1e-7, "deskew": 3e-8, "lda": 3e-8, "idm": 3e-8, "tangent": 5e-8}
_PLAIN = 5e-9
#: For each value of each pair. A long Euclidean search prunes, which `seconds` allows for.
_PER_PAIR = {"manhattan": 3e-11, "sliding": 1.5e-11, "forest": 6e-11}
_PRUNED = 1e-11
_PER_PHOTO = 0.1
_PER_RERANKED = 1.5e-6


def seconds(pipeline: Pipeline, values: int, train: int, queries: int) -> float:
    """To fit on `train` samples of so many values, and search for `queries`. Without `embedding`."""
    metric, total = pipeline.metric, _OVERHEAD
    for part in (*pipeline.steps, metric):
        total += (train + queries) * values * _PER_VALUE.get(part.name, _PLAIN)
        if part.name in ("pca", "lda") or part.args.get("blend"):
            total += min(train, values) * values * (train * 5e-11 + min(train, values) * 3e-10)
        if part.name in ("relevance", "forest"):
            total += part.args.get("trees", trees.FEW) * (2e-4 + train * math.sqrt(values) * 6e-8)
        values = {"pca": part.args.get("n", 0), "embed": _EMBEDDING}.get(part.name, values)
    if metric.name == "dtw":  # bounds spare most of the band
        return total + train * queries * (2e-8 + values * (1 + values * metric.args["w"] / 50) * 4e-11)
    if not pipeline.exact:
        total, values = total + queries * metric.args["shortlist"] * _PER_RERANKED, 64
    if metric.name == "forest":
        values = metric.args["trees"] + (values if metric.args["blend"] else 0)
    rate = _PER_PAIR.get(metric.name, _PRUNED)
    return total + queries * (
        1e-5 + train * (3e-10 + rate * (values if rate > _PRUNED else min(values, 200)))
    )


def embedding(pipeline: Pipeline, samples: int) -> float:
    """The network's share, which the race and the winner's run pay once between them."""
    return samples * _PER_PHOTO if any(step.name == "embed" for step in pipeline.steps) else 0.0
