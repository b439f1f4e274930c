"""What a study gives."""

from dataclasses import dataclass, field
from typing import Protocol

from knnlab.datasets import Dataset
from knnlab.runs.settings import Settings
from knnlab.store import Run


class Get(Protocol):
    """Gives the run with these settings, stored or new."""

    def __call__(self, settings: Settings, best_k: bool = False) -> Run: ...


@dataclass(frozen=True)
class Result:
    study: str
    data: Dataset
    runs: dict[str, Run]  #: by the name that the study gave, whatever they are called now

    @property
    def published(self) -> bool:
        return is_mnist(self.data)


@dataclass(frozen=True)
class Section:
    """A part of a summary, as plain text."""

    title: str
    text: str
    rows: list[dict[str, str]] = field(default_factory=list)


def is_mnist(data: Dataset) -> bool:
    """Whether the published figures apply."""
    sizes = [len(split.y) for split in data.splits.values()]
    return data.builtin and data.name == "mnist" and sizes == [60_000, 10_000]
