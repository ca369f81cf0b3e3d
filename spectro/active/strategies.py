"""Which clip to ask about next. A strategy gives every clip a finite number, and the smallest goes first."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from spectro.arrays import Floats, Ints


@dataclass(frozen=True)
class Evidence:
    probabilities: Floats
    """(clips, classes)."""
    variance: Floats
    """(clips,): how unlike the labelled clips each is."""
    chance: Floats
    """(clips,): a seeded random number from 0 to 1, the same throughout a project."""
    second_opinion: Floats | None = None
    """(clips, classes): the CNN's probabilities, once there is one."""
    band: tuple[float, float] = (0.1, 0.9)

    def of(self, rows: Ints) -> "Evidence":
        second = None if self.second_opinion is None else self.second_opinion[rows]
        return Evidence(self.probabilities[rows], self.variance[rows], self.chance[rows], second, self.band)


Strategy = Callable[[Evidence], Floats]


def margin(evidence: Evidence) -> Floats:
    """The gap between the two likeliest classes, in log odds (Scheffer, Decomain and Wrobel, 2001)."""
    second, first = np.log(np.partition(evidence.probabilities, -2, axis=1)[:, -2:] + 1e-30).T
    return first - second


def diverse(evidence: Evidence) -> Floats:
    """The margin in units of its own uncertainty, so that of two close calls the less familiar goes first."""
    return margin(evidence) / np.sqrt(evidence.variance)


def least_confident(evidence: Evidence) -> Floats:
    return evidence.probabilities.max(1)


def entropy(evidence: Evidence) -> Floats:
    return -entr(evidence.probabilities).sum(1)


def band(evidence: Evidence) -> Floats:
    """Clips whose confidence lies in the band, in random order, and then the nearest to it."""
    confidence = least_confident(evidence)
    outside = np.maximum(evidence.band[0] - confidence, confidence - evidence.band[1])
    return np.where(outside > 0, 1 + outside, evidence.chance)


def random(evidence: Evidence) -> Floats:
    return evidence.chance


def disagreement(evidence: Evidence) -> Floats:
    """The chance that the two learners give the same class. Until there is a CNN, the fast learner stands for both."""
    other = evidence.probabilities if evidence.second_opinion is None else evidence.second_opinion
    return np.where(other.any(1), (evidence.probabilities * other).sum(1), 1)


STRATEGIES: dict[str, Strategy] = {
    "diverse": diverse,
    "margin": margin,
    "least-confident": least_confident,
    "entropy": entropy,
    "band": band,
    "random": random,
    "disagreement": disagreement,
}
