"""Starting, following and ending audits. The functions that take a ledger run inside `Store.writing`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from spectro.active import audit
from spectro.arrays import Floats, Ints, Mask
from spectro.errors import ProjectError
from spectro.store.events import Answered, AuditEnded, AuditStarted, BoundChosen, Event
from spectro.store.ledger import Ledger
from spectro.store.store import Store
from spectro.workflows.labels import NONE, Labels
from spectro.workflows.ranking import Ranking

_MISMATCH_COST = 0.7
"""A mismatch makes an audit longer by about this share of a clean one."""


@dataclass(frozen=True)
class Plan:
    """The audit that would start now."""

    pool: Mask
    labels: Ints
    deliverable: int
    target: float
    max_error: float
    budget: int
    stake: float
    expected_errors: float
    earliest: int
    """The number of answers before which no audit starts by itself."""

    @cached_property
    def size(self) -> int:
        return int(np.count_nonzero(self.pool))

    @property
    def draws(self) -> int:
        return audit.clean_draws(pool_size=self.size, budget=self.budget, stake=self.stake)

    def close_calls(self, doubt: Floats) -> Ints:
        """The clips that are cheaper to hear now than to risk as a mismatch, the most doubtful first."""
        draws = self.draws
        rows = np.flatnonzero(self.pool & (doubt * draws / max(self.size, 1) * _MISMATCH_COST * draws > 1))
        return rows[np.argsort(-doubt[rows])]

    def is_due(self, labels: Labels) -> bool:
        if self.size <= self.budget:
            return labels.count >= audit.MIN_LABELS or (labels.count > 0 and not self.pool.any())
        enough = labels.count >= audit.MIN_LABELS and len(labels.answered) >= self.earliest
        return enough and self.expected_errors <= audit.READY_SHARE * self.budget


def target_of(ledger: Ledger) -> float:
    return ledger.max_error or audit.DEFAULT_MAX_ERROR


def is_certified(ledger: Ledger) -> bool:
    """Whether the bound that the user now asks for has been shown."""
    return ledger.passed is not None and ledger.passed.start.target <= target_of(ledger)


def plan_audit(ledger: Ledger, labels: Labels, ranking: Ranking, readable: Mask) -> Plan:
    proposed = np.where(labels.given == NONE, ranking.predicted, labels.given)
    pool = labels.open & readable
    deliverable = int(pool.sum() + ((labels.given >= 0) & ~labels.open).sum())
    target = target_of(ledger)
    counts = labels.class_counts(proposed)
    budget = audit.error_budget(target, deliverable, class_counts=() if ledger.max_error else counts)
    last = ledger.audits[-1] if ledger.audits else None
    # A looser bound is a new question, and need not wait.
    waits = last is not None and last.end.outcome != "passed" and last.start.target >= target
    return Plan(
        pool,
        proposed,
        deliverable,
        target,
        max_error=target if budget == audit.error_budget(target, deliverable) else budget / deliverable,
        budget=budget,
        stake=last.end.stake if last else audit.FIRST_STAKE,
        expected_errors=float(ranking.doubt[pool].sum()),
        earliest=math.ceil(last.answers * audit.RETRY_GROWTH) if last and waits else 0,
    )


def start(store: Store, ledger: Ledger, labels: Labels, plan: Plan) -> None:
    rows = np.flatnonzero(plan.pool)
    if (plan.labels[rows] < 0).any():
        raise ProjectError("Some clips have no label to audit yet. Label a few clips, and let the embedding finish.")
    # Its own stream of random numbers: the order must not follow that of the first labels or of another audit.
    order = np.random.default_rng([store.settings.seed, ledger.revision, 1]).permutation(rows)
    ids, classes = np.array(list(store.rows), object), [labels.ids_of(label) for label in range(len(labels.outcomes))]
    store.append(
        AuditStarted(
            pool={clip: classes[label] for clip, label in zip(ids[rows], plan.labels[rows].tolist(), strict=True)},
            order=ids[order].tolist(),
            target=plan.target,
            max_error=plan.max_error,
            budget=plan.budget,
            deliverable=plan.deliverable,
            stake=plan.stake,
        )
    )
    settle(store, ledger)


def settle(store: Store, ledger: Ledger, *, stop: bool = False) -> None:
    """End the running audit if its answers decide it, or with `stop` in any case."""
    if not (running := ledger.audit):
        return

    def differs(answer: Answered) -> bool:
        return set(ledger.resolve(answer.classes)) != set(ledger.resolve(running.pool[answer.clip]))

    standing = audit.run_test(
        map(differs, _draws(ledger, running)), pool_size=len(running.order), budget=running.budget, stake=running.stake
    )
    if standing.outcome or stop:
        counted = list(islice(_draws(ledger, running), standing.draws))
        store.append(
            AuditEnded(
                audit=running.id,
                outcome=standing.outcome or "stopped",
                draws=standing.draws,
                mismatches=sum(map(differs, counted)),
                unlabelled=sum(answer.answer != "label" for answer in counted),
                stake=standing.stake,
            )
        )


def interrupt(store: Store, event: Event) -> None:
    """Append an event that changes what an audit is about, and so ends one that is running."""
    with store.writing() as ledger:
        settle(store, ledger, stop=True)
        store.append(event)


def stop(store: Store) -> None:
    with store.writing() as ledger:
        settle(store, ledger, stop=True)


def choose_bound(store: Store, max_error: float) -> None:
    if not 0 < max_error < 1:
        raise ProjectError(f"max_error is {max_error:g}. Give a share between 0 and 1, such as 0.02 for 2%.")
    with store.writing() as ledger:
        if max_error != ledger.max_error:
            interrupt(store, BoundChosen(max_error=max_error))


def _draws(ledger: Ledger, running: AuditStarted) -> Iterator[Answered]:
    """The answers in draw order, up to the first clip that has none."""
    for clip in running.order:
        if clip not in ledger.verdicts:
            return
        yield ledger.verdicts[clip]
