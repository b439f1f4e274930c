"""The syntax of steps, metrics and weightings: name[:value][:key=value]."""

import difflib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from knnlab.core.errors import KnnlabError


@dataclass(frozen=True)
class Option:
    """A number that an entry takes. With no default it is required."""

    name: str
    default: float | None
    low: float
    high: float
    whole: bool = False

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
    """One row of a table of steps, metrics or weightings."""

    function: Callable[..., Any]  #: takes `value` and `options` as keywords
    summary: str
    value: Option | None = None  #: may be written without its key
    options: tuple[Option, ...] = ()
    images: bool = False  #: needs images, not vectors
    fitted: bool = False  #: learns from the training samples

    @property
    def takes(self) -> dict[str, Option]:
        return {option.name: option for option in (self.value, *self.options) if option}

    def usage(self, name: str) -> str:
        """For example `gradient:SIGMA[:power=N][:zoom=N]`."""
        if self.value:
            value = f":{self.value.name.upper()}"
            name += value if self.value.default is None else f"[{value}]"
        return name + "".join(f"[:{option.name}=N]" for option in self.options)


@dataclass(frozen=True)
class Spec:
    """A parsed choice. Its text leaves out defaults, so that equal choices are spelt alike."""

    name: str
    entry: Entry
    args: dict[str, Any]

    def __call__(self, *inputs: Any) -> Any:
        return self.entry.function(*inputs, **self.args)

    def __str__(self) -> str:
        parts = [self.name]
        for key, option in self.entry.takes.items():
            if self.args[key] != option.default:
                parts.append(f"{self.args[key]}" if option is self.entry.value else f"{key}={self.args[key]}")
        return ":".join(parts)


def parse(text: str, table: Mapping[str, Entry], kind: str) -> Spec:
    """Read `text` as one of the table's entries. `kind` names them in messages."""
    name, *parts = (part.strip() for part in str(text).lower().split(":"))
    if name not in table:
        hint = "".join(f" Did you mean {close}?" for close in difflib.get_close_matches(name, table, 1))
        raise KnnlabError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(table)}.")
    entry = table[name]
    misuse = KnnlabError(f"Cannot read the {kind} {text!r}. Write it as {entry.usage(name)}.")
    args: dict[str, Any] = {}
    for part in parts:
        key, keyed, number = (piece.strip() for piece in part.rpartition("="))
        if not keyed and entry.value:
            key = entry.value.name
        if key not in entry.takes or key in args:
            raise misuse
        args[key] = entry.takes[key].read(number, text)
    args = {key: args.get(key, option.default) for key, option in entry.takes.items()}
    if None in args.values():
        raise misuse
    return Spec(name, entry, args)
