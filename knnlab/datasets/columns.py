"""Turn columns of known kinds into samples."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from knnlab.core.errors import KnnlabError
from knnlab.datasets import cells, labels, numerals, roles
from knnlab.datasets.cells import Cells, Text
from knnlab.datasets.contents import Levels, Part, Request, Table
from knnlab.datasets.refusals import Undecided, check_fits, listing


def by_name(table: Table, what: str) -> dict[str, Cells]:
    if not table.columns or not len(table.columns[0]):
        raise KnnlabError(f"{what} has no rows of data. Give a table with one row for each sample.")
    if repeated := [name for name, count in Counter(table.names).items() if count > 1]:
        raise KnnlabError(f"{what} has several columns named {listing(repeated)}. Give each its own name.")
    return dict(zip(table.names, map(numerals.glimpse, table.columns)))


def chosen(name: str, names: Sequence[str]) -> str | None:
    """The column that a user means by a name, or by first or last."""
    found = roles.find(name, names)
    return {"first": names[0], "last": names[-1]}.get(roles.key(name)) if found is None else found


def required(name: str, names: Sequence[str], flag: str, what: str) -> str:
    if (found := chosen(name, names)) is None:
        raise Undecided(f"{what} has no column {name!r}. Give {flag} one of {listing(names, 20)}.")
    return found


def block(columns: roles.Columns, what: str) -> np.ndarray | None:
    """A column of lists or images, which is then the whole sample."""
    found = {
        name: column for name, column in columns.items() if isinstance(column, np.ndarray) and column.ndim > 1
    }
    if len(found) > 1:
        raise Undecided(
            f"{what} has several columns of images or lists ({listing(found)}). Leave all but one out with --drop."
        )
    return next(iter(found.values()), None)


def in_order(names: Collection[str]) -> list[str]:
    """Tables number their pixels in different ways, so numbered columns go by their numbers."""
    if roles.are_pixels(names):
        return sorted(names, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])
    if all(map(str.isdecimal, names)) and roles.are_positions(sorted(names, key=int)):
        return sorted(names, key=int)
    return list(names)


def typed(table: Table, name: str) -> Text:
    """As numbers, codes such as 1.1 and 1.10, 1 and 01, or ones of twenty digits, would become one."""
    column = table.columns[table.names.index(name)]
    if isinstance(column, Text) or not table.as_typed:
        return cells.text_of(column)
    [text] = table.as_typed([name])
    return text.respelt("" if value in cells.MISSING else value for value in text.values)


def samples(
    table: Table, names: Sequence[str], categories: Collection[int], what: str, request: Request
) -> Part:
    """The columns `names` side by side. `categories` are positions among them."""
    columns = dict(zip(table.names, table.columns))
    values = _numbers(
        table, {name: columns[name] for at, name in enumerate(names) if at not in categories}, what, request
    )
    levels = {}
    for at in sorted(categories):
        text = _levels(typed(table, names[at]), request.like.levels[at] if request.like else ())
        if not request.like:
            [text] = labels.merged([text], f"column {names[at]!r}", request.notes)
        levels[at] = tuple(sorted(text.values))
        values[names[at]] = places(text.values, levels[at])[text.rows]
    check_fits(what, 2 * len(names) * max(column.nbytes for column in values.values()))
    return Part(np.stack([values[name] for name in names]).T, form="table", levels=levels)


def recoded(part: Part, levels: Levels) -> np.ndarray:
    """The part's samples with categories as positions in other `levels`, and -1 where these lack one."""
    changed = {at: places(ours, levels[at]) for at, ours in part.levels.items() if ours != levels[at]}
    if not changed:
        return part.x
    x = part.x.astype(np.result_type(part.x, np.float32))
    for at, moved in changed.items():
        x[:, at] = moved[x[:, at].astype(np.intp)]
    return x


def places(values: Sequence[str], levels: Sequence[str]) -> np.ndarray:
    place = {level: number for number, level in enumerate(levels)}
    return np.array([place.get(value, -1) for value in values], np.int32)


def _levels(column: Text, known: Sequence[str]) -> Text:
    """Levels are spelt as labels are, and as the training rows spell them."""
    spelt = labels.apart(column.values)
    exact, loose = set(known), {labels.loosely(level): level for level in known}
    return column.respelt(
        "" if value in cells.MISSING else value if value in exact else text if text in exact
        else loose.get(labels.loosely(text), text)
        for value, text in zip(column.values, spelt)
    )  # fmt: skip


def _numbers(table: Table, columns: roles.Columns, what: str, request: Request) -> dict[str, np.ndarray]:
    values = {name: column for name, column in columns.items() if not isinstance(column, Text)}
    texts = {name: column for name, column in columns.items() if isinstance(column, Text)}
    for name in list(texts):
        if (days := numerals.days(texts[name])) is not None:
            values[name] = days
            del texts[name]
    mark = "."
    if table.grouped or any("," in value for text in texts.values() for value in text.values):
        # Beside decimal commas, what was parsed as 1.2 may have been written 1.200.
        pointed = [
            name
            for name, column in columns.items()
            if isinstance(column, np.ndarray) and column.dtype.kind == "f"
        ]
        if table.as_typed and pointed:
            texts |= dict(zip(pointed, table.as_typed(pointed)))
        mark = numerals.decimal_mark(texts.values(), table.usual_mark, what)
        request.notes.append(
            f"The numbers of {what} were read with a decimal {'comma' if mark == ',' else 'point'}."
        )
    fix = "Correct or empty that cell" + (
        "." if request.like else ", or name the column with --category or --drop."
    )
    return values | {name: numerals.numbers(text, mark, name, what, fix) for name, text in texts.items()}
