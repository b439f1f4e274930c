"""Feature steps: the table of them, and how a list of them is parsed, checked and fitted.

Steps import their kernels late, so that listing the table stays quick.
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from knnlab.core import limits, spec
from knnlab.core.errors import KnnlabError
from knnlab.core.spec import Option, Spec
from knnlab.model.features import discriminant, embed, filters, fitted, geometry, ranks, scaling, trees
from knnlab.model.features.chain import AtOnce, Chain, Lazy
from knnlab.model.features.geometry import moments
from knnlab.model.features.step import Step, Training

__all__ = ["STEPS", "Chain", "Step", "Training", "fit", "moments", "output_shape", "parse", "text"]

# Below this a derivative's filter has one tap, and is no derivative.
_SIGMA = Option("sigma", None, 0.125, 100)

STEPS: dict[str, Step] = {
    "none": Step(np.asarray, "Leave the samples as they are"),
    "blur": Step(filters.blur, "Gaussian filter", Option("sigma", None, 0, 100), images=True),
    "laplacian": Step(filters.laplacian, "Laplacian of Gaussian", _SIGMA, images=True),
    "gradient": Step(
        filters.gradient,
        "The two first Gaussian derivatives, as channels",
        _SIGMA,
        (Option("power", 1, 1, 16, whole=True), Option("zoom", 1, 0.01, 16)),
        images=True,
        shape=filters.gradient_shape,
    ),
    "normalize": Step(scaling.normalize, "Divide each sample by its P-norm", Option("p", 2, 0.5, 100)),
    "demean": Step(scaling.demean, "Subtract each sample's mean"),
    "recenter": Step(geometry.recenter, "Shift the centroid to the middle", images=True),
    "derotate": Step(geometry.derotate, "Turn the major axis upright", images=True),
    "deskew": Step(
        geometry.deskew,
        "Shear the slant away, and shift the centroid to the middle",
        options=(Option("order", 1, 0, 5, whole=True),),
        images=True,
    ),
    "standardize": Step(
        fitted.standardize,
        "Give each column of numbers mean 0 and variance 1",
        learns=True,
        keeps_columns=True,
    ),
    "rank": Step(
        ranks.rank,
        "Replace each number by its quantile among the training values, times √12",
        learns=True,
        keeps_columns=True,
        whole=True,
    ),
    "relevance": Step(
        trees.relevance,
        "Standardize, and multiply each column by its importance in a small forest",
        learns=True,
        labels=True,
        keeps_columns=True,
    ),
    "lda": Step(
        discriminant.lda,
        "Join the linear discriminants to the columns, standardized unless an earlier step has learnt",
        learns=True,
        labels=True,
        shape=discriminant.lda_shape,
    ),
    "pca": Step(
        fitted.pca,
        "Centre, and project on N principal axes",
        Option("n", None, 1, limits.MAX_VALUES_PER_SAMPLE, whole=True),
        learns=True,
        shape=fitted.pca_shape,
    ),
    "embed": Step(
        embed.embed,
        "Images through a pretrained network, as unit vectors; MODEL is a Hugging Face name or a folder",
        Option("model", embed.DEFAULT),
        images=True,
        shape=embed.embed_shape,
        whole=True,
        identity=embed.identity,
    ),
}


def parse(text: str) -> tuple[Spec[Step], ...]:
    """Read steps joined by commas."""
    steps = (spec.parse(part, STEPS, "feature step") for part in text.split(",") if part.strip())
    return tuple(step for step in steps if step.name != "none")


def text(steps: Sequence[Spec[Step]]) -> str:
    """The one spelling of these steps."""
    return ",".join(map(str, steps)) or "none"


def output_shape(
    steps: Sequence[Spec[Step]], sample_shape: Sequence[int], samples: int = sys.maxsize, classes: int = 0
) -> tuple[int, ...]:
    """A sample's shape after the steps. Refuses steps that cannot apply to it."""
    shape, flattener = tuple(sample_shape), None
    for step in steps:
        if step.entry.images and flattener:
            raise KnnlabError(
                f"{step} needs images, but {flattener} gives vectors. Put {flattener} after it."
            )
        if step.entry.images and len(shape) == 1:
            raise KnnlabError(
                f"{step} needs images, but the samples are vectors of {shape[0]:,} values. "
                "Give their shape with --image-shape."
            )
        if step.entry.shape:
            shape = step.entry.shape(shape, samples=samples, classes=classes, **step.args)
            flattener = step if len(shape) == 1 < len(sample_shape) else None
            what = f"values in a sample after {step}"
            limits.at_most(math.prod(shape), limits.MAX_VALUES_PER_SAMPLE, what, "Shrink the samples.")
    return shape


def fit(steps: Sequence[Spec[Step]], train: Training) -> tuple[Chain, np.ndarray]:
    """Fit the steps. Returns the fitted chain, and the training samples after it."""
    x, done, pending = train.x, Chain(), Chain()
    output_shape(steps, x.shape[1:], len(x), 0 if train.y is None else len(np.unique(train.y)))
    for step in steps:
        if step.entry.learns:
            ready = step(replace(train, x=Lazy(pending, x)))
            train = replace(train, scaled=True)
        else:
            ready = partial(step.entry.function, **step.args)
        if step.entry.whole:
            x, done, pending = ready(pending(x)), Chain((*done.maps, *pending.maps, AtOnce(ready))), Chain()
        else:
            pending = Chain((*pending.maps, ready))
        if not step.entry.keeps_columns:
            train = replace(train, categories=())
    return Chain((*done.maps, *pending.maps)), pending(x)
