"""The step `embed`: images through a pretrained network, as unit vectors."""

import numpy as np

from knnlab.core import arrays, limits, parallel, progress
from knnlab.core.errors import KnnlabError
from knnlab.model.features.embed import checkpoint, memo
from knnlab.model.features.embed.checkpoint import identity, installed
from knnlab.model.features.embed.memo import kept_for

__all__ = ["DEFAULT", "embed", "embed_shape", "identity", "installed", "kept_for"]

DEFAULT = "facebook/dinov2-small"
_SAVED_EVERY = 256  # images, so that an interrupted run loses little


def embed(images: np.ndarray, model: str) -> np.ndarray:
    """Only images that have no vector on disk go through the network, and torch is imported only for them."""
    weights = identity(model)
    keys, first, back = np.unique(memo.keys_of(images), return_index=True, return_inverse=True)
    found = list(memo.recall(weights, keys))
    missing = np.setdiff1d(np.arange(len(keys)), np.concatenate([[], *(at for at, _ in found)]))
    if len(missing):
        from knnlab.model.features.embed import network

        loaded = network.load(checkpoint.folder_of(model), weights)
        with progress.task("Embedding", len(missing)) as advance:
            for block in parallel.blocks(len(missing), _SAVED_EVERY):
                at = missing[block]
                found.append((at, loaded(images[first[at]], advance)))
                memo.keep(weights, keys[at], found[-1][1])
    vectors = np.empty((len(keys), found[0][1].shape[1]), np.float32)
    for at, part in found:
        vectors[at] = part
    return vectors[back]


def embed_shape(shape: tuple[int, ...], model: str, **_: int) -> tuple[int, ...]:
    """The width is what the model's configuration says, so that a run is checked without loading it."""
    if shape[2:] not in ((), (1,), (3,)):
        raise KnnlabError(
            f"embed takes grey or RGB images, but these are {arrays.shape_text(shape)}. "
            "Give 1 or 3 channels, and put embed before any step that adds some."
        )
    config = checkpoint.config_of(model)
    widths = (config.get(name) for name in ("projection_dim", "hidden_sizes", "hidden_size"))
    return (int(np.ravel(next(filter(None, widths), limits.MAX_VALUES_PER_SAMPLE))[-1]),)
