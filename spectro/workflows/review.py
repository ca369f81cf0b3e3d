"""The review loop: from the labels to a ranking, and from the ranking to the next clips or an audit."""

import threading
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Literal

import numpy as np

from spectro.active.learner import Learner
from spectro.active.linear import learner_for
from spectro.active.strategies import Evidence
from spectro.arrays import Floats, Mask
from spectro.clips import ClipRecord
from spectro.errors import ProjectError
from spectro.models.splits import Split
from spectro.store.events import DECISION
from spectro.store.ledger import Ledger
from spectro.store.store import Store
from spectro.workflows import auditing, queue
from spectro.workflows.checks import Checks
from spectro.workflows.embedding import Embeddings, chance_of
from spectro.workflows.holdout import split_of
from spectro.workflows.labels import LabelReader, Labels
from spectro.workflows.leases import Leases
from spectro.workflows.queue import Draw, Focus
from spectro.workflows.ranking import Ranking, rank, rank_by_network, unranked
from spectro.workflows.rounds import Round, latest_round
from spectro.workflows.search import Search
from spectro.workflows.team import opinions_on

Phase = Literal["review", "audit", "done"]

_MAX_PREDICTED = 100_000
_MAX_LEAD = 40
"""Answers count in draw order, so a draw that holds up this many later ones goes to whoever asks next."""


@dataclass(frozen=True)
class Clip:
    """A clip to label. In an audit it has no suggestion, confidence or fields."""

    id: str
    path: Path
    start_s: float
    duration_s: float
    file: str
    reason: str = "chosen"
    suggestion: str | None = None
    """Several classes are joined by `; `."""
    confidence: float | None = None
    fields: dict[str, str] = field(default_factory=dict)
    suggested_ids: list[str] = field(default_factory=list, repr=False)
    answers: dict[str, str] = field(default_factory=dict)
    """Of a dispute that is to be decided: what each reviewer said."""


def is_blind(ledger: Ledger, clip: str, reason: str) -> bool:
    """A label must not lean on the model that it will judge, nor on one that another reviewer's answer has taught."""
    return (
        ledger.audit is not None or reason in ("audit", "test") or (reason != DECISION and ledger.team.is_shared(clip))
    )


