"""The syntax of steps, metrics and weightings: name[:value][:key=value]."""

import difflib
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from knnlab.core.errors import KnnlabError


@dataclass(frozen=True)
class Option:
    """A number that an entry takes, or a text if its default is one. With no default it is required."""

    name: str
    default: float | str | None
    low: float = 0
    high: float = math.inf
    whole: bool = False

    @property
    def is_text(self) -> bool:
        return isinstance(self.default, str)

    def read(self, text: str, within: str) -> float:
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not self.low <= number <= self.high or (self.whole and number % 1):
            kind = "a whole number" if self.whole else "a number"
            raise KnnlabError(
                f"In {within!r}, {self.name} is {text!r}. Give {kind} from {self.low:g} to {self.high:g}."
            )
        return int(number) if number % 1 == 0 else number


@dataclass(frozen=True)
class Entry:
    """What the rows of the tables of steps, metrics and weightings have in common."""

    function: Callable[..., Any]  #: takes `value` and `options` as keywords
    summary: str
    value: Option | None = None  #: may be written without its key
    options: tuple[Option, ...] = ()
    _: KW_ONLY
    images: bool = False  #: needs images, not vectors

    @property
    def takes(self) -> dict[str, Option]:
        return {option.name: option for option in (self.value, *self.options) if option}

    def usage(self, name: str) -> str:
        """For example `gradient:SIGMA[:power=N][:zoom=N]`."""
        if self.value:
            value = f":{self.value.name.upper()}"
            name += value if self.value.default is None else f"[{value}]"
        return name + "".join(f"[:{option.name}=N]" for option in self.options)


E = TypeVar("E", bound=Entry, covariant=True)


@dataclass(frozen=True)
class Spec(Generic[E]):
    """A parsed choice. Its text leaves out defaults, so that equal choices are spelt alike."""

    name: str
    entry: E
    args: dict[str, Any]
    own: bool = False  #: a user's Python function, which no table lists

    def __call__(self, *inputs: Any) -> Any:
        return self.entry.function(*inputs, **self.args)

    def __str__(self) -> str:
        return self._text(
            [key for key, option in self.entry.takes.items() if self.args[key] != option.default]
        )

    @property
    def resolved(self) -> str:
        """With every option written out, so that it keeps its meaning when a default changes."""
        return self._text(list(self.args))

    def _text(self, keys: list[str]) -> str:
        keyless = self.entry.value and self.entry.value.name
        parts = (f"{self.args[key]}" if key == keyless else f"{key}={self.args[key]}" for key in keys)
        return ":".join([self.name, *parts])


def of_function(function: Callable, row: type[E]) -> Spec[E]:
    name = getattr(function, "__name__", type(function).__name__)
    return Spec(f"{name}()", row(function, "A Python function"), {}, own=True)


def parse(text: str, table: Mapping[str, E], kind: str) -> Spec[E]:
    """Read `text` as one of the table's entries. `kind` names them in messages."""
    name, *parts = (part.strip() for part in str(text).lower().split(":"))
    if name not in table:
        hint = "".join(f" Did you mean {close}?" for close in difflib.get_close_matches(name, table, 1))
        raise KnnlabError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(table)}.")
    entry = table[name]
    if entry.value and entry.value.is_text:  # such as a path, with its own colons and capitals
        value = text.partition(":")[2].strip()
        if value and Path(os.path.expanduser(value)).is_dir():  # noqa: PTH111  (Path's own raises on ~typo)
            value = str(Path(value).expanduser().resolve())  # so that the run works from any folder
        return Spec(name, entry, {entry.value.name: value or entry.value.default})
    misuse = KnnlabError(f"Cannot read the {kind} {text!r}. Write it as {entry.usage(name)}.")
    args: dict[str, Any] = {}
    for part in parts:
        key, equals, number = (piece.strip() for piece in part.rpartition("="))
        if not equals and entry.value:
            key = entry.value.name
        if key not in entry.takes or key in args:
            raise misuse
        args[key] = entry.takes[key].read(number, text)
    args = {key: args.get(key, option.default) for key, option in entry.takes.items()}
    if None in args.values():
        raise misuse
    return Spec(name, entry, args)
