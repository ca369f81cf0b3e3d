"""Making a classifier of any kind, and the ensemble that holds several."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from spectro.arrays import Floats, under
from spectro.models.classifier import Classifier, Config, Example, Lesson, Memo, Progress, Tensors

# Named, not imported: a CNN's prediction should not wait for SciPy or the encoders.
_KINDS = {
    "network": ("cnn", "Cnn"),
    "svm": ("svm", "Svm"),
    "transfer": ("transfer", "Transfer"),
    "ensemble": ("kinds", "Ensemble"),
}


def build(config: Config, saved: Tensors | None = None) -> Classifier[Any]:
    module, name = _KINDS[config.recipe.kind]
    classifier: Classifier[Any] = getattr(import_module(f"spectro.models.{module}"), name)(config, saved)
    return classifier


class Ensemble(Classifier[list[Any]]):
    """The mean of its members' probabilities."""

    def __init__(self, config: Config, saved: Tensors | None = None) -> None:
        super().__init__(config)
        self.members = [
            build(config.model_copy(update={"recipe": recipe}), under(f"{number}.", saved) if saved else None)
            for number, recipe in enumerate(config.recipe.members)
        ]

    def fit(self, lesson: Lesson, progress: Progress, memo: Memo) -> None:
        for number, member in enumerate(self.members):

            def report(share: float, loss: float | None, done: int = number) -> None:
                progress((done + share) / len(self.members), loss)

            member.fit(
                lesson if member.config.recipe.learns_from_teacher else lesson.only(lesson.from_people), report, memo
            )

    def tensors(self) -> Tensors:
        return {
            f"{number}.{name}": tensor
            for number, member in enumerate(self.members)
            for name, tensor in member.tensors().items()
        }

    def describe(self) -> str:
        return " ".join(
            [
                "The mean of these models' probabilities.",
                *(f"({n}) {m.describe()}" for n, m in enumerate(self.members, 1)),
            ]
        )

    def prepared(self, examples: Sequence[Example], memo: Memo) -> list[list[Any] | None]:
        by_member = [member.prepared(examples, memo) for member in self.members]
        return [None if any(item is None for item in items) else list(items) for items in zip(*by_member, strict=True)]

    def _prepare(self, examples: Sequence[Example]) -> Iterator[tuple[list[Any] | None, int]]:
        return ((items, 0) for items in self.prepared(examples, Memo(0)))

    def _score(self, items: list[list[Any]]) -> Floats:
        return np.mean(
            [member._score([item[number] for item in items]) for number, member in enumerate(self.members)], axis=0
        )
