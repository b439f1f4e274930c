"""What a user asks for. Each setting is declared here, once.

The flags, the Python keywords, the form's fields, the stored columns and the command all follow from it.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from knnlab.core import limits, scores
from knnlab.core.errors import KnnlabError, reword
from knnlab.core.values import Choice, Flag, Size, Whole, Word, Words, is_list
from knnlab.model.pipeline import EQUIDISTANT, TIES, Pipeline
from knnlab.store import check_name

if TYPE_CHECKING:
    from knnlab.datasets import Dataset

DEFAULT_MAX_K = 10
AUTO_MAX_K = 50


@dataclass(frozen=True)
class Setting:
    label: str  #: on a form
    help: str
    takes: Choice | Flag | Size | Word | Words | Whole  #: checks a value, and spells it one way
    default: Any = None
    unset: str = ""  #: what a default of None stands for
    section: str = "data"  #: or classifier, evaluation or job
    swept: bool = False  #: several values give a run each
    stored: bool = False  #: it changes the result, and `runs` has a column of its name
    tuned: bool = False  #: `tune` takes it too
    name: str = ""

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")


def _declare(label: str, help: str, takes: Any, default: Any = None, **more: Any) -> Any:
    return field(default=default, metadata={"setting": Setting(label, help, takes, default, **more)})


def _of_data(*about: Any, **more: Any) -> Any:
    return _declare(*about, tuned=True, **more)


def _of_classifier(*about: Any, **more: Any) -> Any:
    return _declare(*about, section="classifier", stored=True, **more)


def _of_evaluation(*about: Any, tuned: bool = True, **more: Any) -> Any:
    return _declare(*about, section="evaluation", tuned=tuned, **more)


def _check(declared: Any) -> None:
    for name, value in vars(declared).items():
        if value is not None and name in SETTINGS:
            vars(declared)[name] = SETTINGS[name].takes.read(value, SETTINGS[name].flag)


@dataclass(frozen=True)
class Source:
    """The data, and how to read it."""

    data: Any
    test: Any = _of_data("Test data", "The test samples.", Word("DATA"), unset="DATA's own, else a hold-out")
    label: str | None = _of_data("Label column", "A table's label column.", Word("COLUMN"), unset="guessed")
    image_shape: Any = _of_data("Image shape", "Take each row for an image of this shape.", Word("H,W[,C]"))
    drop: tuple[str, ...] = _of_data("Leave out", "Leave this column out.", Words("COLUMN"), ())
    keep: tuple[str, ...] = _of_data("Keep", "Keep a column that would be left out.", Words("COLUMN"), ())
    category: tuple[str, ...] = _of_data("Categories", "Read this column as a category.", Words("COLUMN"), ())
    group: Any = _of_data(
        "Group column",
        "Rows that share this column's value stay on one side of every split. With none, copies part too.",
        Word("COLUMN|none"),
        unset="guessed",
    )

    def __post_init__(self) -> None:
        _check(self)

    def load(self) -> "Dataset":
        from knnlab import datasets
        from knnlab.runs import groups

        options = dict(vars(self))
        data = datasets.load(options.pop("data"), **options)
        return (
            data if isinstance(self.group, str) and self.group.lower() == "none" else groups.with_copies(data)
        )


@dataclass(frozen=True)
class Settings:
    """One run's settings. They are checked, and spelt one way, on creation."""

    features: str | None = _of_classifier(
        "Feature steps",
        "Feature steps joined by commas.",
        Word("STEPS"),
        unset="standardize where a table needs it",
        swept=True,
    )
    metric: str | Callable = _of_classifier(
        "Metric", "The distance.", Word("METRIC"), "euclidean", swept=True
    )
    k: Any = _of_classifier(
        "k", "The headline k; auto cross-validates it.", Whole(1, limits.MAX_K, word="auto"), 3
    )
    max_k: int | None = _of_classifier(
        "Store every k up to",
        f"Store predictions for every k up to this. With k auto, try these; by default up to {AUTO_MAX_K}.",
        Whole(1, limits.MAX_K),
        unset=str(DEFAULT_MAX_K),
    )
    weights: str | Callable = _of_classifier(
        "Weights", "How votes are weighted.", Word("WEIGHTS"), "uniform", swept=True
    )
    ties: str = _of_classifier("Ties", "Who wins a drawn vote.", Choice(TIES), "nearest")
    equidistant: str | None = _of_classifier(
        "Equal distances",
        "Whether all samples at the k-th distance share the vote, or the first take it.",
        Choice(EQUIDISTANT),
        unset="share; first on built-in data",
    )
    balance: bool = _of_classifier(
        "Balance the classes", "Divide each vote by its class's share of the training samples.", Flag(), False
    )
    score: str | None = _of_evaluation(
        "Score",
        "What k is chosen by, and runs are ranked and tested by.",
        Choice(tuple(scores.SCORES)),
        unset="accuracy; balanced if one class has 80%",
        stored=True,
    )
    cv: Any = _of_evaluation(
        "Folds", "Cross-validate on the training samples.", Whole(2, limits.MAX_SAMPLES, word="loo")
    )
    train_size: int | float | None = _of_evaluation(
        "Training size",
        "Train on a subset: a number, or a share.",
        Size(),
        unset="all",
        swept=True,
        stored=True,
    )
    test_size: int | float | None = _of_evaluation(
        "Test size",
        "Test on a subset, or hold out this many: a number, or a share.",
        Size(),
        unset="all, or 20%",
    )
    test_on_train: bool = _of_evaluation(
        "Test on the training samples",
        "Evaluate the training samples, to see how that misleads.",
        Flag(),
        False,
        tuned=False,
    )
    split: str = _of_evaluation(
        "Split",
        "How subsets, hold-outs and folds are drawn.",
        Choice(("stratified", "ordered")),
        "stratified",
        stored=True,
    )
    seed: int = _of_evaluation("Seed", "The seed of stratified draws.", Whole(0, 2**32 - 1), 0, stored=True)
    name: str | None = _declare(
        "Name",
        "The run's name, or the start of each name in a sweep.",
        Word("NAME"),
        unset="from the settings",
        section="job",
        tuned=True,
    )
    scheduler: str | None = _declare(
        "Dask scheduler", "Search on this Dask cluster.", Word("ADDRESS"), section="job", tuned=True
    )

    def __post_init__(self) -> None:
        _check(self)
        for name, text in zip(("features", "metric", "weights"), self.pipeline.texts()):
            if isinstance(getattr(self, name), str):
                vars(self)[name] = text
        if self.name is not None:
            vars(self)["name"] = check_name(self.name)
        if self.cv and self.k == "auto":
            raise KnnlabError(
                "--k auto cannot go with --cv: the same folds would choose k and score it. Drop one."
            )
        if self.cv and self.test_on_train:
            raise KnnlabError("--test-on-train cannot go with --cv. Drop one.")

    @cached_property
    def pipeline(self) -> Pipeline:
        """With the settings that depend on the data left plain, until `design` has filled them in."""
        vote = {"ties": self.ties, "equidistant": self.equidistant or "first", "balance": self.balance}
        return Pipeline.parse(self.features, self.metric, self.weights, **vote)  # type: ignore[arg-type]