class Review:
    """One thread calls `use` and `rerank`. Any thread may call the rest, which read the last finished ranking."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.chance = chance_of(store)
        self.checks = Checks(store, self.chance)
        self.search = Search(store, self.chance)
        self.leases = Leases()
        self.labels = LabelReader(store).read
        self.embeddings: Embeddings | None = None
        self.round: Round | None = latest_round(store)
        self.readable: Mask = np.ones(len(store.playable), bool)
        self._learner: Learner | None = None
        self._ranking = unranked(self.labels())
        self._ranked_with: object = None
        self._plan: tuple[Labels, Ranking, Mask, auditing.Plan] | None = None
        self._ranking_lock = threading.Lock()

    @cached_property
    def split(self) -> Split:
        return split_of(self.store)

    @cached_property
    def sampled(self) -> Mask:
        """The clips that a trained model predicts. They stand for a corpus that would take it hours."""
        return self.chance < (1 if self.store.settings.learner == "cnn" else _MAX_PREDICTED / len(self.chance))

    def use(self, embeddings: Embeddings) -> None:
        with self._ranking_lock:
            self.embeddings, self._learner = embeddings, learner_for(embeddings.views, embeddings.order)
            self.readable = ~embeddings.failed
            self.checks.use(embeddings)

    def forget_embeddings(self) -> None:
        with self._ranking_lock:
            self.embeddings = self._learner = None

    def rerank(self, *, fully: bool = False) -> Ranking:
        """In a large corpus, most clips keep slightly older scores unless this is done `fully`."""
        with self._ranking_lock:
            labels, trained = self.labels(), self.round
            inputs = labels.revision, self._learner, trained and trained.number
            if inputs == self._ranked_with and not (fully and self._ranking.fit.fresh is not None):
                return self._ranking
            if self.store.settings.learner == "cnn" and trained:
                unseen = labels.answered[trained.answers :]
                self._ranking = rank_by_network(trained.probabilities(labels), labels, unseen=unseen)
            elif self._learner and self.embeddings:
                self._ranking = rank(
                    self._learner, self.embeddings, labels, teach=self.readable, chance=self.chance, fully=fully
                )
            else:
                self._ranking = unranked(labels)
            self._ranked_with = inputs
            return self._ranking

    def ranking(self, labels: Labels) -> Ranking:
        """The last finished ranking, unless the classes have changed since."""
        ranking = self._ranking
        return ranking if ranking.labels.class_ids == labels.class_ids else unranked(labels)

    def plan(self, ledger: Ledger) -> auditing.Plan:
        labels = self.labels()
        ranking, last = self.ranking(labels), self._plan
        if not last or last[0] is not labels or last[1] is not ranking or not np.array_equal(last[2], self.readable):
            plan = auditing.plan_audit(ledger, labels, ranking, self.readable)
            self._plan = last = labels, ranking, self.readable.copy(), plan
        return last[3]

    def phase(self, ledger: Ledger) -> Phase:
        if ledger.audit:
            return "audit"
        finished = auditing.is_certified(ledger) or not (self.labels().open & self.readable).any()
        return "done" if finished and not ledger.reopened else "review"

    def advance(self) -> None:
        """Start an audit if one is due. Not while someone searches, since more of a rare class may yet turn up."""
        if self.leases.anyone_searches():
            return
        with self.store.reading() as ledger:
            if self._due(ledger) != {}:
                return
        self.rerank(fully=True)
        with self.store.writing() as ledger:
            if self._due(ledger) == {}:
                auditing.start(self.store, ledger, self.labels(), self.plan(ledger))

    def start_audit(self) -> None:
        self.rerank(fully=True)
        with self.store.writing() as ledger:
            if auditing.is_certified(ledger):
                raise ProjectError("The labels are certified at this bound already. Choose a tighter one to go on.")
            if not ledger.audit:
                auditing.start(self.store, ledger, self.labels(), self.plan(ledger))

    def upcoming(
        self, holder: str, *, reviewer: str, focus: Focus, count: int, showing: Collection[str] = ()
    ) -> list[Clip]:
        """The next clips after those that `holder` is `showing`. Those that others hold come only if none is left."""
        with self.store.reading() as ledger:
            own = {self.store.rows[clip] for clip in showing if clip in self.store.rows}
            for others in (self.leases.of_others(holder), set[int]()):
                draws = self._draws(ledger, reviewer, focus, others)
                clips = list(islice(self._playable(draws, ledger, seen=set(own)), count))
                if clips or not others or own:
                    break
            return clips

    def clip(self, ledger: Ledger, row: int, reason: str) -> Clip:
        record, labels = self.store.playable[row], self.labels()
        place = record.id, self.store.span(record).path, record.start_s, record.duration_s, record.file
        if reason == "audit" or ledger.audit:
            return Clip(*place, reason)
        if reason == DECISION:
            return Clip(*place, reason, fields=self._shown_fields(record), answers=opinions_on(ledger, record.id))
        ranking = self.ranking(labels)
        fields = self._shown_fields(record)
        inherited = labels.suggested[row] >= 0 and not ranking.calibrated
        label = int(labels.suggested[row] if inherited else ranking.predicted[row])
        if label < 0 or is_blind(ledger, record.id, reason):
            return Clip(*place, reason, fields=fields)
        confidence = None if inherited else float(ranking.confidence[row])
        return Clip(*place, reason, labels.names[label], confidence, fields, labels.ids_of(label))

    def likeness(self, labels: Labels, *, like: str | None, seek: str | None) -> Floats:
        """Minus infinity for clips that are not embedded yet."""
        if not self.embeddings or (
            like and like in self.store.rows and not self.embeddings.ready[self.store.rows[like]]
        ):
            raise ProjectError("The search needs the embeddings, which are not ready yet.")
        found = self.search.likeness(self.embeddings, labels, like=like, seek=seek)
        return np.where(self.embeddings.ready, found, -np.inf)

    def _shown_fields(self, record: ClipRecord) -> dict[str, str]:
        return {name: value for name, value in record.fields.items() if name != self.store.settings.expected}

    def _due(self, ledger: Ledger) -> dict[str, np.ndarray] | None:
        """None if no audit is due; otherwise the checks that must come first."""
        if ledger.audit or auditing.is_certified(ledger) or ledger.reopened.keys() - ledger.skipped.keys():
            return None
        labels, plan = self.labels(), self.plan(ledger)
        ranking = self.ranking(labels)
        if not plan.is_due(labels) or (
            plan.pool.any() and not (ranking.calibrated and ranking.scored[plan.pool].all())
        ):
            return None
        pending = self.checks.before_audit(ranking, labels) | {"doubt": plan.close_calls(ranking.doubt)}
        pending = {reason: rows[self.readable[rows]] for reason, rows in pending.items()}
        return {reason: rows for reason, rows in pending.items() if len(rows)}

    def _draws(self, ledger: Ledger, reviewer: str, focus: Focus, others: set[int]) -> Iterator[Draw]:
        rows, labels = self.store.rows, self.labels()
        audited = ledger.audit or (ledger.passed and ledger.passed.start)
        for clip, undone_by in reversed(ledger.reopened.items()):
            if clip not in ledger.skipped and (undone_by == reviewer or rows[clip] not in others):
                yield rows[clip], "audit" if audited and clip in audited.pool else "undone"
        if ledger.audit:
            yield from self._audit_draws(ledger, others)
            return
        if focus.order == queue.DISPUTES_ORDER:
            yield from ((row, DECISION) for row in self._free(ledger, ledger.team.disputes, others))
            return
        if focus == Focus():
            unheard = (clip for clip in ledger.team.wanting if not ledger.has_heard(reviewer, clip))
            yield from ((row, "second") for row in self._free(ledger, unheard, others))
        ranking = self.ranking(labels)
        among = labels.open & self.readable & queue.matching(self.store, ranking, focus, self.checks.flags)
        among[list(others)] = False
        skipped = [(row, "skipped") for row in labels.skipped if among[row]]
        among[labels.skipped] = False
        if focus.order == queue.TEST_ORDER:
            draws: Iterator[Draw] = ((row, "test") for row in queue.best(self.chance, among & self.split.test))
        elif focus.searches:
            draws = (
                (row, "alike") for row in queue.best(-self.likeness(labels, like=focus.like, seek=focus.seek), among)
            )
        elif auditing.is_certified(ledger) and focus == Focus():
            draws = iter(())
            skipped = [(row, reason) for row, reason in skipped if self.store.playable[row].id in ledger.reopened]
        else:
            pending = (self._due(ledger) or {}).items()
            checks = [
                (row, reason)
                for reason, listed in pending
                for row in listed[:64]
                if among[row] or (row, reason) in skipped
            ]
            second = self.round.probabilities(ranking.labels) if self.round and self.round.clips == len(among) else None
            evidence = Evidence(ranking.probabilities, ranking.fit.variance, self.chance, second)
            strategy = queue.check_strategy(focus.order or self.store.settings.strategy)
            suspects = self.checks.suspects(ranking, labels)
            draws = chain(checks, queue.draws(strategy, evidence, ranking, labels, among=among, suspects=suspects))
        for row, reason in chain(draws, skipped):
            yield row, "filtered" if focus.narrows and reason in ("random", "test") else reason

    def _free(self, ledger: Ledger, clips: Iterable[str], others: set[int]) -> Iterator[int]:
        rows = (self.store.rows[clip] for clip in clips if clip not in ledger.excluded)
        return (row for row in rows if row not in others and self.readable[row])

    def _audit_draws(self, ledger: Ledger, others: set[int]) -> Iterator[Draw]:
        assert ledger.audit
        held: list[tuple[int, int]] = []
        for position, clip in enumerate(ledger.audit.order):
            row = self.store.rows[clip]
            while held and position - held[0][0] > _MAX_LEAD:
                yield held.pop(0)[1], "audit"
            if clip in ledger.verdicts:
                continue
            if row in others:
                held.append((position, row))
            else:
                yield row, "audit"

    def _playable(self, draws: Iterator[Draw], ledger: Ledger, *, seen: set[int]) -> Iterator[Clip]:
        for row, reason in draws:
            if row in seen:
                continue
            seen.add(row)
            clip = self.clip(ledger, int(row), reason)
            if self.store.is_unchanged(self.store.recordings[clip.file]):
                yield clip
                continue
            self.store.require_audio()
            if reason == "audit":  # Passing over a draw would bias the test.
                raise ProjectError(
                    f"The audit drew {clip.file}, which is gone or changed. "
                    f"Put it back, or mark clip {clip.id} as broken."
                )
            self.readable[row] = False
