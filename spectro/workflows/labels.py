"""The ledger as arrays, with one row for each playable clip."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spectro.active.learner import BROKEN
from spectro.arrays import Ints, Mask
from spectro.store.ledger import Ledger
from spectro.store.store import Store

NONE = -1
"""No label, beside the class numbers."""
UNSURE = -3

RANDOM_REASONS = frozenset({"random", "audit", "test"})
"""Clips drawn for these reasons are a fair sample."""


@dataclass(frozen=True)
class Labels:
    revision: int
    class_ids: list[str]
    class_names: list[str]
    human: Ints
    """A class number, NONE, BROKEN or UNSURE."""
    imported: Ints
    known: Mask
    suggested: Ints
    """Labels that came in from another model."""
    frozen: Ints
    """The labels that the certificate covers."""
    answered: Ints
    """The rows with an answer, oldest first."""
    reasons: list[str]
    """Why each of `answered` was drawn."""
    skipped: Ints
    uncovered: Mask
    """Clips that could not be read when the certified labels were frozen. They are delivered without a label."""

    @cached_property
    def given(self) -> Ints:
        """What people said: here if they did, or else in an imported label."""
        return np.where(self.human == NONE, self.imported, self.human)

    @cached_property
    def open(self) -> Mask:
        """The clips that can still be asked about."""
        return (self.human == NONE) & ~self.known

    @cached_property
    def count(self) -> int:
        return int((self.human >= 0).sum())

    def drawn_for(self, reasons: frozenset[str]) -> Ints:
        return self.answered[np.array([reason in reasons for reason in self.reasons], bool)]


class LabelReader:
    """Imports and frozen labels can cover the whole corpus, so they are converted only when they change."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._last: Labels | None = None
        self._bulk_key: object = None

    def read(self) -> Labels:
        with self._store.reading() as ledger:
            if self._last is None or self._last.revision != ledger.revision:
                self._last = self._convert(ledger)
            return self._last

    def _convert(self, ledger: Ledger) -> Labels:
        rows, numbers = self._store.rows, ledger.class_numbers()

        def spread(labels: Mapping[str, list[str]]) -> Ints:
            result = np.full(len(rows), NONE)
            for clip, classes in labels.items():
                if clip in rows:
                    result[rows[clip]] = numbers[classes[0]]
            return result

        if (key := (ledger.imports, numbers, ledger.passed and ledger.passed.start.id)) != self._bulk_key:
            known, check, suggested = (
                spread({clip: label.classes for clip, label in ledger.imported.items() if label.trust == trust})
                for trust in ("known", "check", "model")
            )
            frozen = spread(ledger.passed.start.pool if ledger.passed else {})
            self._bulk_key, self._bulk = key, (np.maximum(known, check), known >= 0, suggested, frozen)
        verdicts = ledger.verdicts.values()
        answered = np.array([rows[verdict.clip] for verdict in verdicts], int)
        human = np.full(len(rows), NONE)
        human[answered] = [
            numbers[v.classes[0]] if v.answer == "label" else BROKEN if v.answer == "broken" else UNSURE
            for v in verdicts
        ]
        _, known, _, frozen = self._bulk
        uncovered = (human == NONE) & (frozen == NONE) & ~known & (ledger.passed is not None)
        uncovered[[rows[clip] for clip in ledger.reopened]] = False
        return Labels(
            ledger.revision,
            list(ledger.classes),
            list(ledger.classes.values()),
            human,
            *self._bulk,
            answered,
            [ledger.first_reason(verdict.clip) for verdict in verdicts],
            np.array([rows[clip] for clip in ledger.skipped], int),
            uncovered,
        )
