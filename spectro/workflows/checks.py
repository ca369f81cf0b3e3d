"""Clips that must be heard before an audit, because a bound on the corpus as a whole would not protect them."""

from functools import cached_property

import numpy as np

from spectro.active import suspects
from spectro.active.learner import BROKEN
from spectro.arrays import Floats, Ints, Mask
from spectro.store.store import Store
from spectro.workflows.embedding import Embeddings
from spectro.workflows.labels import NONE, Labels
from spectro.workflows.ranking import Ranking

FLAGS = ("silent", "clipped", "cut-off", "duplicate")

_PATIENCE = {"silent": 3, "outlier": 3, "like-broken": 5}
"""A kind of suspect is left alone once this many in a row have turned out fine."""
_CHECKS_PER_GROUP = 2
_SMALL_GROUP = 20


class Checks:
    def __init__(self, store: Store, chance: Floats) -> None:
        self._store, self._chance = store, chance
        self.flags: dict[str, Mask] = {name: np.zeros(len(chance), bool) for name in FLAGS}
        self._silent: Ints = np.empty(0, int)
        self._outliers: Ints = np.empty(0, int)

    def use(self, embeddings: Embeddings) -> None:
        rows = np.flatnonzero(embeddings.ready)
        if not len(rows):
            return
        peak_db, contrast_db, clipped, edge_db = embeddings.signals[rows].T
        silent = suspects.silent(peak_db, contrast_db)
        # Copies agree in every measure of the signal, whatever their names and tags.
        halves = np.ascontiguousarray(embeddings.signals[rows], np.float32).view(np.uint64)
        _, which, copies = np.unique(
            halves[:, 0] * np.uint64(31) + halves[:, 1], return_inverse=True, return_counts=True
        )
        flags = np.zeros((len(FLAGS), len(self._chance)), bool)
        flags[:, rows] = (
            silent,
            clipped > 0,
            suspects.cut_off(edge_db, contrast_db),
            (copies[which] > 1) & (peak_db > -150),
        )
        self.flags = dict(zip(FLAGS, flags, strict=True))
        self._silent = rows[silent][np.argsort((peak_db + contrast_db)[silent])]
        odd = np.where(silent, 0, suspects.spreads_out(embeddings.oddness[rows]))
        self._outliers = rows[odd > 0][np.argsort(-odd[odd > 0])]

    def suspects(self, ranking: Ranking, labels: Labels) -> dict[str, Ints]:
        """By reason, the open clips that may be broken, the likeliest first."""
        found = {"like-broken": ranking.like_broken, "silent": self._silent, "outlier": self._outliers}
        return {
            reason: rows[labels.open[rows]]
            for reason, rows in found.items()
            if len(rows) and _still_paying(reason, labels)
        }

    def before_audit(self, ranking: Ranking, labels: Labels) -> dict[str, Ints]:
        pending = self.suspects(ranking, labels)
        pending |= {"group": self._unchecked_groups(labels), "second-look": self._contradictions(ranking, labels)}
        # A clip that was rejected in a grid must not be delivered under that very class.
        proposed = np.where(labels.imported >= 0, labels.imported, ranking.predicted)
        denied = [
            rows[labels.open[rows] & labels.holds(proposed[rows], number)] for number, rows in labels.rejected.items()
        ]
        pending["rejected"] = np.concatenate([np.empty(0, int), *denied])
        return {reason: rows for reason, rows in (pending | {"skipped": labels.skipped}).items() if len(rows)}

    def _unchecked_groups(self, labels: Labels) -> Ints:
        if not self._store.settings.group:
            return np.empty(0, int)
        groups, order = self._groups
        sizes = np.bincount(groups)
        heard = np.bincount(groups[(labels.human != NONE) | labels.known], minlength=len(sizes))
        missing = np.where(sizes < _SMALL_GROUP, 1, _CHECKS_PER_GROUP) - heard
        rows = order[labels.open[order] & (missing > 0)[groups[order]]]
        place = np.arange(len(rows)) - np.searchsorted(groups[rows], groups[rows])
        return rows[place < missing[groups[rows]]]

    def _contradictions(self, ranking: Ranking, labels: Labels) -> Ints:
        if not (field := self._store.settings.expected):
            return np.empty(0, int)
        values, codes = self._store.codes(field)
        with self._store.reading() as ledger:
            expected = np.array([labels.numbers.get(ledger.class_called(value) or "", -1) for value in values])[codes]
        label = np.where(labels.imported >= 0, labels.imported, ranking.predicted)
        differs: Mask = (
            labels.open & ranking.scored & (expected >= 0) & (labels.outcomes.membership[label, expected] == 0)
        )
        rows = np.flatnonzero(differs)
        return rows[np.argsort(-ranking.doubt[rows])]

    @cached_property
    def _groups(self) -> tuple[Ints, Ints]:
        groups = self._store.codes(self._store.settings.group or "")[1]
        return groups, np.lexsort((self._chance, groups))


def _still_paying(reason: str, labels: Labels) -> bool:
    """A broken clip found in any other way starts the search for its like afresh."""
    drawn = labels.reasons == reason
    found = np.flatnonzero((labels.human[labels.answered] == BROKEN) & (drawn | (reason == "like-broken")))
    return bool(drawn[found[-1] + 1 if len(found) else 0 :].sum() < _PATIENCE[reason])
