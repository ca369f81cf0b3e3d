"""The fast learner: kernel ridge regression that takes in one more label without starting again."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from spectro.active.kernel import LEAST_RIDGE, fit_kernel, kernel
from spectro.arrays import Floats, Ints, Mask, Views
from spectro.outcomes import Outcomes

BROKEN = -2
"""The label of a broken clip, beside the outcomes' numbers."""

_REWEIGH_AT = np.array([0, 10, 13, 17, 22, 29, 38, 50, 65, 85, 110, 145, 190, 250, 325, 420])
COVERAGE_SAMPLE = 512
_BLOCK = 256


@dataclass(frozen=True)
class Fit:
    """A labelled clip's values are those it would have had with its own label left out."""

    scores: Floats
    """(clips, outcomes): near 1 for the class of a clip, and near 0 for the others."""
    brokenness: Floats
    """(clips,): the same for being broken."""
    variance: Floats
    """(clips,): how unlike the labelled clips each is."""
    fresh: Ints | None = None
    """Where not all clips were scored afresh: the rows that were, and that have a variance."""


class Learner(ABC):
    """Ridge regression on weighted views, with a column for each class and one for being broken."""

    def __init__(self, views: Views) -> None:
        self._views = views
        self._weights: Floats = np.full(views.shape[1], 1 / views.shape[1], np.float32)
        self._ridge = LEAST_RIDGE
        self._weighed_on: tuple[bytes, int] = (b"", 0)

    @abstractmethod
    def fit(
        self, rows: Ints, labels: Ints, outcomes: Outcomes, *, among: Mask | None = None, fully: bool = False
    ) -> Fit:
        """Unless `fully`, a learner may bring only the clips up to date that are `among` those to ask about next."""

    @abstractmethod
    def coverage(self) -> Floats:
        """(clips,): how much of the corpus a label on each would explain. It is 0 outside an even sample."""

    @abstractmethod
    def _restart(self) -> None:
        """Forget all labels, because the kernel has changed."""

    def _prepare(self, rows: Ints, labels: Ints, outcomes: Outcomes) -> tuple[Floats, Floats]:
        """The targets less their prior, and that prior."""
        classes, broken = outcomes.classes, labels[:, None] == BROKEN
        targets = np.hstack([outcomes.membership[np.maximum(labels, 0)] * ~broken, broken])
        prior = np.append(np.full(classes, 1 / classes, np.float32), np.float32(0))
        targets -= prior
        self._reweigh(rows, targets, labels)
        return targets, prior

    def _reweigh(self, rows: Ints, targets: Floats, labels: Ints) -> None:
        """New weights change the whole kernel, so they are fitted ever more rarely, and on the first labels only."""
        usable = np.flatnonzero(labels != BROKEN)
        usable = usable[: _REWEIGH_AT[len(usable) >= _REWEIGH_AT].max()]
        seen = np.flatnonzero((targets[usable] > 0).any(0))
        if (key := (rows[usable].tobytes(), len(seen))) == self._weighed_on:
            return
        self._weighed_on = key
        self._weights[:], self._ridge = 1 / len(self._weights), LEAST_RIDGE
        if len(np.unique(labels[usable])) > 1:
            chosen = targets[np.ix_(usable, seen)]
            self._weights, self._ridge = fit_kernel(self._views[rows[usable]], chosen - chosen.mean(1, keepdims=True))
        self._restart()


class FastLearner(Learner):
    """With the labelled clips' kernel matrix as L Lᵀ, it keeps L⁻¹ and L⁻¹ K(labelled, all), a row for each label."""

    def __init__(self, views: Floats) -> None:
        super().__init__(views)
        self._flat = views.reshape(len(views), -1)
        self._rows: Ints = np.empty(0, int)
        self._inverse = np.zeros((0, 0), np.float32)
        self._whitened = np.zeros((0, len(views)), np.float32)
        self._explained = np.zeros(len(views), np.float32)

    def fit(
        self, rows: Ints, labels: Ints, outcomes: Outcomes, *, among: Mask | None = None, fully: bool = False
    ) -> Fit:
        """The work is in proportion to how many of `rows` come after those shared with the last call."""
        targets, prior = self._prepare(rows, labels, outcomes)
        shared = min(len(rows), len(self._rows))
        self._keep(int(np.argmin(np.append(rows[:shared] == self._rows[:shared], False))))
        for start in range(len(self._rows), len(rows), _BLOCK):
            self._add(rows[start : start + _BLOCK])
        inverse = self._inverse[: len(rows), : len(rows)]
        half_solved = inverse @ targets
        scores = (half_solved.T @ self._whitened[: len(rows)]).T
        variance = np.maximum(1 - self._explained, 1e-4)
        precision = np.einsum("ij,ij->j", inverse, inverse)
        scores[rows] = targets - inverse.T @ half_solved / precision[:, None]
        variance[rows] = np.maximum(1 / precision - self._ridge, 1e-4)
        scores = np.ascontiguousarray(scores + prior)
        return Fit(outcomes.summed(scores[:, :-1], neutral=0.5), scores[:, -1], variance)

    def head(self, targets: Floats) -> tuple[Floats, Floats]:
        """After `fit`: (support, coefficients) such that `kernel(views @ support.T) @ coefficients` gives `targets`."""
        inverse = self._inverse[: len(self._rows), : len(self._rows)]
        return self._weighted(self._rows), inverse.T @ (inverse @ targets)

    def coverage(self) -> Floats:
        sample = np.arange(0, len(self._flat), max(len(self._flat) // COVERAGE_SAMPLE, 1))
        known = self._whitened[: len(self._rows), sample]
        covariance = kernel(self._weighted(sample) @ self._flat[sample].T) - known.T @ known
        return coverage_of(covariance, sample, len(self._flat), self._ridge)

    def _restart(self) -> None:
        self._keep(0)

    def _weighted(self, rows: Ints) -> Floats:
        return (self._views[rows] * self._weights[:, None]).reshape(len(rows), -1)

    def _keep(self, count: int) -> None:
        if count < len(self._rows):
            self._rows = self._rows[:count]
            self._explained = np.einsum("ij,ij->j", self._whitened[:count], self._whitened[:count])

    def _add(self, rows: Ints) -> None:
        old, new = len(self._rows), len(self._rows) + len(rows)
        if new > len(self._inverse):
            more = new + max(new // 4, 64) - len(self._inverse)
            self._inverse = np.pad(self._inverse, (0, more))
            self._whitened = np.pad(self._whitened, ((0, more), (0, 0)))
        link = self._whitened[:old, rows].T
        rest = kernel(self._weighted(rows) @ self._flat.T) - link @ self._whitened[:old]
        factor = np.linalg.cholesky(rest[:, rows] + self._ridge * np.eye(len(rows)))
        corner = scipy.linalg.inv(factor, check_finite=False).astype(np.float32)
        self._whitened[old:new] = added = corner @ rest
        self._inverse[old:new, :old] = -corner @ (link @ self._inverse[:old, :old])
        self._inverse[old:new, old:] = 0
        self._inverse[old:new, old:new] = corner
        self._explained = self._explained + np.einsum("ij,ij->j", added, added)
        self._rows = np.append(self._rows, rows)


def coverage_of(covariance: Floats, sample: Ints, clips: int, ridge: float) -> Floats:
    gains = np.zeros(clips, np.float32)
    gains[sample] = np.square(covariance).sum(1) / (covariance.diagonal() + ridge)
    return gains
