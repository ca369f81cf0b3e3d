"""The fast learner for a corpus that is too large to score after every label.

Between clips that are not near copies the kernel is nearly a straight line, so this is ridge regression on the views
themselves. Its work for a new label depends on neither the number of clips nor, much, the number of labels.
"""

import numpy as np

from spectro.active.learner import COVERAGE_SAMPLE, FastLearner, Fit, Learner, coverage_of
from spectro.arrays import Floats, Ints, Mask, Views
from spectro.outcomes import Outcomes

_OFFSET, _SLOPE, _BEND = 0.6, 0.33, 0.03
"""The line through the kernel at usual cosines. What it leaves unexplained acts as more ridge."""
_BLOCK, _CHUNK = 256, 512
_LEAST_SWEEP = 4096
_SHORTLIST, _NEWCOMERS = 512, 256


def learner_for(views: Views, order: Ints, *, seeking: bool = False) -> Learner:
    """Views in memory are scored exactly. `order` holds the rows that have any, in a random order quick to read."""
    return FastLearner(views) if isinstance(views, np.ndarray) else LinearLearner(views, order, seeking=seeking)


class _Inverse:
    """A large symmetric matrix. Its latest changes are kept as rows, and taken in a block at a time."""

    def __init__(self, size: int, noise: float) -> None:
        self._noise, self._changes, self._signed = noise, np.zeros((0, size)), np.zeros((0, size))
        self._settled: dict[type, Floats] = {}
        """In both precisions. Until the first block, it is the identity over the noise."""

    def times(self, points: Floats) -> Floats:
        """`points @ matrix`, in the precision of the points."""
        kind = points.dtype.type
        settled = points @ self._settled[kind] if self._settled else points / kind(self._noise)
        return settled - points @ self._changes.T.astype(kind, copy=False) @ self._signed.astype(kind, copy=False)

    def subtract(self, change: Floats, sign: int) -> None:
        """Take away `sign * change.T @ change`."""
        self._changes, self._signed = np.vstack([self._changes, change]), np.vstack([self._signed, sign * change])
        if len(self._changes) >= _BLOCK:
            matrix = self._settled[np.float64] if self._settled else np.eye(change.shape[1]) / self._noise
            matrix -= self._changes.T @ self._signed
            self._settled = {np.float64: matrix, np.float32: matrix.astype(np.float32)}
            self._changes, self._signed = self._changes[:0], self._signed[:0]


