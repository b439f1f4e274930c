"""Feature steps: the table of them, and how a list of them is parsed, checked and fitted.

A step maps a block of samples to a block of samples. A fitted step takes the training samples
and returns such a map. Steps import their kernels late, so that listing the table stays quick.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from knnlab.core import limits, spec
from knnlab.core.errors import KnnlabError
from knnlab.core.spec import Entry, Option, Spec
from knnlab.model.features import filters, fitted, geometry, scaling
from knnlab.model.features.chain import Chain, Lazy
from knnlab.model.features.fitted import whitening
from knnlab.model.features.geometry import moments

__all__ = ["STEPS", "Chain", "fit", "moments", "output_shape", "parse", "text", "whitening"]

# Below this a derivative's filter has one tap, and is no derivative.
_SIGMA = Option("sigma", None, 0.125, 100)

STEPS: dict[str, Entry] = {
    "none": Entry(np.asarray, "Leave the samples as they are"),
    "blur": Entry(filters.blur, "Gaussian filter", Option("sigma", None, 0, 100), images=True),
    "laplacian": Entry(filters.laplacian, "Laplacian of Gaussian", _SIGMA, images=True),
    "gradient": Entry(
        filters.gradient,
        "The two first Gaussian derivatives, as channels",
        _SIGMA,
        (Option("power", 1, 1, 16, whole=True), Option("zoom", 1, 0.01, 16)),
        images=True,
    ),
    "normalize": Entry(scaling.normalize, "Divide each sample by its P-norm", Option("p", 2, 0.5, 100)),
    "demean": Entry(scaling.demean, "Subtract each sample's mean"),
    "recenter": Entry(geometry.recenter, "Shift the centroid to the middle", images=True),
    "derotate": Entry(geometry.derotate, "Turn the major axis upright", images=True),
    "deskew": Entry(
        geometry.deskew,
        "Shear the slant away, and shift the centroid to the middle",
        options=(Option("order", 1, 0, 5, whole=True),),
        images=True,
    ),
    "standardize": Entry(fitted.standardize, "Give each column mean 0 and variance 1", fitted=True),
    "pca": Entry(
        fitted.pca,
        "Centre, and project on N principal axes",
        Option("n", None, 1, limits.MAX_VALUES_PER_SAMPLE, whole=True),
        fitted=True,
    ),
}

# Every other step keeps a sample's shape.
_RESHAPES: dict[str, Callable[..., tuple[int, ...]]] = {
    "gradient": filters.gradient_shape,
    "pca": fitted.pca_shape,
}


def parse(text: str) -> tuple[Spec, ...]:
    """Read steps joined by commas."""
    steps = (spec.parse(part, STEPS, "feature step") for part in text.split(",") if part.strip())
    return tuple(step for step in steps if step.name != "none")


def text(steps: Sequence[Spec]) -> str:
    """The one spelling of these steps."""
    return ",".join(map(str, steps)) or "none"


def output_shape(steps: Sequence[Spec], sample_shape: Sequence[int]) -> tuple[int, ...]:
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
                "Give their shape with --image-shape H,W[,C]."
            )
        if step.name in _RESHAPES:
            shape = _RESHAPES[step.name](shape, **step.args)
            flattener = step if len(shape) == 1 < len(sample_shape) else None
            what = f"values in a sample after {step}"
            limits.at_most(math.prod(shape), limits.MAX_VALUES_PER_SAMPLE, what, "Shrink the samples.")
    return shape


def fit(steps: Sequence[Spec], x: np.ndarray) -> tuple[Chain, np.ndarray]:
    """Fit the steps on the training samples x. Returns the fitted chain, and x after it."""
    output_shape(steps, x.shape[1:])
    chain = Chain()
    for step in steps:
        ready = step(Lazy(chain, x)) if step.entry.fitted else partial(step.entry.function, **step.args)
        chain = Chain((*chain.maps, ready))
    return chain, chain(x)
