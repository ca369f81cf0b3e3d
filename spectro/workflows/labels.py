"""The ledger as arrays, with one row for each playable clip. A label is an outcome's number."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from spectro.active.learner import BROKEN
from spectro.arrays import Ints, Mask
from spectro.outcomes import Outcomes
from spectro.store.ledger import Ledger
from spectro.store.store import Store

NONE = -1
UNSURE = -3
EXCLUDED = -4

RANDOM_REASONS = frozenset({"random", "audit", "test"})
"""Clips drawn for these reasons are a fair sample."""

_ALL_PAIRS_UP_TO = 12
"""With so few classes, one combination makes every pair possible. With more, only those that were given are."""


@dataclass(frozen=True)
class Labels:
    revision: int
    class_ids: list[str]
    class_names: list[str]
    outcomes: Outcomes
    numbers: dict[str, int]
    """Every class id that was ever used, to its class's number now."""
    human: Ints
    """A label that was given one by one, or NONE, BROKEN, UNSURE or EXCLUDED."""
    imported: Ints
    """A label that came with the source, or was confirmed in a grid."""
    confirmed: Mask
    known: Mask
    suggested: Ints
    """Labels that came in from another model."""
    frozen: Ints
    """The labels that the certificate covers."""
    answered: Ints
    """The rows with an answer, oldest first."""
    reasons: np.ndarray
    """Why each of `answered` was drawn."""
    skipped: Ints
    rejected: dict[int, Ints]
    """By class, the clips that were marked in a grid as not being it."""
    uncovered: Mask
    """Clips that could not be read when the certified labels were frozen. They are delivered without a label."""

    @cached_property
    def given(self) -> Ints:
        """What people said: one by one if they did, or else in a grid or the source."""
        return np.where(self.human == NONE, self.imported, self.human)

    @cached_property
    def open(self) -> Mask:
        """The clips that can still be asked about."""
        return (self.human == NONE) & ~self.known

    @property
    def excluded(self) -> Mask:
        return self.human == EXCLUDED

    @cached_property
    def count(self) -> int:
        return int((self.human >= 0).sum())

    @cached_property
    def names(self) -> list[str]:
        """Of the outcomes."""
        return self.outcomes.names(self.class_names)

    def ids_of(self, label: int) -> list[str]:
        return [self.class_ids[number] for number in self.outcomes.members[label]]

    def names_of(self, label: int) -> list[str]:
        return [self.class_names[number] for number in self.outcomes.members[label]]

    def holds(self, labels: Ints, number: int) -> Mask:
        """Which of some labels include a class."""
        return (labels >= 0) & (self.outcomes.membership[np.maximum(labels, 0), number] > 0)

    def class_counts(self, labels: Ints) -> list[int]:
        counts = np.bincount(labels[labels >= 0], minlength=len(self.outcomes))
        return list((counts @ self.outcomes.membership.astype(int)).tolist())

    def drawn_for(self, reasons: frozenset[str]) -> Ints:
        return self.answered[np.isin(self.reasons, list(reasons))]


def members_of(class_ids: Iterable[str], numbers: Mapping[str, int]) -> tuple[int, ...]:
    return tuple(sorted({numbers[class_id] for class_id in class_ids}))


class LabelReader:
    """Imports and frozen labels can cover the whole corpus, so they are converted only when they change."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._last: Labels | None = None
        self._bulk_key: object = None
        self._bulk: dict[str, Ints] = {}

    def read(self) -> Labels:
        with self._store.reading() as ledger:
            if self._last is None or self._last.revision != ledger.revision:
                self._last = self._convert(ledger)
            return self._last

    def _convert(self, ledger: Ledger) -> Labels:
        rows, numbers = self._store.rows, ledger.class_numbers()
        outcomes = _outcomes(ledger, numbers)

        def number_of(class_ids: list[str]) -> int:
            return numbers[class_ids[0]] if len(class_ids) == 1 else outcomes.numbers[members_of(class_ids, numbers)]

        def spread(labels: Mapping[str, list[str]]) -> Ints:
            result = np.full(len(rows) + 1, NONE)  # The last place takes the clips that have no row.
            result[rows.of(labels)] = list(map(number_of, labels.values()))
            return result[:-1]

        if (key := (ledger.bulk_changes, numbers, ledger.passed and ledger.passed.start.id)) != self._bulk_key:
            self._bulk_key, self._bulk = key, {"frozen": spread(ledger.passed.start.pool if ledger.passed else {})}
            self._bulk["excluded"] = rows.of(ledger.excluded)
            for trust in ("known", "check", "model"):
                self._bulk[trust] = spread(
                    {clip: own.classes for clip, own in ledger.imported.items() if own.trust == trust}
                )
        bulk, human = self._bulk, np.full(len(rows), NONE)
        verdicts = [verdict for clip, verdict in ledger.verdicts.items() if clip not in ledger.excluded]
        answered = np.array([rows[verdict.clip] for verdict in verdicts], int)
        special = {"broken": BROKEN, "unsure": UNSURE}
        human[answered] = [special.get(verdict.answer) or number_of(verdict.classes) for verdict in verdicts]
        human[bulk["excluded"]] = EXCLUDED
        confirmed, rejected = np.full(len(rows), NONE), dict[int, list[int]]()
        for grid in ledger.grids.values():
            confirmed[[rows[clip] for clip in grid.confirmed]] = numbers[grid.class_id]
            rejected.setdefault(numbers[grid.class_id], []).extend(rows[clip] for clip in grid.rejected)
        known = bulk["known"] >= 0
        uncovered = (human == NONE) & (bulk["frozen"] == NONE) & ~known & (ledger.passed is not None)
        uncovered[[rows[clip] for clip in ledger.reopened]] = False
        return Labels(
            revision=ledger.revision,
            class_ids=list(ledger.classes),
            class_names=list(ledger.classes.values()),
            outcomes=outcomes,
            numbers=numbers,
            human=human,
            imported=np.where(known, bulk["known"], np.where(confirmed >= 0, confirmed, bulk["check"])),
            confirmed=(confirmed >= 0) & ~known,
            known=known,
            suggested=bulk["model"],
            frozen=bulk["frozen"],
            answered=answered,
            reasons=np.array([ledger.first_answer(verdict.clip).reason for verdict in verdicts], "U16"),
            skipped=np.array([rows[clip] for clip in ledger.skipped if clip not in ledger.excluded], int),
            rejected={number: np.array(own, int) for number, own in rejected.items()},
            uncovered=uncovered,
        )


def _outcomes(ledger: Ledger, numbers: Mapping[str, int]) -> Outcomes:
    """While the classes stay the same, combinations are only ever appended, so a label's number keeps its meaning."""
    given = [members for ids in ledger.combinations if len(members := members_of(ids, numbers)) > 1]
    classes = len(ledger.classes)
    pairs = combinations(range(classes), 2) if given and classes <= _ALL_PAIRS_UP_TO else ()
    return Outcomes(classes, tuple(dict.fromkeys([*pairs, *given])))