class LinearLearner(Learner):
    """Each fit scores a shortlist afresh, and the next part of the corpus in turn. The rest keep their last scores.

    The shortlist is the closest calls or, when `seeking`, the clips likeliest to be of the last class.
    """

    def __init__(self, views: Views, order: Ints, *, seeking: bool = False) -> None:
        super().__init__(views)
        self._order, self._seeking, self._next = order, seeking, 0
        self._scores = np.zeros((0, len(views)), np.float32)
        self._urgency = np.full(len(views), np.inf, np.float32)
        self._fitted_for: object = None
        self._restart()

    def fit(
        self, rows: Ints, labels: Ints, outcomes: Outcomes, *, among: Mask | None = None, fully: bool = False
    ) -> Fit:
        targets, prior = self._prepare(rows, labels, outcomes)
        gone, new = np.setdiff1d(self._rows, rows), np.setdiff1d(rows, self._rows)
        self._update(gone, sign=-1)
        self._update(new, sign=1)
        places = (sorter := np.argsort(self._rows))[np.searchsorted(self._rows, rows, sorter=sorter)]
        known, spread = self._known[: len(self._rows)], np.zeros_like(targets)
        spread[places] = targets
        head = self._inverse.times((spread.T @ known).astype(float)).T.astype(np.float32, order="C")
        swept = self._sweep_of((len(gone) + len(new)) / max(len(rows), 1), outcomes, fully=fully)
        for start in range(0, len(swept), _CHUNK):
            self._score(swept[start : start + _CHUNK], head, prior)
        urgency = np.where(True if among is None else among, self._urgency, np.inf)
        urgency[rows] = np.inf
        listed = np.argpartition(urgency, _SHORTLIST)[:_SHORTLIST]
        fresh = np.union1d(listed[np.isfinite(urgency[listed])], swept[:_NEWCOMERS])
        self._score(fresh, head, prior)
        variance, leverage = np.ones(len(self._views), np.float32), self._leverage[places, None]
        points = self._points(fresh)
        variance[fresh] = self._noise * np.einsum("ij,ij->i", self._inverse.times(points), points) + _BEND
        scores = self._scores.copy().T  # Class by class in memory, which makes the maximum over classes quick.
        scores[rows] = ((known @ head)[places] - leverage * targets) / (1 - leverage) + prior
        return Fit(outcomes.summed(scores[:, :-1], neutral=0.5), scores[:, -1], variance, None if fully else fresh)

    def coverage(self) -> Floats:
        points = self._points(sample := self._order[:COVERAGE_SAMPLE])
        covariance = self._noise * self._inverse.times(points) @ points.T + _BEND * np.eye(len(sample))
        return coverage_of(covariance, sample, len(self._views), self._ridge)

    @property
    def _noise(self) -> float:
        return self._ridge + _BEND

    def _restart(self) -> None:
        self._scale = np.repeat(np.sqrt(_SLOPE * self._weights), self._views.shape[2]).astype(np.float32)
        self._rows: Ints = np.empty(0, int)
        self._known = np.zeros((0, len(self._scale) + 1), np.float32)
        self._leverage = np.zeros(0)
        self._inverse = _Inverse(len(self._scale) + 1, self._noise)

    def _points(self, rows: Ints) -> Floats:
        flat = self._views[rows].reshape(len(rows), len(self._scale)) * self._scale
        return np.hstack([flat, np.full((len(rows), 1), _OFFSET**0.5, np.float32)])

    def _update(self, rows: Ints, *, sign: int) -> None:
        """Take labels in or out, by Woodbury's identity for the inverse of the points' Gram matrix plus the noise."""
        for start in range(0, len(rows), _BLOCK):
            points, count = self._points(block := rows[start : start + _BLOCK]), len(self._rows)
            through = self._inverse.times(points.astype(float))
            whitener = np.linalg.inv(np.linalg.cholesky(np.eye(len(block)) + sign * through @ points.T))
            self._inverse.subtract(change := whitener @ through, sign)
            self._leverage -= sign * np.square(self._known[:count] @ change.T.astype(np.float32)).sum(1)
            if sign < 0:
                stays = ~np.isin(self._rows, block)
                self._known, self._rows, self._leverage = (
                    self._known[:count][stays],
                    self._rows[stays],
                    self._leverage[stays],
                )
                continue
            if count + len(block) > len(self._known):
                self._known = np.pad(self._known, ((0, len(block) + count // 4), (0, 0)))
            self._known[count : count + len(block)] = points
            own = 1 - np.square(whitener).sum(0)
            self._rows, self._leverage = np.append(self._rows, block), np.append(self._leverage, own)

    def _sweep_of(self, changed: float, outcomes: Outcomes, *, fully: bool) -> Ints:
        """So much that no score is older than half of the labels."""
        count = max(_LEAST_SWEEP, int(2 * changed * len(self._order)))
        if fully or outcomes != self._fitted_for:
            self._fitted_for, count = outcomes, len(self._order)
            self._scores = np.zeros((outcomes.classes + 1, len(self._views)), np.float32)
        start, count = self._next, min(count, len(self._order))
        self._next = (start + max(count % max(len(self._order), 1), _NEWCOMERS)) % max(len(self._order), 1)
        return self._order.take(np.arange(start, start + count), mode="wrap")

    def _score(self, rows: Ints, head: Floats, prior: Floats) -> None:
        flat = self._views[rows].reshape(len(rows), len(self._scale))
        scores = flat @ (self._scale[:, None] * head[:-1]) + (_OFFSET**0.5 * head[-1] + prior)
        self._scores[:, rows] = scores.T
        second, first = np.partition(scores[:, :-1], -2, axis=1)[:, -2:].T
        self._urgency[rows] = -scores[:, -2] if self._seeking else first - second
