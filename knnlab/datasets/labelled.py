"""Make one Dataset of a source, and of a second one for testing."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from knnlab.core import arrays, limits
from knnlab.core.errors import KnnlabError
from knnlab.datasets import formats, labels, shapes
from knnlab.datasets.contents import Part, Request
from knnlab.datasets.dataset import Dataset, Split


def load(
    source: Any,
    *,
    test: Any = None,
    label: str | None = None,
    image_shape: str | Sequence[int] | None = None,
) -> Dataset:
    """Read labelled data: a built-in name, a path, an (X, y) pair or a DataFrame.

    `test` is another such source, which replaces the test split. `label` names a table's label
    column, and `image_shape` turns flat rows into images.
    """
    request = Request(label=None if label is None else str(label), shape=arrays.parse_shape(image_shape))
    name = test_name = formats.name_of(source)
    found = formats.read(source, request)
    train = shapes.checked(found.train, name, request, "Correct --image-shape or leave it out.")
    request = replace(
        request, shape=train.x.shape[1:], columns=train.columns, likely_label=train.label_column
    )
    held, class_names = found.test, found.class_names
    if test is not None:
        test_name = formats.name_of(test)
        other = formats.read(test, request)
        held, class_names = other.test or other.train, class_names or other.class_names
        if other.test:
            request.notes.append(f"The test samples are the test split of {test_name}.")
    parts = [(train, name)]
    if held:
        what = f"{test_name} (test)"
        parts.append((shapes.checked(held, what, request), what))
    classes, splits = _encode(parts, class_names)
    return Dataset(
        labels.storable(name),
        splits[0],
        splits[1] if held else None,
        classes,
        train.columns,
        tuple(dict.fromkeys(request.notes)),
        formats.is_builtin(source),
    )


def _names(part: Part) -> np.ndarray | None:
    return None if part.names is None else np.array([labels.storable(str(name)) for name in part.names])


def _encode(parts: list[tuple[Part, str]], names: Sequence[str]) -> tuple[tuple[str, ...], list[Split]]:
    """Number the classes of all the parts together."""
    spelt = []
    for part, what in parts:
        if part.labels is None:
            raise KnnlabError(f"{what} has no labels. Add them, or classify it with `knnlab predict`.")
        texts, rows = labels.distinct(part.labels, what, names)
        if len(rows) != len(part.x):
            raise KnnlabError(
                f"There are {len(part.x):,} samples but {len(rows):,} labels in {what}. Give one for each."
            )
        spelt.append((texts, rows))
    classes = labels.ordered((text for texts, _ in spelt for text in texts), names)
    limits.at_most(len(classes), limits.MAX_CLASSES, "classes", "Check which column is the label.")
    position = {text: number for number, text in enumerate(classes)}
    return classes, [
        Split(part.x, np.array([position[text] for text in texts], np.int32)[rows], _names(part))
        for (part, _), (texts, rows) in zip(parts, spelt)
    ]
