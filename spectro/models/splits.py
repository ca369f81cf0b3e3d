"""Holding clips out so that nothing of them is trained on."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spectro.arrays import Floats, Mask

_TEST_SHARE = 0.15
_TIME_BLOCKS = 20
_GAP_S = 1.0


@dataclass(frozen=True)
class Split:
    """A clip on neither side is a copy of a test clip, or lies too near one."""

    train: Mask
    test: Mask
    method: str


def split_by_group(groups: Sequence[str], *, seed: int, share: float = _TEST_SHARE) -> Mask:
    """Hold out groups in the order of a seeded hash until they have `share` of the clips, and never more than half."""
    sizes = Counter(groups)
    held, total = set(), 0
    for group in sorted(sizes, key=lambda group: hashlib.sha256(f"{seed}\n{group}".encode()).digest()):
        if total < share * len(groups) and total + sizes[group] <= len(groups) / 2:
            held.add(group)
            total += sizes[group]
    return np.array([group in held for group in groups], bool)


def with_test_set(test: Mask, sounds: Sequence[str], method: str) -> Split:
    """Train on the clips whose sound is nowhere in `test`."""
    held = {sound for sound, is_held in zip(sounds, test, strict=True) if is_held}
    return Split(np.array([sound not in held for sound in sounds], bool), test, method)


def split_by_time(starts_s: Floats, ends_s: Floats, *, seed: int) -> Split:
    """Hold out blocks of one recording, and train on nothing within a second of them."""
    blocks = np.argsort(np.argsort(starts_s, kind="stable")) * _TIME_BLOCKS // len(starts_s)
    test = split_by_group([str(block) for block in blocks], seed=seed)
    train = ~test
    for block in np.unique(blocks[test]):
        inside = blocks == block
        train &= (ends_s + _GAP_S <= starts_s[inside].min()) | (starts_s >= ends_s[inside].max() + _GAP_S)
    return Split(train, test, "blocks of time, with a gap around each")