SETTINGS = {
    each.name: replace(each.metadata["setting"], name=each.name)
    for each in (*fields(Source), *fields(Settings))
    if each.metadata
}
SWEPT = tuple(name for name, setting in SETTINGS.items() if setting.swept)


def worded_for_form(text: object) -> str:
    """A message with the form's fields in place of flags."""
    labels = {setting.flag: setting.label for setting in SETTINGS.values()}

    def word(flag: str, value: str | None) -> str:
        label = labels.get(flag) or flag[2:].replace("-", " ").capitalize()
        return f"“{label}”" if value is None else f"“{label}: {value}”"

    return reword(text, word)


def parse(data: Any, **options: Any) -> tuple[Source, list[Settings]]:
    """Read the keywords of `knnlab.run`. Lists for the swept settings give every combination."""
    if unknown := options.keys() - SETTINGS.keys():
        raise KnnlabError(f"Unknown setting {min(unknown)!r}. Choose from: {', '.join(SETTINGS)}.")
    given = {name: value for name, value in options.items() if value is not None}
    source = Source(
        data, **{each.name: given.pop(each.name) for each in fields(Source) if each.name in given}
    )
    swept = {name: given.pop(name) for name in SWEPT if is_list(given.get(name))}
    swept = {name: values for name, values in swept.items() if len(values)}
    count = math.prod(map(len, swept.values()))
    limits.at_most(count, limits.MAX_SWEEP, "runs in one sweep", "Sweep fewer settings at a time.")
    combinations = (dict(zip(swept, values)) for values in itertools.product(*swept.values()))
    sweep = list(dict.fromkeys(Settings(**given, **combination) for combination in combinations))
    differing = [name for name in SWEPT if len({getattr(settings, name) for settings in sweep}) > 1]
    return source, [_named(settings, differing) for settings in sweep] if differing else sweep


def _named(settings: Settings, differing: list[str]) -> Settings:
    words = dict(zip(("features", "metric", "weights"), settings.pipeline.texts()))
    words["train_size"] = f"train={settings.train_size or 'all'}"
    parts = (words.get(name) or f"{name}={getattr(settings, name)}" for name in differing)
    return replace(settings, name=join_name(settings.name, *parts))


def join_name(*parts: str | None) -> str:
    return "/".join(filter(None, parts))[-limits.MAX_NAME :]
