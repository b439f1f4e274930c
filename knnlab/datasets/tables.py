"""Make training samples and labels of a table, whichever format it came in."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from knnlab.core.errors import KnnlabError
from knnlab.datasets import columns, kinds, label_column, numerals, roles, shapes
from knnlab.datasets.cells import Text
from knnlab.datasets.contents import Part, Request, Table
from knnlab.datasets.dataset import Column
from knnlab.datasets.refusals import Undecided, listing


def labelled(table: Table, what: str, request: Request) -> Part:
    try:
        return _labelled(table, what, request)
    except Undecided as error:
        error.columns = tuple(table.names)
        raise


def _labelled(table: Table, what: str, request: Request) -> Part:
    found = columns.by_name(table, what)
    choices = _choices(table.names, what, request)
    if request.label is None:
        features = {*choices.drop, *choices.keep, choices.group}
        rest = {name: column for name, column in found.items() if name not in features}
        label = label_column.guess(rest, table.likely_label, what)
        label_column.check_classes(label, found[label], what)
    else:
        label = columns.required(request.label, table.names, "--label", what)
    if label in (*choices.drop, *choices.keep, choices.group):
        raise Undecided(
            f"Column {label!r} of {what} is the label, so it cannot be given to --drop, --keep or --group."
        )
    labels = labels_of(table, label, what)
    part = _features(
        table, {name: found[name] for name in found if name != label}, labels, choices, what, request
    )
    request.notes.append(f"The label is column {label!r}.")
    decided = {column.name: column for column in (*part.decided, kinds.described(label, labels, "label"))}
    in_order = tuple(decided[name] for name in table.names if name in decided)
    return replace(
        part,
        labels=labels,
        label_column=label,
        decided=in_order,
        class_names=table.class_names.get(label, ()),
    )


def explicit(table: Table, what: str, request: Request) -> Part:
    """The X of an (X, y) pair, of which nothing is left out unasked."""
    return _features(
        table, columns.by_name(table, what), None, _choices(table.names, what, request), what, request
    )


def labels_of(table: Table, name: str, what: str) -> Text:
    if table.columns[table.names.index(name)].ndim > 1:
        raise KnnlabError(
            f"Column {name!r} of {what} holds lists or images. Give --label a column of classes."
        )
    text = columns.typed(table, name)
    if (
        table.as_typed
        and all(re.fullmatch(r"([+-]?\d*,?\d+)?", value) for value in text.values)
        and not any(re.fullmatch(numerals.MAYBE_THOUSANDS, value) for value in text.values)
    ):
        return text.respelt(value.replace(",", ".") for value in text.values)
    return text


def _choices(names: Sequence[str], what: str, request: Request) -> kinds.Choices:
    drop, keep, category = (
        {columns.required(name, names, flag, what) for name in given}
        for flag, given in (
            ("--drop", request.drop),
            ("--keep", request.keep),
            ("--category", request.category),
        )
    )
    if both := drop & (keep | category):
        raise Undecided(f"{listing(sorted(both))} cannot be both left out and used. Take it off --drop.")
    group = (
        None
        if request.group in (None, "none")
        else columns.required(str(request.group), names, "--group", what)
    )
    return kinds.Choices(drop, keep, category, group, find_group=request.group is None)


def _features(
    table: Table,
    found: roles.Columns,
    labels: Text | None,
    choices: kinds.Choices,
    what: str,
    request: Request,
) -> Part:
    whole = columns.block({name: found[name] for name in found if name not in choices.drop}, what)
    # An image may have thousands of pixels, and nothing is to be decided about them.
    pixels = _pixels(found, choices, request)
    rest = {name: column for name, column in found.items() if column.ndim == 1 and name not in pixels}
    rest |= {name: columns.typed(table, name) for name in choices.category if name in rest}
    decided, group = kinds.decide(rest, labels, choices, what)
    used = [name for name, column in decided.items() if column.kind in ("number", "category")]
    if whole is not None:
        decided |= {name: replace(decided[name], kind="left out", why="beside the samples") for name in used}
        part = Part(whole, form=table.form)
    else:
        names = [name for name in found if name in pixels or name in used] if pixels else used
        part = _side_by_side(table, names, decided, what, request)
    request.notes.extend(kinds.notes(decided.values(), what))
    unique = [
        c.name
        for c in decided.values()
        if c.why in (kinds.IDS, kinds.ROW_NUMBERS) and c.values == len(part.x)
    ]
    id_column = next(iter(roles.ids({name: found[name] for name in unique})), None)
    return replace(
        part,
        decided=tuple(decided.values()),
        id_column=id_column,
        ids=None if id_column is None else columns.typed(table, id_column).array(),
        group_column=group,
        groups=None if group is None else columns.typed(table, group),
    )


def _pixels(found: roles.Columns, choices: kinds.Choices, request: Request) -> set[str]:
    named = {*choices.drop, *choices.category, choices.group}
    numbers = {name for name, column in found.items() if isinstance(column, np.ndarray) and column.ndim == 1}
    numbered = {name for name in numbers - named if name.isdecimal() and not roles.is_id(name, found[name])}
    if request.shape or (
        roles.image_side(len(numbered)) and all(np.asarray(found[n]).dtype == np.uint8 for n in numbered)
    ):
        return numbered or {name for name in numbers - named if roles.are_pixels([name])}
    return {name for name in numbers - named if roles.are_pixels([name])}


def _side_by_side(
    table: Table, names: list[str], decided: dict[str, Column], what: str, request: Request
) -> Part:
    if not names:
        left = [column.name for column in decided.values()]
        fix = f"Use --keep for some of {listing(left)}." if left else "Check its separator and --label."
        raise Undecided(f"{what} has no feature columns. {fix}")
    names = columns.in_order(names)
    categories = {at for at, name in enumerate(names) if name in decided and decided[name].kind == "category"}
    if categories and request.shape:
        raise KnnlabError(
            f"{what} has categories ({listing(names[at] for at in sorted(categories))}), which no image has. "
            "Leave them out with --drop, or leave out --image-shape."
        )
    part = columns.samples(table, names, categories, what, request)
    # Numbered columns keep their numbers only where later rows need them to find the features.
    unnamed = roles.are_positions(names)
    needed = any(
        c.kind in ("left out", "group") and c.why != kinds.ROW_NUMBERS and c.name.isdecimal()
        for c in decided.values()
    )
    part = replace(part, columns=None if unnamed and not needed else tuple(names))
    side = roles.image_side(len(names))
    if not side or request.shape or categories:
        return part
    if roles.are_pixels(names) or (unnamed and all(map(shapes.are_bytes, part.x.T))):
        request.notes.append(f"The {len(names):,} feature columns are taken as an image of {side} x {side}.")
        return replace(part, x=part.x.reshape(-1, side, side))
    return part
