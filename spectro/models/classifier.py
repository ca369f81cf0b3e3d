"""The one interface of every kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np
import pydantic
import torch

from spectro.arrays import Floats, Mask
from spectro.audio.span import Hearing, Span
from spectro.models.recipe import Part, Recipe
from spectro.outcomes import Outcomes

FORMAT_VERSION = 1

Item = TypeVar("Item")
Tensors = dict[str, torch.Tensor]
Progress = Callable[[float, float | None], None]
"""Gets the share done and the latest loss. An exception from it cancels the training."""

_CHUNK = 256
_MEMO_BYTES = 600 * 2**20


class Config(Part):
    """A model's config.json."""

    format_version: int = FORMAT_VERSION
    classes: list[str] = pydantic.Field(min_length=2)
    """In the order of the outputs."""
    combinations: tuple[tuple[int, ...], ...] = ()
    """The sets of several classes that it can answer with."""
    recipe: Recipe
    speed: pydantic.PositiveFloat = 1.0
    channel: pydantic.PositiveInt | None = None
    typical_clip_s: pydantic.PositiveFloat
    longest_clip_s: pydantic.PositiveFloat

    @property
    def outcomes(self) -> Outcomes:
        return Outcomes(len(self.classes), self.combinations)

    @property
    def hearing(self) -> Hearing:
        return Hearing(self.recipe.input.rate, self.speed, self.channel)


@dataclass(frozen=True)
class Example:
    span: Span
    fields: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Lesson:
    """What a model learns from."""

    examples: Sequence[Example]
    targets: Floats
    """(examples, outcomes)."""
    from_people: Mask
    groups: Sequence[str]
    seed: int = 0

    def only(self, keep: Mask) -> "Lesson":
        rows = np.flatnonzero(keep).tolist()
        return Lesson(
            [self.examples[row] for row in rows],
            self.targets[rows],
            self.from_people[rows],
            [self.groups[row] for row in rows],
            self.seed,
        )


class Memo:
    """Prepared examples, kept while there is room, so that training and prediction decode a clip once."""

    def __init__(self, room: int = _MEMO_BYTES) -> None:
        self.items: dict[tuple[str, Span], Any] = {}
        self.room = room


class Classifier(ABC, Generic[Item]):
    """Made new from a config, or restored from a config and `tensors`."""

    def __init__(self, config: Config, saved: Tensors | None = None) -> None:
        self.config = config

    @abstractmethod
    def fit(self, lesson: Lesson, progress: Progress, memo: Memo) -> None: ...

    @abstractmethod
    def tensors(self) -> Tensors: ...

    @abstractmethod
    def describe(self) -> str:
        """The architecture, for the card."""

    @abstractmethod
    def _prepare(self, examples: Sequence[Example]) -> Iterator[tuple[Item | None, int]]:
        """What needs no labels, and its size in bytes. None stands for a clip that cannot be decoded."""

    @abstractmethod
    def _score(self, items: list[Item]) -> Floats:
        """(items, outcomes) probabilities."""

    def prepared(self, examples: Sequence[Example], memo: Memo) -> list[Item | None]:
        recipe = self.config.recipe
        kind = f"{recipe.kind} {recipe.encoder} {recipe.input!r}"
        items = [memo.items.get((kind, example.span)) for example in examples]
        missing = [index for index, item in enumerate(items) if item is None]
        for index, (item, size) in zip(missing, self._prepare([examples[index] for index in missing]), strict=True):
            items[index] = item
            if size < memo.room:
                memo.items[kind, examples[index].span] = item
                memo.room -= size
        return items

    def readable(self, lesson: Lesson, memo: Memo) -> tuple[list[Item], Lesson]:
        items = self.prepared(lesson.examples, memo)
        return [item for item in items if item is not None], lesson.only(np.array([item is not None for item in items]))

    def probabilities(self, examples: Sequence[Example], memo: Memo | None = None) -> Floats:
        """(examples, outcomes). A clip that cannot be decoded gets zeros."""
        result = np.zeros((len(examples), len(self.config.outcomes)), np.float32)
        for start in range(0, len(examples), _CHUNK):
            items = self.prepared(examples[start : start + _CHUNK], memo or Memo(0))
            if rows := [row for row, item in enumerate(items, start) if item is not None]:
                result[rows] = self._score([item for item in items if item is not None])
        return result
