"""The command that says the same as a run's settings."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import Any

from knnlab.core.values import Words, is_list
from knnlab.datasets import located
from knnlab.datasets.formats import is_builtin
from knnlab.runs.settings import SETTINGS, Settings, Source


def command(source: Source, *sweep: Settings, verb: str = "run", **more: float) -> str:
    """The shell command for these runs, or the Python call where something is in memory."""
    given: dict[str, list[Any]] = {}
    for name, setting in SETTINGS.items():
        values = [getattr(source, name)] if name in vars(source) else _swept(sweep, name)
        if name == "image_shape" and is_list(values[0]):
            values = [",".join(map(str, values[0]))]
        if isinstance(setting.takes, Words):
            given[name] = list(values[0])
        elif len(values) > 1 or not _is_plain(values[0]) or values[0] != setting.default:
            given[name] = ["all" if value is None else value for value in values]
    given |= {name: [value] for name, value in more.items()}
    if not all(map(_is_plain, (source.data, *(value for values in given.values() for value in values)))):
        keywords = (f", {name}={_literal(name, values)}" for name, values in given.items() if values)
        return f"knnlab.{verb}(data{''.join(keywords)})"
    words = [verb, place(source.data)]
    for name, values in given.items():
        for value in values:
            words.append("--" + name.replace("_", "-"))
            if value is not True:
                words.append(place(value) if name == "test" else str(value))
    return shell(*words)


def _swept(sweep: tuple[Settings, ...], name: str) -> list[Any]:
    values = list(dict.fromkeys(getattr(settings, name) for settings in sweep))
    if name == "name" and len(values) > 1:  # the part that the user gave
        return [os.path.commonprefix(values).rpartition("/")[0] or None]  # noqa: RUF071
    return values


def _is_plain(value: Any) -> bool:
    return isinstance(value, str | Path | int | float | None)


def _literal(name: str, values: list[Any]) -> str:
    texts = [repr(value) if _is_plain(value) else getattr(value, "__name__", name) for value in values]
    return texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"


def place(data: str | Path) -> str:
    """A built-in name, or a path that works from any folder."""
    return str(data if is_builtin(data) else located(data).absolute())


def files_of(source: Source) -> list[str]:
    named = (part for part in (source.data, source.test) if isinstance(part, str | Path))
    return [place(part) for part in named if not is_builtin(part)]


def shell(*words: str) -> str:
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(["knnlab", *words])
