"""What the model makes of every clip, given the labels so far."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spectro.active.calibration import ENOUGH_LABELS, calibrate, doubt_of_labels
from spectro.active.learner import BROKEN, Fit, Learner
from spectro.arrays import Floats, Ints, Mask
from spectro.workflows.embedding import Embeddings
from spectro.workflows.labels import NONE, Labels

_MAX_IMPORTED = 2048
"""The learner takes this many imported labels, and judges the others by them."""
_COVER_UNTIL_PER_CLASS = 4


@dataclass(frozen=True)
class Ranking:
    labels: Labels
    fit: Fit
    probabilities: Floats
    scored: Mask
    """The clips that the model has an opinion on."""
    calibrated: bool = False
    noise: float = 0.0
    """The share of the imported labels that is probably wrong."""
    coverage: Floats | None = None
    """How much a label on each clip would explain, in the first steps while a class has no label."""

    @cached_property
    def predicted(self) -> Ints:
        return np.where(self.scored, self.probabilities.argmax(1), NONE)

    @cached_property
    def like_broken(self) -> Ints:
        """The clips that are more like the broken ones than like any class, the most so first."""
        lead = self.fit.brokenness - 0.5 * self.fit.scores.max(1)
        rows = np.flatnonzero((lead > 0) & self.scored)
        return rows[np.argsort(-lead[rows])]

    @cached_property
    def confidence(self) -> Floats:
        return self.probabilities.max(1)

    def delivered(self, labels: Labels) -> Ints:
        """Each clip's label: a person's, else the certified one, else the model's. `labels` may be newer than ours."""
        result = labels.given
        # Another model's labels stand until this one has been taught enough here to do better.
        inherited = np.where(self.scored & (labels.count >= ENOUGH_LABELS), NONE, labels.suggested)
        for fallback in (labels.frozen, inherited, self.predicted):
            result = np.where(result == NONE, fallback, result)
        return np.where(labels.uncovered, NONE, result)

    @cached_property
    def doubt(self) -> Floats:
        """The chance that a clip's imported label is wrong, or else the model's."""
        doubt = np.where(self.scored, 1 - self.confidence, 1)
        rows = np.flatnonzero((self.labels.imported >= 0) & self.scored)
        doubt[rows] = doubt_of_labels(self.probabilities[rows], self.labels.imported[rows], noise=self.noise)
        return doubt


def unranked(labels: Labels) -> Ranking:
    clips, classes = len(labels.human), len(labels.outcomes)
    even = np.broadcast_to(np.float32(1 / classes), (clips, classes))
    return Ranking(labels, Fit(even, np.zeros(clips), np.ones(clips)), even, np.zeros(clips, bool))


def rank(
    learner: Learner, embeddings: Embeddings, labels: Labels, *, teach: Mask, chance: Floats, fully: bool = True
) -> Ranking:
    """Learn from the labels of the clips in `teach`, and from no others."""
    usable = teach & embeddings.ready & ((labels.given >= 0) | (labels.given == BROKEN))
    imported: Ints = np.flatnonzero(usable & (labels.imported >= 0))
    imported = _spread_over_classes(imported[np.argsort(chance[imported])], labels.imported)[:_MAX_IMPORTED]
    rows = np.concatenate([imported, labels.answered[~np.isin(labels.answered, imported)]])
    rows = rows[usable[rows]]
    classes = len(labels.class_ids)
    fit = learner.fit(rows, labels.given[rows], labels.outcomes, among=labels.open, fully=fully)
    rows = rows[labels.given[rows] >= 0]
    seen = np.count_nonzero(labels.class_counts(labels.given[rows]))
    probabilities, noise = calibrate(fit.scores, rows, labels.given[rows], labels.open[rows])
    covering = seen < classes and len(rows) < _COVER_UNTIL_PER_CLASS * classes
    return Ranking(
        labels,
        fit,
        probabilities,
        embeddings.ready & (seen > 0),
        calibrated=len(rows) >= ENOUGH_LABELS,
        noise=noise,
        coverage=learner.coverage() if covering else None,
    )


def rank_by_network(probabilities: Floats, labels: Labels, *, unseen: Ints) -> Ranking:
    """The CNN's opinion in the fast learner's place, calibrated on the labelled rows that it was not trained on."""
    scored = probabilities.sum(1) > 0
    scores, rows = np.log(probabilities + 1e-9), unseen[labels.given[unseen] >= 0]
    calibrated, noise = len(rows) >= ENOUGH_LABELS // 2, 0.05
    if calibrated:
        probabilities, noise = calibrate(scores, rows, labels.given[rows], labels.open[rows])
    fit = Fit(probabilities, np.zeros(len(scores)), np.ones(len(scores)))
    return Ranking(labels, fit, probabilities, scored, calibrated, noise)


def _spread_over_classes(rows: Ints, labels: Ints) -> Ints:
    """The same order, but with a few of every class first, so that a cap cannot drop a rare one."""
    first = np.zeros(len(rows), bool)
    for label in np.unique(labels[rows]) if len(rows) > _MAX_IMPORTED else ():
        first[np.flatnonzero(labels[rows] == label)[:4]] = True
    return np.concatenate([rows[first], rows[~first]])
