"""A test of "more than `budget` errors remain" that stays valid when the user looks after every draw.

It is a betting martingale for sampling without replacement, after Waudby-Smith and Ramdas (arXiv 2006.04347).
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat
from typing import Literal

CONFIDENCE = 0.95
FIRST_STAKE = 0.05
DEFAULT_MAX_ERROR = 0.02
MIN_LABELS = 30
READY_SHARE = 0.4
"""An audit starts once the expected errors are at most this share of the budget."""
RETRY_GROWTH = 1.2

_MISMATCH_RETURNS = (0.0, 0.3)
_GIVE_UP_WEALTH = 0.1


@dataclass(frozen=True)
class Standing:
    """Where a test stands after `draws`. `stake` is what the next audit has if this one ends here."""

    outcome: Literal["passed", "failed"] | None
    draws: int
    stake: float


def run_test(mismatches: Iterable[bool], *, pool_size: int, budget: int, stake: float) -> Standing:
    """Take the answers in draw order, up to the first that decides the test."""
    products = [1.0] * len(_MISMATCH_RETURNS)
    lowest, draws = 1.0, 0
    if pool_size <= budget:
        return Standing("passed", 0, stake)
    for mismatch in mismatches:
        rate = (budget + 1) / (pool_size - draws)
        draws += 1
        if mismatch:
            products = [product * r for product, r in zip(products, _MISMATCH_RETURNS, strict=True)]
        elif rate < 1:
            products = [
                product * (1 - r * rate) / (1 - rate) for product, r in zip(products, _MISMATCH_RETURNS, strict=True)
            ]
        wealth = sum(products) / len(products)
        lowest = min(lowest, wealth)
        if stake * wealth >= 1 or pool_size - draws <= budget:
            return Standing("passed", draws, stake * lowest)
        if wealth < _GIVE_UP_WEALTH:
            return Standing("failed", draws, stake * lowest)
    return Standing(None, draws, stake * lowest)


@lru_cache(maxsize=64)
def clean_draws(*, pool_size: int, budget: int, stake: float = FIRST_STAKE) -> int:
    """How long an audit without a mismatch takes."""
    return run_test(repeat(False), pool_size=pool_size, budget=budget, stake=stake).draws


def error_budget(max_error: float, deliverable: int, *, class_counts: Sequence[int] = ()) -> int:
    """How many wrong labels a bound allows. With `class_counts`, few enough to cover the smallest class if it can."""
    budget = math.floor(max_error * deliverable + 1e-9)  # 0.29 * 100 is just under 29 in binary.
    return min(budget, max(min(class_counts, default=budget), math.ceil(budget / 4)))
