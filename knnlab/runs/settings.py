"""What a user asks for: the data, the settings of each run, and the command that says the same."""

import itertools
import math
import os
import shlex
import subprocess
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from knnlab import datasets, store
from knnlab.core import limits
from knnlab.core.errors import KnnlabError
from knnlab.datasets.formats import is_builtin
from knnlab.model.pipeline import Pipeline

SPLITS = ("stratified", "ordered")
DEFAULT_MAX_K = 10
SWEPT = ("features", "metric", "train_size")


@dataclass(frozen=True)
class Source:
    """The arguments of `datasets.load`."""

    data: Any
    test: Any = None
    label: str | None = None
    image_shape: Any = None

    def load(self) -> datasets.Dataset:
        return datasets.load(self.data, test=self.test, label=self.label, image_shape=self.image_shape)


@dataclass(frozen=True)
class Settings:
    """One run's settings, named as the flags are. They are checked, and spelt one way, on creation."""

    features: str = "none"
    metric: str = "euclidean"
    k: Any = 3  #: a number or "auto"
    max_k: int | None = None
    weights: str = "uniform"
    ties: str = "nearest"
    cv: Any = None  #: a number or "loo"
    train_size: int | None = None
    test_size: int | None = None
    test_on_train: bool = False
    split: str = "stratified"
    seed: int = 0
    name: str | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        tidy: dict[str, Any] = dict(zip(("features", "metric", "weights", "ties"), self.pipeline.texts()))
        tidy |= {
            "k": _whole("--k", self.k, 1, limits.MAX_K, word="auto"),
            "max_k": _whole("--max-k", self.max_k, 1, limits.MAX_K),
            "cv": _whole("--cv", self.cv, 2, limits.MAX_SAMPLES, word="loo"),
            "train_size": _whole("--train-size", self.train_size, 1, limits.MAX_SAMPLES),
            "test_size": _whole("--test-size", self.test_size, 1, limits.MAX_SAMPLES),
            "seed": _whole("--seed", self.seed, 0, 2**32 - 1),
            "name": None if self.name is None else store.check_name(self.name),
        }
        vars(self).update(tidy)
        if self.split not in SPLITS:
            raise KnnlabError(f"Unknown split {self.split!r}. Choose from: {', '.join(SPLITS)}.")
        if self.cv and self.k == "auto":
            raise KnnlabError(
                "--k auto cannot go with --cv: the same folds would choose k and score it. Drop one."
            )
        if self.cv and self.test_on_train:
            raise KnnlabError("--test-on-train cannot go with --cv. Drop one.")

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline.parse(self.features, self.metric, self.weights, self.ties)


def _whole(flag: str, value: Any, low: int, high: int, word: str | None = None) -> Any:
    text = str(value).strip().lower()
    if value is None or text == word:
        return None if value is None else word
    if not (text.isdecimal() and len(text) < 20 and low <= int(text) <= high):
        other = f", or {word}" if word else ""
        raise KnnlabError(
            f"{flag} is {text[:20]}. Give a whole number from {low} to the limit of {high:,}{other}."
        )
    return int(text)


def parse(data: Any, **options: Any) -> tuple[Source, list[Settings]]:
    """Read the keywords of `knnlab.run`. Lists of features, metrics or training sizes give every combination."""
    known = [field.name for field in (*fields(Source), *fields(Settings))]
    if unknown := options.keys() - known:
        raise KnnlabError(f"Unknown setting {min(unknown)!r}. Choose from: {', '.join(known[1:])}.")
    given = {name: value for name, value in options.items() if value is not None}
    source = Source(
        data, **{field.name: given.pop(field.name) for field in fields(Source) if field.name in given}
    )
    swept = {name: given.pop(name) for name in SWEPT if is_list(given.get(name))}
    swept = {name: values for name, values in swept.items() if len(values)}
    count = math.prod(map(len, swept.values()))
    limits.at_most(count, limits.MAX_SWEEP, "runs in one sweep", "Sweep fewer settings at a time.")
    combinations = (dict(zip(swept, values)) for values in itertools.product(*swept.values()))
    sweep = list(dict.fromkeys(Settings(**given, **combination) for combination in combinations))
    differing = [name for name in SWEPT if len({getattr(settings, name) for settings in sweep}) > 1]
    return source, [_named(settings, differing) for settings in sweep] if differing else sweep


def is_list(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str)


def _named(settings: Settings, differing: list[str]) -> Settings:
    words = {"features": settings.features, "metric": settings.metric}
    words["train_size"] = f"train={settings.train_size or 'all'}"
    return replace(settings, name=join_name(settings.name, *(words[name] for name in differing)))


def join_name(*parts: str | None) -> str:
    return "/".join(filter(None, parts))[-limits.MAX_NAME :]


def command(source: Source, *sweep: Settings) -> str:
    """The shell command for these runs, or the Python call where the data is in memory."""
    shape = source.image_shape
    flags = [("label", source.label), ("image_shape", ",".join(map(str, shape)) if is_list(shape) else shape)]
    for field in fields(Settings):
        values = list(dict.fromkeys(getattr(settings, field.name) for settings in sweep))
        if field.name == "name" and len(values) > 1:  # the part that the user gave
            values = [os.path.commonprefix(values).rpartition("/")[0] or None]  # noqa: RUF071
        if values != [field.default]:
            flags += [(field.name, value) for value in values]
    flags = [(name, value) for name, value in flags if value is not None]
    if not all(isinstance(part, str | Path | None) for part in (source.data, source.test)):
        test = "" if source.test is None else ", test=test"
        return f"knnlab.run(data{test}{''.join(f', {name}={value!r}' for name, value in flags)})"
    words = ["run", place(source.data), *(["--test", place(source.test)] if source.test else [])]
    for name, value in flags:
        words += ["--" + name.replace("_", "-"), *([] if value is True else [str(value)])]
    return shell(*words)


def place(data: str | Path) -> str:
    """A built-in name, or a path that works from any folder."""
    return str(data if is_builtin(data) else Path(data).expanduser().absolute())


def shell(*words: str) -> str:
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(["knnlab", *words])
