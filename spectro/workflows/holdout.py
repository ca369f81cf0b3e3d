"""Which of a project's clips are kept from training."""

import numpy as np

from spectro.models.splits import Split, split_by_group, split_by_time, with_test_set
from spectro.store.store import Store

_TEST_NAMES = ("test", "testing", "eval")
_BLOCK_S = 60


def groups_of(store: Store) -> list[str]:
    """What a split keeps together, for each playable clip: its group, its recording with all copies, or its minute."""
    prints, files = store.playable.column("fingerprint"), store.playable.column("file")
    first_name = dict(zip(reversed(prints), reversed(files), strict=True))
    if len(first_name) == 1 and not store.settings.group:
        return [str(start_s // _BLOCK_S) for start_s in store.playable.column("start_s")]
    return [group or first_name[own] for group, own in zip(store.fields_of(store.settings.group), prints, strict=True)]


def split_of(store: Store) -> Split:
    """The user's test set; or else whole groups; or else whole recordings; or else blocks of the one recording."""
    settings, clips = store.settings, store.playable
    starts = clips.column("start_s")
    sounds = [f"{own}@{start_s}" for own, start_s in zip(clips.column("fingerprint"), starts, strict=True)]
    if settings.split:
        test = np.array([name.casefold() in _TEST_NAMES for name in store.fields_of(settings.split)])
        if test.any() and not test.all():
            return with_test_set(test, sounds, "the source's own test set")
    if settings.group or len(set(clips.column("file"))) > 1:
        method = f"whole groups, by the field {settings.group}" if settings.group else "whole recordings"
        return with_test_set(split_by_group(groups_of(store), seed=settings.seed), sounds, method)
    return split_by_time(np.array(starts), np.add(starts, clips.column("duration_s")), seed=settings.seed)
