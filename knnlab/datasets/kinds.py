"""Decide what each column of a training table is: a number, a category, the group, or left out."""

from collections.abc import Collection
from dataclasses import dataclass

from knnlab.datasets import cells, numerals, roles
from knnlab.datasets.cells import Cells, Text
from knnlab.datasets.dataset import Column, Kind
from knnlab.datasets.refusals import Undecided, listing

ROW_NUMBERS, IDS = "row numbers", "an id"
_RESTATES, _ASKED = "restates the label", "as asked"
_GROUPS_TO_TELL = 20  # an id with fewer values is a category, such as five stores


@dataclass(frozen=True)
class Choices:
    """The user's choices, as the table's own names."""

    drop: Collection[str]
    keep: Collection[str]
    category: Collection[str]
    group: str | None
    find_group: bool


def decide(
    columns: roles.Columns, labels: Text | None, choices: Choices, what: str
) -> tuple[dict[str, Column], str | None]:
    """Each column's kind, and the group column. Without `labels`, nothing is left out unasked."""
    guessed = (
        {} if labels is None else {name: _guess(name, column, labels) for name, column in columns.items()}
    )
    if all(kind not in ("number", "category") for kind, _ in guessed.values()):  # a toy table's only features
        guessed = {name: guess for name, guess in guessed.items() if guess[1] != _RESTATES}
    group = choices.group
    if choices.find_group:
        features = {*choices.keep, *choices.category}
        found = [name for name, (kind, _) in guessed.items() if kind == "group" and name not in features]
        group = _only_group(found, columns, choices, what)
    decided = {}
    for name, column in columns.items():
        kind, why = guessed.get(name) or (_plain_kind(column), "")
        if name in choices.category:
            kind, why = "category", _ASKED
        elif name in choices.keep:
            kind, why = kind if kind in ("number", "category") else _plain_kind(column), _ASKED
        elif name == group:
            kind, why = "group", _ASKED if choices.group else why
        elif name in choices.drop:
            kind, why = "left out", _ASKED
        elif kind == "group":
            kind = "left out"
        decided[name] = described(name, column, kind, why)
    return decided, group


def described(name: str, column: Cells, kind: Kind, why: str = "") -> Column:
    return Column(name, kind, why, gaps=int(cells.gaps(column).sum()), values=cells.distinct(column))


def notes(decided: Collection[Column], what: str) -> list[str]:
    found = []
    if left := [
        f"{listing([column.name])} ({column.why})" for column in decided if column.kind == "left out"
    ]:
        more = f" and {len(left) - 8:,} more" if len(left) > 8 else ""
        found.append(f"Left out of the features of {what}: {', '.join(left[:8])}{more}.")
    if categories := [column.name for column in decided if column.kind == "category"]:
        found.append(f"Categories: {listing(categories)}.")
    if gaps := [column for column in decided if column.kind == "number" and column.gaps]:
        count = sum(column.gaps for column in gaps)
        found.append(f"Missing numbers: {count:,}, in {listing(column.name for column in gaps)}.")
    return found


def _plain_kind(column: Cells) -> Kind:
    """The kind of a column that must be a feature."""
    if isinstance(column, Text) and not numerals.are_numbers(column):
        return "category" if column.declared or numerals.days(column) is None else "number"
    return "number"


def _guess(name: str, column: Cells, labels: Text) -> tuple[Kind, str]:
    if cells.gaps(column).all():
        return "left out", "empty"
    if roles.is_row_number(name, column):
        return "left out", ROW_NUMBERS
    if roles.restates(column, labels):
        return "left out", _RESTATES
    if roles.is_id(name, column):
        values = cells.distinct(column)
        if values in (1, len(column) - cells.gaps(column).sum()):
            return "left out", IDS
        if roles.is_person(name) or values >= _GROUPS_TO_TELL:
            return "group", IDS
        return "category", "an id with few values"
    if not isinstance(column, Text):
        return ("left out", "dates") if roles.are_day_numbers(name, column) else ("number", "")
    if numerals.are_numbers(column):
        return "number", ""
    if len(column.values) == 1 and len(column) >= roles.ROWS_TO_TELL:
        return "left out", "one value"
    if not column.declared and roles.are_dates(column):
        return "left out", "dates"
    return ("left out", "free text") if roles.is_free(column) else ("category", "")


def _only_group(names: list[str], columns: roles.Columns, choices: Choices, what: str) -> str | None:
    names = [name for name in names if name not in choices.drop] or names
    if not names:
        return None
    first = cells.text_of(columns[names[0]])
    if not all(roles.restates(columns[name], first) for name in names[1:]):
        shown = ", ".join(f"{name!r} ({cells.distinct(columns[name]):,} values)" for name in names)
        raise Undecided(
            f"Rows of {what} may belong together by {shown}. Name the one to keep on one side of every "
            "split with --group, or give --group none."
        )
    return names[0]
