"""The answers that a clip can have: one class, or a combination of classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spectro.arrays import Floats

SEPARATOR = "; "


@dataclass(frozen=True)
class Outcomes:
    """Outcome numbers below `classes` are the classes themselves, and the combinations follow.

    Models score classes, and an outcome's score is the sum of its classes'. So what is learned about a class alone
    also counts in its combinations, and all that ranks, calibrates or audits sees one number for each clip.
    """

    classes: int
    combinations: tuple[tuple[int, ...], ...] = ()

    def __len__(self) -> int:
        return self.classes + len(self.combinations)

    @cached_property
    def members(self) -> list[tuple[int, ...]]:
        return [*((number,) for number in range(self.classes)), *self.combinations]

    @cached_property
    def numbers(self) -> dict[tuple[int, ...], int]:
        return {members: number for number, members in enumerate(self.members)}

    @cached_property
    def membership(self) -> Floats:
        """(outcomes, classes), of ones and zeros."""
        matrix = np.zeros((len(self), self.classes), np.float32)
        for number, members in enumerate(self.members):
            matrix[number, list(members)] = 1
        return matrix

    def summed(self, scores: Floats, *, neutral: float = 0.0) -> Floats:
        """(clips, classes) -> (clips, outcomes). A class whose score is `neutral` is as likely there as not."""
        return (scores - neutral) @ self.membership.T + neutral if self.combinations else scores

    def names(self, class_names: Sequence[str]) -> list[str]:
        return [SEPARATOR.join(class_names[number] for number in members) for members in self.members]
