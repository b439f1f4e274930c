"""The one exception that stands for a user's mistake, and how each front words it."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

# Users' own text is quoted, or part of a path.
_QUOTED = r"""(?<!\w)'[^']*'|"[^"]*"|`[^`]*`"""
_VALUE = r" (?:\d+|none|auto|loo|first|last|ordered|balanced)\b"
_FLAG = re.compile(rf"{_QUOTED}|(?<![^\s(])(--[a-z]+(?:-[a-z]+)*)(?![\w/-]|\.\w)({_VALUE})?")


class KnnlabError(ValueError):
    """Something the user can put right. The message is one line, and names the cause and the fix.

    It is written with the command line's flags. The other fronts put their own words in with `reword`.
    """


def reword(text: object, word: Callable[[str, str | None], str]) -> str:
    """Replace each flag, and a plain value after it, by word(flag, value)."""
    return _FLAG.sub(
        lambda found: word(found[1], found[2] and found[2][1:]) if found[1] else found[0], str(text)
    )


def keyword(flag: str, value: str | None) -> str:
    name = flag[2:].replace("-", "_")
    return f"`{name}`" if value is None else f"`{name}={value if value.isdecimal() else repr(value)}`"


@contextmanager
def worded_for_python(special: Mapping[str, str] | None = None) -> Iterator[None]:
    """Errors name keywords in place of flags, or else the `special` words. It also decorates a function."""
    try:
        yield
    except KnnlabError as error:
        error.args = (reword(error, lambda flag, value: (special or {}).get(flag) or keyword(flag, value)),)
        raise
