"""Where the user stands, in plain words."""

import math
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from spectro.active import audit
from spectro.store.ledger import Ledger
from spectro.workflows import auditing, results
from spectro.workflows.certificate import Certificate, percent
from spectro.workflows.review import Phase, Review

_LEARNING_GAIN = 0.3
"""A label also mends other clips, so about this share of the doubtful clips has to be heard."""
_ADVISE_AFTER = 50
_COSTLY_AUDITS = 3
_LONG_AUDIT = 1.8
_BREAK_S = 120.0


@dataclass(frozen=True)
class Offer:
    """A looser bound that is within reach."""

    max_error: float
    labels: int
    text: str


@dataclass(frozen=True)
class Outlook:
    phase: Phase
    clips: int
    answered: int
    max_error: float
    lines: list[str] = field(default_factory=list)
    expected_errors: float | None = None
    labels_left: int | None = None
    minutes_left: float | None = None
    offer: Offer | None = None
    certificate: Certificate | None = None


def outlook(review: Review) -> Outlook:
    """In an audit nothing here depends on whether an answer matched."""
    with review.store.reading() as ledger:
        labels, phase, certificate = review.labels(), review.phase(ledger), results.certificate(review)
        facts = phase, len(review.store.playable), len(labels.answered), auditing.target_of(ledger)
        if phase == "done":
            return Outlook(
                *facts, [certificate.claim if certificate else "Nothing is left to review."], certificate=certificate
            )
        pace_s = _pace_s(ledger)
        if running := ledger.audit:
            done = len(labels.answered) - sum(clip not in running.pool for clip in ledger.verdicts)
            clean = audit.clean_draws(pool_size=len(running.order), budget=running.budget, stake=running.stake)
            left = max(clean - done, 0)
            # Judged by its length alone, which the user can see anyway.
            why = "This audit is long, so some answers differ from the labels, perhaps by slips."
            offer = _offer_of(2 * running.max_error, review.plan(ledger), why) if done > _LONG_AUDIT * clean else None
            lines = [
                f"Random clips are checked blind: {done:,} so far.",
                f"At least {_effort(left, pace_s)}." if left else "Some more are needed.",
            ]
            return Outlook(*facts, lines, None, left, _minutes(left, pace_s), offer, certificate)
        plan, ranking = review.plan(ledger), review.ranking(labels)
        lines = [f"The certificate ended because {ledger.lapsed}."] if ledger.lapsed else []
        if not ranking.calibrated or not ranking.scored[plan.pool].all():
            lines.append("Too early to estimate the errors.")
            if draws := _clean_draws(plan, plan.target):  # Nothing shows yet whether a rare class will tighten it.
                lines.append(f"Certifying at {percent(plan.target)} ends with an audit of about {draws:,} clips.")
            return Outlook(*facts, lines, certificate=certificate)
        checks = sum(map(len, review.checks.before_audit(ranking, labels).values()))
        before = max(
            _labels_until(ranking.doubt[plan.pool], plan.budget),
            checks,
            audit.MIN_LABELS - labels.count,
            plan.earliest - len(labels.answered),
        )
        left = min(before + plan.draws, max(plan.size - plan.budget, 1))
        lines.append(f"About {plan.expected_errors:,.0f} of the other {plan.size:,} labels are probably wrong.")
        lines.append(
            f"To certify at {percent(plan.max_error)}: about {_effort(_rounded(left), pace_s)}, audit included."
        )
        if plan.max_error < plan.target:
            lines.append(f"That is tighter than {percent(plan.target)}, so as to say something of the rarest class.")
        offer = _offer(
            ledger,
            plan,
            costly=labels.count >= max(_ADVISE_AFTER, 4 * len(labels.class_ids))
            and before > _COSTLY_AUDITS * plan.draws,
        )
        return Outlook(*facts, lines, plan.expected_errors, left, _minutes(left, pace_s), offer, certificate)


def _labels_until(doubt: np.ndarray, budget: int) -> int:
    remaining = np.cumsum(np.sort(doubt))
    return math.ceil(_LEARNING_GAIN * np.count_nonzero(remaining > audit.READY_SHARE * budget))


def _offer(ledger: Ledger, plan: auditing.Plan, *, costly: bool) -> Offer | None:
    if ledger.audits and ledger.audits[-1].end.outcome == "failed":
        mismatches, draws = (sum(getattr(done.end, name) for done in ledger.audits) for name in ("mismatches", "draws"))
        bound = 2 * mismatches / draws
        why = f"The audit did not pass: so far {mismatches} of {draws} audited labels differed, slips included."
    elif costly:
        bound = plan.expected_errors / audit.READY_SHARE / plan.deliverable
        why = (
            f"{percent(plan.max_error)} will take many labels: the classes are hard to tell apart, or the answers vary."
        )
    else:
        return None
    return _offer_of(bound, plan, why)


def _offer_of(bound: float, plan: auditing.Plan, why: str) -> Offer | None:
    bound = math.ceil(min(bound, 0.5) * 200) / 200
    if bound <= plan.max_error:
        return None
    cost = _clean_draws(plan, bound)
    return Offer(bound, cost, f"{why} {percent(bound)} is within reach, with an audit of {cost:,} clips or more.")


def _clean_draws(plan: auditing.Plan, bound: float) -> int:
    return audit.clean_draws(pool_size=plan.size, budget=audit.error_budget(bound, plan.deliverable), stake=plan.stake)


def _pace_s(ledger: Ledger) -> float | None:
    recent = [answer.took_s for answer in islice(reversed(ledger.answers.values()), 50) if answer.took_s]
    working = [seconds for seconds in recent if seconds < _BREAK_S]
    return float(np.mean(working)) if len(working) >= 5 else None


def _minutes(labels: int, pace_s: float | None) -> float | None:
    return None if pace_s is None else labels * pace_s / 60


def _effort(labels: int, pace_s: float | None) -> str:
    text = f"{labels:,} more label{'s' * (labels != 1)}"
    return text if pace_s is None else f"{text} ({max(round(labels * pace_s / 60), 1):,} min at your pace)"


def _rounded(count: int) -> int:
    return count if count < 20 else int(float(f"{count:.2g}"))
