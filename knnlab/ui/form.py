"""Fields for the settings of a run. They follow from the table of settings, and are kept in the URL."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import streamlit as st

from knnlab.core.spec import Entry
from knnlab.core.values import Choice, Flag, Words
from knnlab.model.features import STEPS
from knnlab.model.metrics import METRICS
from knnlab.model.weights import WEIGHTS
from knnlab.runs.settings import SETTINGS, Setting
from knnlab.ui import text, url

_WIDEST_PLACEHOLDER = 18  # characters that fit a field
_TABLES: dict[str, Mapping[str, Entry]] = {"features": STEPS, "metric": METRICS, "weights": WEIGHTS}


def section(*names: str) -> list[Setting]:
    return [setting for setting in SETTINGS.values() if setting.section in names]


def fields(settings: Iterable[Setting], columns: Sequence[str] = (), across: int = 3) -> dict[str, Any]:
    """Rows of fields, and the keywords that were given in them. `columns` are offered where a column is asked for."""
    settings = sorted(settings, key=lambda setting: not setting.swept)
    flags = [setting for setting in settings if isinstance(setting.takes, Flag)]
    boxes = [setting for setting in settings if setting not in flags]
    for start in range(0, len(boxes), across):
        for place, setting in zip(st.columns(across), boxes[start:]):
            with place:
                _box(setting, columns)
    for setting in flags:
        url.flag(setting.label, setting.name, help=setting.help)
    return given(settings)


def given(settings: Iterable[Setting]) -> dict[str, Any]:
    """The keywords that the URL gives for these settings."""
    options: dict[str, Any] = {}
    for setting in settings:
        if isinstance(setting.takes, Flag):
            options[setting.name] = url.is_on(setting.name)
        elif setting.swept or isinstance(setting.takes, Words):
            options[setting.name] = url.values(setting.name)
        else:
            options[setting.name] = url.value(setting.name).strip()
    return {name: value for name, value in options.items() if value}


def names_column(setting: Setting) -> bool:
    return setting.takes.metavar.startswith("COLUMN")


def _box(setting: Setting, columns: Sequence[str]) -> None:
    label, key, takes = setting.label, setting.name, setting.takes
    unset = setting.unset or ("none" if setting.default in (None, ()) else str(setting.default))
    hints: dict[str, Any] = {"help": setting.help, "placeholder": unset}
    if len(unset) > _WIDEST_PLACEHOLDER:
        hints = {"help": f"{setting.help} Unless given: {unset}.", "placeholder": "automatic"}
    if isinstance(takes, Choice):
        url.choice(label, key, takes.choices, **hints)
    elif names_column(setting):
        url.words(label, key, [*columns, *takes.metavar.split("|")[1:]], isinstance(takes, Words), **hints)
    elif setting.swept:
        hints["help"] += " Choose or type it, and press Enter. Several give a run each."
        url.words(label, key, _examples(_TABLES.get(key, {})), **hints)
    else:
        hints["help"] += f" Give {takes.metavar.replace('|', ' or ')}."
        url.text(label, key, **hints)


def _examples(table: Mapping[str, Entry]) -> list[str]:
    """Each entry, with a value where it needs one. That has one digit, so that no typed value is a part of it."""
    return [
        f"{name}:{8 if entry.value.whole else 1}" if entry.value and entry.value.default is None else name
        for name, entry in table.items()
    ]


def glossary() -> None:
    with st.expander("All steps, metrics and weights"):
        for key, table in _TABLES.items():
            label = SETTINGS[key].label
            text.table(
                [{label: entry.usage(name), "meaning": entry.summary} for name, entry in table.items()]
            )
