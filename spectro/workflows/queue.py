"""The order in which clips come up between audits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count

import numpy as np

from spectro.active.strategies import STRATEGIES, Evidence
from spectro.arrays import Floats, Ints, Mask
from spectro.errors import ProjectError
from spectro.store.store import Store
from spectro.workflows.labels import Labels
from spectro.workflows.ranking import Ranking

Draw = tuple[int, str]
"""A clip's row, and why it is drawn."""

TEST_ORDER, DISPUTES_ORDER = "test", "disputes"
_FIRST_RANDOM = 4
_SEARCH_LABELS = 120
"""For this long, every fourth clip looks for a class that has no label yet."""
_FEW_LABELS = 4
"""A class with fewer, and far fewer than the others, is looked for in the same way."""
_DEPTH = 256
_FEWEST_FRESH = 32


@dataclass(frozen=True)
class Focus:
    """What a reviewer wants to hear. It does not apply in an audit."""

    order: str | None = None
    """A strategy, `test` for random clips of the held-out set, or `disputes`. None is the project's strategy."""
    confidence: tuple[float, float] | None = None
    where: tuple[str, str] | None = None
    """A field and its value."""
    predicted: str | None = None
    flag: str | None = None
    like: str | None = None
    """The id of a clip, or the name of an example: those most like it come first."""
    seek: str | None = None
    """A class: the clips likeliest to be it come first."""

    @property
    def searches(self) -> bool:
        return bool(self.like or self.seek)

    @property
    def narrows(self) -> bool:
        return bool(self.confidence or self.where or self.predicted or self.flag)


def matching(store: Store, ranking: Ranking, focus: Focus, flags: Mapping[str, Mask]) -> Mask:
    mask = np.ones(len(store.playable), bool)
    if focus.flag and focus.flag not in flags:
        raise ProjectError(f"There is no flag {focus.flag!r}. There are: {', '.join(flags)}.")
    if focus.flag:
        mask &= flags[focus.flag]
    if focus.confidence:
        mask &= (
            ranking.scored & (focus.confidence[0] <= ranking.confidence) & (ranking.confidence <= focus.confidence[1])
        )
    if focus.where:
        field, value = focus.where
        if field not in store.settings.fields:
            raise ProjectError(f"There is no field {field!r}. There are: {', '.join(store.settings.fields) or 'none'}.")
        values, codes = store.codes(field)
        mask &= codes == (values.index(value) if value in values else -1)
    if focus.predicted:
        names = ranking.labels.class_names
        mask &= focus.predicted in names and ranking.labels.holds(ranking.predicted, names.index(focus.predicted))
    return mask


def check_strategy(name: str) -> str:
    if name not in STRATEGIES:
        raise ProjectError(f"There is no strategy {name!r}. There are: {', '.join(STRATEGIES)}.")
    return name


def best(priority: Floats, among: Mask, count: int = _DEPTH) -> Ints:
    """The first few of the rows `among`, smallest priority first."""
    rows = np.flatnonzero(among)
    if len(rows) > count:
        rows = rows[np.argpartition(priority[rows], count)[:count]]
    return rows[np.argsort(priority[rows], kind="stable")]


def _shortlist(ranking: Ranking, among: Mask) -> Ints:
    """In a large corpus, the clips with fresh scores, unless a filter leaves too few of those."""
    fresh = ranking.fit.fresh
    return fresh[among[fresh]] if fresh is not None and among[fresh].sum() >= _FEWEST_FRESH else np.flatnonzero(among)


def draws(
    strategy: str, evidence: Evidence, ranking: Ranking, labels: Labels, *, among: Mask, suspects: dict[str, Ints]
) -> Iterator[Draw]:
    """Each of the first few rows `among` once. Side lanes take turns with the strategy's own choice."""
    scored = among & ranking.scored
    random = [(row, "random") for row in best(evidence.chance, among)]
    if strategy == "random" or not scored.any():
        yield from random
        return
    listed = _shortlist(ranking, scored & (labels.imported < 0))
    close, everyone = evidence.of(listed), np.ones(len(listed), bool)
    chosen = [(row, "doubt") for row in listed[best(STRATEGIES[strategy](close), everyone)]]
    doubtful = [(row, "doubtful-label") for row in best(-ranking.doubt, scored & (labels.imported >= 0))]
    if chosen and doubtful and ranking.doubt[doubtful[0][0]] > ranking.doubt[chosen[0][0]]:
        chosen, doubtful = doubtful, chosen
    taught, inherited = np.array(labels.class_counts(labels.given)), int((labels.given >= 0).sum()) - labels.count
    broken = [(row, reason) for reason, rows in suspects.items() for row in rows[among[rows]][:_DEPTH]]
    disputed, novel = [], []
    if (other := close.second_opinion) is not None:
        differ = other.any(1) & (other.argmax(1) != ranking.predicted[listed])
        disputed = [(row, "disagreement") for row in listed[best(STRATEGIES["disagreement"](close), differ)]]
    if strategy == "diverse" and ranking.coverage is not None:
        chosen = [(row, "novel") for row in best(-ranking.coverage, scored & (ranking.coverage > 0))] + chosen
    elif not taught.all() and len(labels.answered) < _SEARCH_LABELS and strategy == "diverse":
        novel = [(row, "novel") for row in listed[best(-close.variance, everyone)]]
    elif (
        strategy == "diverse"
        and len(labels.drawn_for(frozenset({"rare"}))) < 2 * len(taught)
        and 0 < taught[rarest := int(taught.argmin())] < min(_FEW_LABELS, taught.mean() / 4)
    ):
        novel = [(row, "rare") for row in best(-ranking.fit.scores[:, rarest], scored & (labels.imported < 0))]
    elif np.count_nonzero(taught) < 2:
        chosen = []  # With one class there is no margin.
    seen: set[int] = set()
    for turn in count(len(labels.answered)):
        lanes = [
            random * (turn + inherited < _FIRST_RANDOM),
            broken * (turn % 3 == 2),
            novel * (turn % 4 == 0),
            disputed * (turn % 5 == 3),
        ]
        draw = next((draw for lane in (*lanes, chosen, doubtful, random) for draw in lane if draw[0] not in seen), None)
        if draw is None:
            return
        seen.add(draw[0])
        yield draw
