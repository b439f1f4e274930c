"""What a classifier is made of: feature steps, a metric and the rules of the vote."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from knnlab.core import arrays, spec
from knnlab.core.errors import KnnlabError
from knnlab.core.spec import Spec
from knnlab.model import features
from knnlab.model.features.step import Step
from knnlab.model.metrics import METRICS, Metric
from knnlab.model.poll import Poll
from knnlab.model.weights import WEIGHTS, Weighting

if TYPE_CHECKING:
    from knnlab.model.vote import Votes

TIES = ("nearest", "lowest")
EQUIDISTANT = ("share", "first")


@dataclass(frozen=True)
class Pipeline:
    steps: tuple[Spec[Step], ...]
    metric: Spec[Metric]
    weights: Spec[Weighting]
    ties: str
    equidistant: str
    balance: bool

    @classmethod
    def parse(
        cls,
        steps: str | None = None,
        metric: str | Callable = "euclidean",
        weights: str | Callable = "uniform",
        ties: str = "nearest",
        equidistant: str = "first",
        balance: bool = False,
    ) -> "Pipeline":
        if not isinstance(steps, str | None):
            raise KnnlabError(
                f"--features is {steps!r}. Give one text, with commas between steps: 'deskew,blur:1'."
            )
        for flag, rule, rules in (("--ties", ties, TIES), ("--equidistant", equidistant, EQUIDISTANT)):
            if rule not in rules:
                raise KnnlabError(f"{flag} is {rule!r}. Choose from: {', '.join(rules)}.")
        return cls(
            features.parse(steps or "none"),
            spec.of_function(metric, Metric) if callable(metric) else spec.parse(metric, METRICS, "metric"),
            spec.of_function(weights, Weighting)
            if callable(weights)
            else spec.parse(weights, WEIGHTS, "weighting"),
            ties,
            equidistant,
            balance,
        )

    @classmethod
    def of(cls, run: Any) -> "Pipeline":
        """A stored run's pipeline, with the options that it had then."""
        if not run.metric:
            other = "the winner of that search, which its notes name" if run.study else "a k-NN run"
            raise KnnlabError(
                f"Run {run.run_id} holds only predictions, and has no pipeline. Choose {other}."
            )
        if not run.resolved:
            raise KnnlabError(
                f"Run {run.run_id} was made with a Python function, so it cannot be repeated from the store. "
                "Pass the function to knnlab.KNNClassifier."
            )
        stored = json.loads(run.resolved)
        parts = (stored[part] for part in ("features", "metric", "weights"))
        return cls.parse(*parts, ties=run.ties, equidistant=run.equidistant, balance=run.balance)  # type: ignore[misc]

    def texts(self) -> tuple[str, str, str]:
        """The features, metric and weights, without their defaults."""
        return features.text(self.steps), str(self.metric), str(self.weights)

    def resolved(self) -> str | None:
        """What `of` reads. A Python function cannot be written down."""
        if self.metric.own or self.weights.own:
            return None
        stored: dict[str, Any] = dict(zip(("features", "metric", "weights"), self._parts()))
        return json.dumps(stored | ({"identities": found} if (found := self.identities()) else {}))

    def identities(self) -> list[str]:
        return [step.entry.identity(**step.args) for step in self.steps if step.entry.identity]

    def _parts(self) -> tuple[Any, ...]:
        steps = ",".join(step.resolved for step in self.steps) or "none"
        return steps, *(
            part.entry.function if part.own else part.resolved for part in (self.metric, self.weights)
        )

    def __reduce__(self) -> tuple:
        return Pipeline.parse, (*self._parts(), self.ties, self.equidistant, self.balance)

    @property
    def all_steps(self) -> tuple[Spec[Step], ...]:
        """With the metric's own, if it has one. That gets those of the metric's options that it declares too."""
        before = self.metric.entry.before
        if not before:
            return self.steps
        return (
            *self.steps,
            Spec(self.metric.name, before, {key: self.metric.args[key] for key in before.takes}),
        )

    @property
    def exact(self) -> bool:
        return self.metric.entry.exact

    @property
    def learns(self) -> bool:
        """Whether a step is fitted, so that each fold needs a model of its own."""
        return any(step.entry.learns for step in self.all_steps)

    @property
    def on_images(self) -> bool:
        return self.metric.entry.images or any(step.entry.images for step in self.steps)

    def check(self, shape: tuple[int, ...], samples: int, classes: int = 0) -> None:
        """Refuse, before any work, what cannot run on this many training samples of this shape."""
        after = features.output_shape(self.all_steps, shape, samples=samples, classes=classes)
        if not classes and (labelled := [step for step in self.all_steps if step.entry.labels]):
            raise KnnlabError(
                f"{labelled[0]} learns from labels. Use knnlab.KNNClassifier, which takes them."
            )
        if len(after) == 1 and self.metric.entry.images:
            if len(shape) > 1:
                raise KnnlabError(
                    f"The metric {self.metric} needs images, but {features.text(self.steps)} gives vectors. "
                    "Drop one of them."
                )
            raise KnnlabError(
                f"The metric {self.metric} needs images, but the samples are plain vectors of "
                f"{arrays.shape_text(shape)}. If they are images, give their shape with --image-shape."
            )

    def vote(self, poll: Poll, true: np.ndarray | None = None, shares: bool = False) -> "Votes":
        """With the queries' `true` classes, also the Brier scores; with `shares`, each class's share."""
        from knnlab.model import vote

        worth = poll.sizes.max() / np.maximum(poll.sizes, 1) if self.balance else np.ones(len(poll.sizes))
        weights = np.ascontiguousarray(self.weights(poll.distances), np.float64)
        if self.weights.own and not (
            weights.shape == poll.labels.shape and np.isfinite(weights).all() and weights.any(axis=1).all()
        ):
            raise KnnlabError(
                f"The weights {self.weights} must be finite, one for each distance, and not all zero for a sample."
            )
        rule = vote.Rules(weights, self.weights.entry.sloped, worth, lowest=self.ties == "lowest")
        return vote.count(poll, rule, true, shares)
