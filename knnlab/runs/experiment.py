"""Runs on one data set: check them all, evaluate each, and store it."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias, overload

from knnlab import store
from knnlab.core import progress, scores
from knnlab.core.errors import worded_for_python
from knnlab.core.values import is_list
from knnlab.model.features import embed
from knnlab.runs import commands, remarks
from knnlab.runs.design import choosing_k, design
from knnlab.runs.evaluation import FeatureCache, evaluate
from knnlab.runs.settings import SETTINGS, SWEPT, Settings, Source, join_name, parse
from knnlab.store import Outcome, Run, hashes

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

#: A built-in name, a path, an (X, y) pair or a DataFrame.
Data: TypeAlias = "str | PathLike[str] | tuple[ArrayLike, ArrayLike] | pd.DataFrame"
Value: TypeAlias = "Data | ArrayLike | float | Sequence[str] | Callable[..., Any] | None"


@overload
def run(  # type: ignore[overload-overlap]
    data: Data,
    *,
    features: str | None = ...,
    metric: str | Callable[..., float] = ...,
    weights: str = ...,
    train_size: float | None = ...,
    **options: Value,
) -> Run: ...
@overload
def run(data: Data, **options: "Value | Sequence[Value]") -> list[Run]: ...
@worded_for_python()
def run(data: Data, **options: Any) -> Run | list[Run]:
    """Evaluate a pipeline on `data`, store the run and return it. Keywords mirror `knnlab run`'s flags.

    `data` is a built-in name, a path, an (X, y) pair or a DataFrame. A list for `features`, `metric`,
    `weights` or `train_size` runs every combination, and returns a list of runs.
    """
    source, sweep = parse(data, **options)
    runs = list(Experiment(source).sweep(sweep))
    return runs if any(is_list(options.get(name)) for name in SWEPT) else runs[0]


run.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [inspect.Parameter("data", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
    + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=each.default)
        for name, each in SETTINGS.items()
    ]
)


class Experiment:
    """The data is loaded and hashed once."""

    def __init__(self, source: Source, study: str | None = None) -> None:
        store.check()
        self.source, self.study, self.data = source, study, source.load()
        self.remarks = list(remarks.on_data(self.data))
        self.cache = FeatureCache(self.data)
        self._said: set[str] = set()
        self.say(self.remarks)

    @cached_property
    def data_id(self) -> str:
        return hashes.data_id(self.data)

    def sweep(self, sweep: Sequence[Settings]) -> Iterator[Run]:
        """Check every run, then make each in turn. A busy store stops none: they wait for it together."""
        for settings in sweep:
            design(self.data, choosing_k(self.data, settings) if settings.k == "auto" else settings)
        waiting = []
        for number, settings in enumerate(sweep, 1):
            if len(sweep) > 1:
                progress.say(f"Run {number} of {len(sweep)}: {settings.name}")
            try:
                yield self.run(settings)
            except store.Spooled as spooled:
                waiting.append(spooled.uid)
        if waiting:
            yield from store.stored(waiting)

    def run(self, settings: Settings, *, best_k: bool = False) -> Run:
        """Make one run. With `best_k` its headline k is the one that scores best."""
        chosen, notes = settings, []
        if settings.k == "auto":
            folds = replace(choosing_k(self.data, settings), name=join_name(self.name(settings), "cv"))
            outcome = self.evaluate(folds, best_k=True)
            chosen = replace(settings, k=outcome.columns["k"])
            try:
                where = f" (run {self.save(outcome, replace(folds, k=chosen.k)).run_id})"
            except store.Spooled:
                where = ""
            by = scores.SCORES[outcome.columns["score"]].title
            notes.append(f"Cross-validation on the training samples{where} chose k = {chosen.k}, by {by}.")
        outcome = self.evaluate(chosen, best_k=best_k)
        return self.save(outcome, replace(settings, k=outcome.columns["k"]) if best_k else settings, notes)

    def name(self, settings: Settings) -> str:
        steps, metric, _ = settings.pipeline.texts()
        return settings.name or join_name(self.data.name, None if steps == "none" else steps, metric)

    def evaluate(self, settings: Settings, best_k: bool = False) -> Outcome:
        self.say(remarks.on_design(self.data, design(self.data, settings), settings))
        with embed.kept_for(self.data_id):
            return evaluate(self.data, settings, self.cache, best_k)

    def save(self, outcome: Outcome, settings: Settings, notes: Sequence[str] = (), **more: Any) -> Run:
        return store.save(self.labelled(outcome, settings, notes, **more), self.data)

    def labelled(
        self, outcome: Outcome, settings: Settings, notes: Sequence[str] = (), **more: Any
    ) -> Outcome:
        """An outcome on this data, ready to store. `more` are columns of `runs`, such as another `command`."""
        data, notes = self.data, [*notes, *outcome.columns.get("notes", "").splitlines()]
        self.say(notes)
        columns = outcome.columns | {
            "name": self.name(settings),
            "study": self.study,
            "dataset": data.name,
            "data_id": self.data_id,
            "eval_id": hashes.eval_id(data, outcome.columns["sample_split"], outcome.sample_ids),
            "builtin": data.builtin and self.source.test is None,
            "sources": commands.files_of(self.source),
            "label_column": data.label_column,
            "id_column": data.id_column,
            "command": commands.command(self.source, settings),
            "notes": "\n".join([*self.remarks, *notes]),
        }
        return replace(outcome, columns=columns | more)

    def say(self, notes: Iterable[str]) -> None:
        for note in notes:
            if note not in self._said:
                self._said.add(note)
                progress.say(note)
