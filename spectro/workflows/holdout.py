"""Which of a project's clips are kept from training."""

import numpy as np

from spectro.models.splits import Split, split_by_group, split_by_time, with_test_set
from spectro.store.store import Store

_TEST_NAMES = ("test", "testing", "eval")
_BLOCK_S = 60


def groups_of(store: Store) -> list[str]:
    """What a split keeps together, for each playable clip: its group, its recording with all copies, or its minute."""
    first_name = {store.recordings[clip.file].fingerprint: clip.file for clip in reversed(store.playable)}
    if len(first_name) == 1 and not store.settings.group:
        return [str(clip.start_s // _BLOCK_S) for clip in store.playable]
    return [
        clip.fields.get(store.settings.group or "") or first_name[store.recordings[clip.file].fingerprint]
        for clip in store.playable
    ]


def split_of(store: Store) -> Split:
    """The user's test set; or else whole groups; or else whole recordings; or else blocks of the one recording."""
    settings, clips = store.settings, store.playable
    sounds = [f"{store.recordings[clip.file].fingerprint}@{clip.start_s}" for clip in clips]
    if settings.split:
        test = np.array([clip.fields.get(settings.split, "").casefold() in _TEST_NAMES for clip in clips])
        if test.any() and not test.all():
            return with_test_set(test, sounds, "the source's own test set")
    if settings.group or len({clip.file for clip in clips}) > 1:
        method = f"whole groups, by the field {settings.group}" if settings.group else "whole recordings"
        return with_test_set(split_by_group(groups_of(store), seed=settings.seed), sounds, method)
    starts = np.array([clip.start_s for clip in clips])
    return split_by_time(starts, starts + [clip.duration_s for clip in clips], seed=settings.seed)
