"""Several reviewers: which clips they share, how far they agree, and what each of them said."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from spectro.active.agreement import alpha, alpha_interval
from spectro.errors import ProjectError
from spectro.outcomes import SEPARATOR
from spectro.store.events import Answered, OverlapChosen
from spectro.store.ledger import Ledger
from spectro.store.store import Store

UNNAMED = "(unnamed)"


@dataclass(frozen=True)
class Pair:
    """Two reviewers, on the clips that both heard."""

    first: str
    second: str
    answers: list[str]
    confusion: list[list[int]]
    """The first one's answers down, and the second one's across."""

    @property
    def clips(self) -> int:
        return int(np.sum(self.confusion))

    @property
    def agreed(self) -> int:
        return int(np.trace(self.confusion))


@dataclass(frozen=True)
class Agreement:
    """On the clips that two or more reviewers heard, before any decision. Unsure and broken count as answers."""

    share: float
    reviewers_per_clip: int
    reviewers: dict[str, int]
    """How many clips each has answered."""
    clips: int
    alpha: float | None
    interval: tuple[float, float] | None
    pairs: list[Pair]
    disputes: int
    """Those that wait for a decision."""
    decided: int

    @property
    def summary(self) -> str:
        """It names nobody."""
        if not self.clips:
            return "No clip has been heard by more than one reviewer."
        figure = "undefined, since all answers are the same" if self.alpha is None else f"{self.alpha:.2f}"
        figure += " (95% interval {:.2f} to {:.2f})".format(*self.interval) if self.interval else ""
        return (
            f"Of the clips that {len(self.reviewers)} reviewers heard, {self.clips:,} went to two or more. "
            f"On those, Krippendorff's alpha is {figure}. Disputes: {self.decided:,} decided, {self.disputes:,} open."
        )


def choose_overlap(store: Store, share: float, reviewers: int) -> None:
    if not 0 <= share <= 1:
        raise ProjectError(f"The overlap is {share:g}. Give a share from 0 to 1, such as 0.1 for a tenth.")
    if reviewers < 2:
        raise ProjectError("A shared clip needs two or more reviewers. To share none, set the overlap to 0.")
    store.append(OverlapChosen(share=share, reviewers=reviewers))


def opinions_on(ledger: Ledger, clip: str) -> dict[str, str]:
    """By reviewer, what each said."""
    return {reviewer or UNNAMED: _in_words(ledger, answer) for reviewer, answer in ledger.team.given[clip].items()}


def _in_words(ledger: Ledger, answer: Answered) -> str:
    chosen = ledger.resolve(answer.classes)
    return SEPARATOR.join(name for key, name in ledger.classes.items() if key in chosen) or f"({answer.answer})"


def opinions(store: Store) -> dict[str, dict[str, str]]:
    """Of every clip that is answered and not excluded."""
    with store.reading() as ledger:
        return {
            clip: opinions_on(ledger, clip)
            for clip, own in ledger.team.given.items()
            if own and clip not in ledger.excluded
        }


def agreement(store: Store) -> Agreement:
    with store.reading() as ledger:
        said, team = opinions(store), ledger.team
        disputes, decided = ledger.open_disputes, len(team.decisions.keys() - ledger.excluded)
    shared = [own for own in said.values() if len(own) > 1]
    answers = sorted({answer for own in shared for answer in own.values()})
    counts = np.array([[Counter(own.values())[answer] for answer in answers] for own in shared])
    both: dict[tuple[str, str], Counter[tuple[str, str]]] = defaultdict(Counter)
    for own in shared:
        for first, second in combinations(sorted(own), 2):
            both[first, second][own[first], own[second]] += 1
    return Agreement(
        share=team.share,
        reviewers_per_clip=team.reviewers,
        reviewers=dict(Counter(reviewer for own in said.values() for reviewer in own).most_common()),
        clips=len(shared),
        alpha=alpha(counts) if shared else None,
        interval=alpha_interval(counts) if shared else None,
        pairs=[_pair(*names, cells) for names, cells in sorted(both.items())],
        disputes=disputes,
        decided=decided,
    )


def _pair(first: str, second: str, cells: Counter[tuple[str, str]]) -> Pair:
    answers = sorted({answer for cell in cells for answer in cell})
    return Pair(first, second, answers, [[cells[down, across] for across in answers] for down in answers])
