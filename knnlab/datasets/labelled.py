"""Make one Dataset of a source, and of a second one for testing."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from knnlab.core import arrays, limits
from knnlab.core.errors import KnnlabError
from knnlab.datasets import cells, columns, formats, labels, roles, shapes
from knnlab.datasets.cells import Text
from knnlab.datasets.contents import Part, Request, Table, Template
from knnlab.datasets.dataset import Dataset, Split
from knnlab.datasets.refusals import unlabelled


def load(
    source: Any,
    *,
    test: Any = None,
    label: str | None = None,
    image_shape: str | Sequence[int] | None = None,
    drop: Iterable[str] = (),
    keep: Iterable[str] = (),
    category: Iterable[str] = (),
    group: Any = None,
) -> Dataset:
    """Read labelled data: a built-in name, a path, an (X, y) pair or a DataFrame.

    `test` is another such source, which replaces the test split, and `image_shape` turns flat rows into
    images. `label`, `drop`, `keep` and `category` name a table's columns. `group` is a column, "none",
    or an array with one value for each training row.
    """
    by_row = group is not None and not isinstance(group, str | int)
    request = Request(
        label=None if label is None else str(label),
        drop=_listed(drop),
        keep=_listed(keep),
        category=_listed(category),
        group="none" if by_row else None if group is None else str(group),
        shape=arrays.parse_shape(image_shape),
    )
    name = test_name = formats.name_of(source)
    found = formats.read(source, request)
    train = formats.as_part(found.train, name, request)
    train = shapes.checked(train, name, request, "Correct --image-shape or leave it out.")
    if by_row:
        train = replace(train, groups=_groups_given(group, len(train.x)))
    request = replace(request, shape=train.x.shape[1:], photos=train.form == "photos", like=_training(train))
    held = found.test
    if test is not None:
        test_name = formats.name_of(test)
        other = formats.read(test, request)
        held = other.test or other.train
        if other.test:
            request.notes.append(f"The test samples are the test split of {test_name}.")
    what = f"{test_name} (test)"
    later = held and shapes.checked(formats.as_part(held, test_name, request), what, request)
    if not train.decided:  # --label may be meant for a test table
        _refuse_column_choices(name, request, label_used=train.form == "series" or isinstance(held, Table))
    class_names = train.class_names or (later.class_names if later else ())
    parts = [_with_labels(train, name, class_names, request)]
    if later:
        if _is_labelled(later, parts[0].labels, what):
            parts.append(_with_labels(later, what, class_names, request))
        else:
            request.notes.append(unlabelled(test_name))
    classes, ys = _classes([part.labels for part in parts], class_names, request)
    levels = {
        at: tuple(sorted({level for part in parts for level in part.levels[at]})) for at in train.levels
    }
    splits = [
        Split(columns.recoded(part, levels), y, _names(part), part.ids, groups)
        for part, y, groups in zip(parts, ys, _groups(parts))
    ]
    return Dataset(
        name=cells.storable(name),
        train=splits[0],
        test=splits[1] if len(splits) > 1 else None,
        classes=classes,
        columns=train.columns,
        notes=tuple(dict.fromkeys(request.notes)),
        builtin=formats.is_builtin(source),
        levels=levels,
        form=train.form or "vectors",
        decided=train.decided,
        label_column=train.label_column,
        id_column=train.id_column,
        group_column=train.group_column,
    )


def _listed(names: Iterable[str] | None) -> list[str]:
    return [
        str(name) for name in ([names] if isinstance(names, str | int) else () if names is None else names)
    ]


def _refuse_column_choices(name: str, request: Request, label_used: bool) -> None:
    given = {
        "--label": request.label is not None and not label_used,
        "--drop": request.drop,
        "--keep": request.keep,
        "--category": request.category,
        "--group": request.group not in (None, "none"),
    }
    if flag := next((flag for flag, value in given.items() if value), None):
        raise KnnlabError(f"{name} is not a table, so it has no column for {flag} to name. Leave {flag} out.")


def _training(part: Part) -> Template:
    return Template(
        columns=part.columns,
        levels=part.levels,
        form=part.form or "vectors",
        label_column=part.label_column,
        id_column=part.id_column,
        group_column=part.group_column,
        left_out=frozenset(roles.key(column.name) for column in part.decided if column.kind != "label"),
    )


def _is_labelled(test: Part, training: Text, what: str) -> bool:
    """Publishers hide test labels by leaving them empty, or by writing -1."""
    hidden = {"", "-1"}.difference(training.values)
    return test.labels is None or not hidden.issuperset(labels.spelt(test.labels, what).values)


def _with_labels(part: Part, what: str, names: Sequence[str], request: Request) -> Part:
    """The part with its labels spelt, and without the rows that have none."""
    if part.labels is None:
        raise KnnlabError(f"{what} has no labels. Add them, or classify it with `knnlab predict`.")
    text = labels.spelt(part.labels, what, names)
    if len(text) != len(part.x):
        raise KnnlabError(
            f"There are {len(part.x):,} samples but {len(text):,} labels in {what}. Give one for each."
        )
    if not isinstance(part.labels, Text):  # a table's were looked at when its column was chosen
        labels.check_classes(text, what)
    if "" not in text.values:
        return replace(part, labels=text)
    rows = np.flatnonzero(text.rows != text.values.index(""))
    if not len(rows):
        raise KnnlabError(
            f"No row of {what} has a label. Fill them in, or classify it with `knnlab predict`."
        )
    request.notes.append(
        f"Left out {len(text) - len(rows):,} of {len(text):,} rows of {what}, which have no label."
    )
    kept = {
        name: value[rows] for name in ("names", "ids", "groups") if (value := getattr(part, name)) is not None
    }
    return replace(part, x=arrays.take(part.x, rows), labels=text[rows], **kept)


def _classes(
    texts: list[Text], names: Sequence[str], request: Request
) -> tuple[tuple[str, ...], list[np.ndarray]]:
    """Number the classes of all the parts together."""
    texts = labels.merged(texts, "the labels", request.notes)
    classes = labels.ordered((value for text in texts for value in text.values), names)
    limits.at_most(len(classes), limits.MAX_CLASSES, "classes", "Check which column is the label.")
    return classes, [columns.places(text.values, classes)[text.rows] for text in texts]


def _groups_given(group: Any, rows: int) -> Text:
    values = np.asarray(group)
    if values.shape != (rows,):
        raise KnnlabError(
            f"--group has shape {values.shape}. Give one value for each of the {rows:,} training rows."
        )
    return cells.text_of(values)


def _groups(parts: list[Part]) -> list[np.ndarray | None]:
    """Groups are numbered by their sorted names. A row with none is a group of its own."""
    names = sorted(
        {value for part in parts if part.groups for value in part.groups.values}.difference(cells.MISSING)
    )
    count = len(names)
    found: list[np.ndarray | None] = []
    for part in parts:
        groups = None
        if part.groups:
            groups = columns.places(part.groups.values, names)[part.groups.rows]
            alone = np.flatnonzero(groups < 0)
            groups[alone] = count + np.arange(len(alone))
            count += len(alone)
        found.append(groups)
    return found


def _names(part: Part) -> np.ndarray | None:
    return None if part.names is None else np.array([cells.storable(str(name)) for name in part.names])
