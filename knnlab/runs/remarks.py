"""What a run says about its data: what was read, how it was split, and what looks wrong."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from knnlab.core import arrays, parallel
from knnlab.datasets import Dataset
from knnlab.datasets.cells import MISSING
from knnlab.datasets.refusals import listing
from knnlab.datasets.shapes import range_notes
from knnlab.runs.design import Design


def on_data(data: Dataset) -> Iterator[str]:
    counts = f"{len(data.train.y):,}" + (f" training and {len(data.test.y):,} test" if data.test else "")
    shape, classes = arrays.shape_text(data.train.x.shape[1:]), len(data.classes)
    yield (
        f"Read {data.name}: {counts} samples of {shape}, in {classes:,} class{'es' * (classes > 1)}: "
        f"{listing(data.classes, 3)}."
    )
    yield from data.notes
    if blanks := sorted(set(data.classes) & set(MISSING)):
        yield f"The label {listing(blanks)} counts as a class. If it marks a missing label, drop those rows."
    if data.test:
        yield from range_notes(data.train.x, data.test.x)


def on_design(data: Dataset, design: Design, split: str) -> Iterator[str]:
    n, evaluated = len(design.sample_ids), data.splits[design.sample_split]
    if design.held_out:
        share = design.held_out / len(data.train.y)
        yield f"The data has no test split, so {design.held_out:,} samples ({share:.0%}, {split}) are held out."
    if design.folds is not None:
        if data.test:
            yield "Cross-validation leaves the test split untouched."
        if twins := _has_twin([(evaluated.x, design.sample_ids)], design.folds).sum():
            yield f"{twins:,} of the {n:,} samples also occur in another fold, which flatters the accuracy."
        return
    sides = np.repeat([0, 1], [len(design.train_ids), n])
    if twins := _has_twin([(data.train.x, design.train_ids), (evaluated.x, design.sample_ids)], sides)[
        -n:
    ].sum():
        yield f"{twins:,} of the {n:,} test samples also occur in the training set."
    if unseen := np.isin(evaluated.y[design.sample_ids], data.train.y[design.train_ids], invert=True).sum():
        yield f"{unseen:,} test samples have a label that the training set lacks, and count as errors."


def _has_twin(parts: list[tuple[np.ndarray, np.ndarray]], groups: np.ndarray) -> np.ndarray:
    """Whether each of the rows x[ids] of these (x, ids) also occurs in another group.

    Whole rows are compared only where a fingerprint of a few columns repeats.
    """
    columns = np.random.default_rng(0).permutation(parts[0][0][0].size)[:64]

    def fingerprints(x: np.ndarray, ids: np.ndarray) -> np.ndarray:
        def of_block(block: slice) -> np.ndarray:
            return (arrays.flat(x[block]).take(columns, axis=1) * np.sqrt(columns + np.pi)).sum(axis=1)

        return np.concatenate(parallel.each(of_block, parallel.blocks(len(x), 4096)))[ids]

    _, kind, count = np.unique(
        np.concatenate([fingerprints(*part) for part in parts]), return_inverse=True, return_counts=True
    )
    places, start = defaultdict(list), 0
    for x, ids in parts:
        for at in np.flatnonzero(count[kind[start : start + len(ids)]] > 1):
            row = x[ids[at]].astype(np.float64) + 0.0  # adding zero turns -0.0 into 0.0
            places[hash(row.tobytes())].append(start + at)
        start += len(ids)
    twins = np.zeros(len(groups), bool)
    for same in places.values():
        if len(same) > 1:
            twins[same] = np.ptp(groups[same]) > 0
    return twins
