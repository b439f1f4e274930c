"""What a run says about its data: what was read, how it was split, and what looks wrong."""

from collections.abc import Iterator

import numpy as np

from knnlab.core import arrays
from knnlab.datasets import Dataset
from knnlab.datasets.cells import MISSING
from knnlab.datasets.refusals import listing
from knnlab.datasets.shapes import range_notes
from knnlab.runs import groups
from knnlab.runs.design import Design
from knnlab.runs.settings import Settings


def on_data(data: Dataset) -> Iterator[str]:
    counts = f"{len(data.train.y):,}" + (f" training and {len(data.test.y):,} test" if data.test else "")
    shape = arrays.shape_text(data.train.x.shape[1:])
    classes = "1 class" if len(data.classes) == 1 else f"{len(data.classes):,} classes"
    yield f"Read {data.name}: {counts} samples of {shape}, in {classes}: {listing(data.classes, 3)}."
    yield from data.notes
    if blanks := sorted(set(data.classes) & set(MISSING)):
        yield f"The label {listing(blanks)} counts as a class. If it marks a missing label, drop those rows."
    if data.test:
        yield from range_notes(data.train.x, data.test.x)


def on_design(data: Dataset, plan: Design, asked: Settings) -> Iterator[str]:
    """`asked` are the settings before their defaults were filled in."""
    evaluated, settings = data.splits[plan.sample_split], plan.settings
    if plan.held_out:
        how = f"{plan.held_out / len(data.train.y):.0%}, {settings.split}"
        if data.group_column:
            how += f", by {data.group_column!r}"
        yield f"The data has no test split, so {plan.held_out:,} samples ({how}) are held out."
    if plan.folds is not None and data.test:
        yield "Cross-validation leaves the test split untouched."
    if not asked.features and settings.features != "none":
        why = (
            "numbers and categories count alike"
            if data.categories
            else "no column's units outweigh the others"
        )
        yield f"The columns are standardized, so that {why}. With --features none they stay as they are."
    if not asked.score and settings.score != "accuracy":
        share = np.bincount(data.train.y[plan.train_ids]).max() / len(plan.train_ids)
        yield f"One class holds {share:.0%} of the training samples, so the score is balanced accuracy."
    if data.form == "photos" and not any(step.entry.identity for step in settings.pipeline.steps):
        yield "Pixels say little about photos. --features embed compares them through a pretrained network."
    if settings.pipeline.metric.own or settings.pipeline.weights.own:
        yield "The run uses a Python function, so it cannot be repeated from the store."
    if unseen := np.isin(evaluated.y[plan.sample_ids], data.train.y[plan.train_ids], invert=True).sum():
        yield f"{unseen:,} test samples have a label that the training set lacks, and count as errors."


def on_overlap(data: Dataset, plan: Design, predicted: np.ndarray) -> Iterator[str]:
    """A source's own test split is never redrawn, so it may share copies or groups with the training set."""
    tested = data.splits[plan.sample_split]
    if plan.sample_split != "test" or tested.groups is None or data.train.groups is None:
        return
    shared = np.isin(tested.groups[plan.sample_ids], data.train.groups[plan.train_ids])
    if shared.any():
        kept = groups.kept_together(data)
        how = "also occur in" if kept == ("copies",) else f"share their {kept[0]!r} with"
        text = f"{shared.sum():,} of the {len(shared):,} test samples {how} the training set"
        right = (predicted == tested.y[plan.sample_ids])[~shared]
        if len(right):
            yield f"{text}. Without them, {right.sum():,} of {len(right):,} are correct: {right.mean():.2%}."
        else:
            yield f"{text}, so the accuracy says nothing about new ones."
