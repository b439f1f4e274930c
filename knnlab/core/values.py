"""The kinds of value that a setting takes. Each reads a flag's text, a form's field or a Python value."""

import re
from dataclasses import dataclass
from typing import Any

from knnlab.core import limits
from knnlab.core.errors import KnnlabError


def is_list(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str)


@dataclass(frozen=True)
class Word:
    """Checked by whatever uses it. In Python it may also be an object, such as an array or a function."""

    metavar: str

    def read(self, value: Any, flag: str) -> Any:
        return value


@dataclass(frozen=True)
class Words:
    """Any number of texts."""

    metavar: str

    def read(self, value: Any, flag: str) -> tuple[str, ...]:
        return tuple(map(str, value if is_list(value) else [value]))


@dataclass(frozen=True)
class Choice:
    choices: tuple[str, ...]

    @property
    def metavar(self) -> str:
        return "|".join(self.choices)

    def read(self, value: Any, flag: str) -> str:
        if (text := str(value).strip().lower()) not in self.choices:
            raise KnnlabError(f"{flag} is {text[:20]!r}. Choose from: {', '.join(self.choices)}.")
        return text


@dataclass(frozen=True)
class Flag:
    metavar = ""

    def read(self, value: Any, flag: str) -> bool:
        if isinstance(value, str) or value not in (True, False):
            raise KnnlabError(f"{flag} is {value!r}. Give True or False.")
        return bool(value)


@dataclass(frozen=True)
class Whole:
    low: int
    high: int
    word: str | None = None  #: may stand in place of a number

    @property
    def metavar(self) -> str:
        return f"N|{self.word}" if self.word else "N"

    def read(self, value: Any, flag: str) -> int | str:
        text = str(value).strip().lower()
        if text == self.word:
            return text
        if not (text.isdecimal() and len(text) < 20 and self.low <= int(text) <= self.high):
            other = f", or {self.word}" if self.word else ""
            raise KnnlabError(
                f"{flag} is {text[:20]}. Give a whole number from {self.low} to the limit of {self.high:,}{other}."
            )
        return int(text)


@dataclass(frozen=True)
class Size:
    """A number of samples, a share of them as a float below 1, or None for `all`."""

    metavar = "N|SHARE"

    def read(self, value: Any, flag: str) -> int | float | None:
        text = str(value).strip().lower()
        if text == "all":
            return None
        if share := re.fullmatch(r"(0?\.\d+|\d(?:\.\d+)?e-\d+)|(\d{1,2}(?:\.\d+)?) ?%", text):
            if 0 < (number := float(share[1]) if share[1] else float(share[2]) / 100) < 1:
                return number
        elif text.isdecimal() and len(text) < 20 and 1 <= int(text) <= limits.MAX_SAMPLES:
            return int(text)
        raise KnnlabError(
            f"{flag} is {text[:20]}. Give a whole number from 1 to the limit of {limits.MAX_SAMPLES:,}, or a "
            "share such as 0.3."
        )
