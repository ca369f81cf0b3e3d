"""Shortening a clip by the stretches in which nothing happens."""

from dataclasses import replace

import numpy as np

from spectro.arrays import Floats, Ints
from spectro.audio.activity import HOP, MARGIN, RATE, RISE_DB, Activity, find_onset

_SHORTEST_LULL = RATE // 5
"""Beyond the margins, so that the pauses inside a word or a phrase stay as they are."""
_STEADY_KEPT = RATE
_FADE = np.linspace(0, np.pi / 2, HOP, dtype=np.float32)


def without_lulls(samples: Floats, activity: Activity) -> tuple[Floats, Activity]:
    """Of a clip that is steady throughout, about a second is kept: the moments that stand out most."""
    lulls = _lulls(activity)
    if not len(lulls):
        return samples, activity
    parts = [samples[start:stop].copy() for start, stop in np.r_[0, lulls.ravel(), len(samples)].reshape(-1, 2)]
    for part, (start, stop) in zip(parts[1:], lulls, strict=True):  # A plain cut would be a click.
        part[:HOP] = samples[start : start + HOP] * np.cos(_FADE) + samples[stop : stop + HOP] * np.sin(_FADE)
    shorter = np.concatenate(parts)
    stop = activity.stop - len(samples) + len(shorter)
    return shorter, replace(activity, stop=stop, onset=activity.start + find_onset(shorter[activity.start : stop]))


def _lulls(activity: Activity) -> Ints:
    """(lulls, 2): the first sample of each and the one after it, all between the activity's own ends."""
    reach = MARGIN // HOP
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(activity.rise_db, reach), 2 * reach + 1).max(1)
    if activity.contrast_db > RISE_DB:
        quiet = nearby <= RISE_DB
        first, last = np.flatnonzero(~quiet)[[0, -1]]
        quiet[:first] = quiet[last:] = False
    else:
        quiet = nearby < np.sort(nearby)[-_STEADY_KEPT // HOP :][0]
    quiet[activity.stop // HOP - 1 :] = False
    edges = np.flatnonzero(np.diff(quiet, prepend=False, append=False)).reshape(-1, 2) * HOP
    return edges[edges[:, 1] - edges[:, 0] >= _SHORTEST_LULL]
