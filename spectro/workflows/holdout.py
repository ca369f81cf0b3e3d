"""Which of a project's clips are kept from training."""

import numpy as np

from spectro.arrays import Ints
from spectro.models.splits import Split, split_by_group, split_by_time, with_test_set
from spectro.store.store import Store

_TEST_NAMES = ("test", "testing", "eval")
_BLOCK_S = 60


def groups_of(store: Store, rows: Ints | None = None) -> list[str]:
    """What a split keeps together, for all clips or `rows`: its group, its recording with all copies, or its minute."""
    clips, field = store.playable if rows is None else store.playable.at(rows), store.settings.group
    prints, files = clips.column("fingerprint"), clips.column("file")
    first_name = dict(zip(reversed(prints), reversed(files), strict=True))
    if len(first_name) == 1 and not field:
        return [str(start_s // _BLOCK_S) for start_s in clips.column("start_s")]
    groups = clips.column(field, field=True) if field else [""] * len(clips)
    return [group or first_name[own] for group, own in zip(groups, prints, strict=True)]


def split_of(store: Store) -> Split:
    """The user's test set; or else whole groups; or else whole recordings; or else blocks of the one recording."""
    settings, clips = store.settings, store.playable
    starts = clips.column("start_s")
    sounds = [f"{own}@{start_s}" for own, start_s in zip(clips.column("fingerprint"), starts, strict=True)]
    if settings.split:
        test = np.array([name.casefold() in _TEST_NAMES for name in clips.column(settings.split, field=True)])
        if test.any() and not test.all():
            return with_test_set(test, sounds, "the source's own test set")
    if settings.group or len(set(clips.column("file"))) > 1:
        method = f"whole groups, by the field {settings.group}" if settings.group else "whole recordings"
        return with_test_set(split_by_group(groups_of(store), seed=settings.seed), sounds, method)
    return split_by_time(np.array(starts), np.add(starts, clips.column("duration_s")), seed=settings.seed)
