"""Read a later table, for testing or to be classified, as the training table was read."""

import math
from dataclasses import replace

from knnlab.core.errors import KnnlabError
from knnlab.datasets import columns, label_column, roles, tables
from knnlab.datasets.contents import Part, Request, Table, Template
from knnlab.datasets.refusals import listing


def matched(table: Table, like: Template, what: str, request: Request, *, explicit: bool = False) -> Part:
    """An `explicit` table is an X: it holds no label, and no id unless it is too wide."""
    table = _as_training_numbered(table, like)
    found = columns.by_name(table, what)
    label = None if explicit else _label_given(table, like, what, request)
    dropped = {roles.find(name, found) for name in request.drop}
    whole = columns.block({name: found[name] for name in found if name not in dropped}, what)
    names = [] if whole is not None else _by_name(table, like)
    if names and label in names:  # `last` is a feature in a file with no label, or in another order
        label = None
    taken = {label, *(names or ())}
    rest = {name: column for name, column in found.items() if column.ndim == 1 and name not in taken}
    size = math.prod(request.shape or ())
    ids = [] if names is None and len(rest) <= size else _ids(rest, like)
    rest = {name: column for name, column in rest.items() if name not in ids}
    if label is None and not explicit:
        label = _label(table, rest, like, len(rest) - size if names is None else None, what, request)
        rest = {name: column for name, column in rest.items() if name != label}
    if names is None:
        names = _by_order(rest, like, what)
        if like.levels and len(names) != size:
            raise KnnlabError(
                f"{what} has {len(names):,} feature columns, not {size:,}. Give the training columns."
            )
    part = (
        Part(whole, form=table.form)
        if whole is not None
        else columns.samples(table, names, like.levels, what, request)
    )
    if request.labelled:
        if label is not None:
            request.notes.append(f"The label is column {label!r}.")
        id_column = roles.find(like.id_column, found)
    else:
        id_column = ids[0] if ids else None
    group = roles.find(like.group_column, found)
    return replace(
        part,
        columns=tuple(names) or None,
        labels=tables.labels_of(table, label, what) if label is not None and request.labelled else None,
        class_names=table.class_names.get(label or "", ()),
        id_column=id_column,
        ids=None if id_column is None else columns.typed(table, id_column).array(),
        groups=None if group is None else columns.typed(table, group),
    )


def _label_given(table: Table, like: Template, what: str, request: Request) -> str | None:
    """--label holds for a test table too, unless that has the training label by name."""
    if request.label is None:
        return None
    if not request.labelled:
        return columns.chosen(request.label, table.names)
    known = roles.find(like.label_column, table.names)
    return (
        known
        if known and not known.isdecimal()
        else columns.required(request.label, table.names, "--label", what)
    )


def _as_training_numbered(table: Table, like: Template) -> Table:
    """Without a header or a label, the columns after the label's place have moved up by one."""
    wanted, label = like.columns or (), like.label_column or ""
    if not (wanted and all(map(str.isdecimal, (*wanted, label))) and roles.are_positions(table.names)):
        return table
    last = max(int(name) for name in (*wanted, label, like.id_column or "0") if name.isdecimal())
    if len(table.names) != last or len(table.names) == len(wanted):
        return table
    names = [str(at + (at >= int(label))) for at in range(last)]
    ours, as_typed = dict(zip(names, table.names)), table.as_typed
    return replace(
        table, names=names, as_typed=as_typed and (lambda some: as_typed([ours[name] for name in some]))
    )


def _by_name(table: Table, like: Template) -> list[str] | None:
    """This table's name for each training column, if it has them all."""
    if not like.columns:
        return None
    # Numbers say which column is which only in a table that is laid out as the training table was.
    numbered = all(map(str.isdecimal, like.columns)) and roles.are_positions(table.names)
    if numbered and (like.label_column is None or len(table.names) == len(like.columns)):
        return None
    ours = {roles.key(name): name for name in table.names} | {name: name for name in table.names}
    names = [ours.get(name, ours.get(roles.key(name))) for name in like.columns]
    return None if None in names else [name for name in names if name is not None]


def _by_order(rest: roles.Columns, like: Template, what: str) -> list[str]:
    names, wanted = columns.in_order(rest), like.columns or ()
    if not names:
        raise KnnlabError(f"{what} has no feature columns. Check its separator and --label.")
    numbered = all(map(str.isdecimal, wanted)) or roles.are_positions(names)
    if not numbered and not (roles.are_pixels(names) and roles.are_pixels(wanted)):
        ours = set(map(roles.key, names))
        missing = [name for name in wanted if roles.key(name) not in ours]
        raise KnnlabError(
            f"{what} lacks the training columns {listing(missing or wanted)}; it has {listing(names)}. Name them alike."
        )
    return names


def _ids(rest: roles.Columns, like: Template) -> list[str]:
    taken = {
        roles.key(name)
        for name in (*(like.columns or ()), like.label_column or "label")
        if not name.isdecimal()
    }
    return roles.ids(
        {name: rest[name] for name in rest if roles.key(name) not in taken and name != like.label_column},
        like.id_column,
    )


def _label(
    table: Table, rest: roles.Columns, like: Template, spare: int | None, what: str, request: Request
) -> str | None:
    """`spare` is the number of columns beyond the features, where those go by order."""
    named = next(filter(label_column.is_label_name, rest), None)
    known = roles.find(like.label_column, rest)
    if known is not None and not (known.isdecimal() and spare is not None and spare < 1):
        return known
    if named or not rest or (spare is not None and spare < 1) or (not request.labelled and spare != 1):
        return named
    if spare is None:  # a column that training left out is no label
        others = [name for name in rest if roles.key(name) not in like.left_out]
        if len(others) <= 1:
            return others[0] if others else None
    return label_column.guess(rest, table.likely_label, what)
