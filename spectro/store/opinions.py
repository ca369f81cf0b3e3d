"""The part of the ledger that weighs several reviewers' answers to one clip."""

from collections.abc import Callable, Hashable
from dataclasses import replace

from spectro.store.events import DECISION, Answered


class Opinions:
    def __init__(self) -> None:
        self.share, self.reviewers = 0.0, 2
        self.given: dict[str, dict[str, Answered]] = {}
        """By clip and reviewer, the last answer that is neither a skip nor a decision."""
        self.decisions: dict[str, Answered] = {}
        self.disputes: dict[str, None] = {}
        """The clips whose reviewers differ and that nobody has decided, oldest first."""
        self.wanting: dict[str, None] = {}
        """The shared clips that have an answer and need more, oldest first."""

    def is_shared(self, clip: str) -> bool:
        """A clip's id is a hash, so this is a fair draw that no answer can sway."""
        return int(clip[:8], 16) < self.share * 2**32

    def choose_overlap(self, share: float, reviewers: int) -> None:
        self.share, self.reviewers = share, reviewers
        self.wanting = dict.fromkeys(filter(self._wants_more, self.given))

    def settle(self, clip: str, answers: list[Answered], value_of: Callable[[Answered], Hashable]) -> Answered | None:
        """The answer that stands, from all of a clip's answers in order. In a dispute that is "unsure"."""
        own: dict[str, Answered] = {}
        self.decisions.pop(clip, None)
        for answer in answers:
            decided = self.decisions.get(clip)
            if answer.reason == DECISION or (decided and decided.reviewer == answer.reviewer):
                self.decisions[clip] = answer
            elif answer.reason != "imported":
                own[answer.reviewer] = answer
        self.given[clip] = own
        disputed = clip not in self.decisions and len(set(map(value_of, own.values()))) > 1
        for listed, belongs in ((self.disputes, disputed), (self.wanting, self._wants_more(clip))):
            if belongs:
                listed[clip] = None
            else:
                listed.pop(clip, None)
        if disputed:
            return replace(answers[-1], answer="unsure", classes=[])
        return self.decisions.get(clip) or (answers[-1] if answers else None)

    def _wants_more(self, clip: str) -> bool:
        return 0 < len(self.given[clip]) < self.reviewers and self.is_shared(clip) and clip not in self.decisions
