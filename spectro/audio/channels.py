"""Several channels to one."""

import numpy as np

from spectro.arrays import Floats


def to_mono(frames: Floats, channel: int | None = None) -> Floats:
    """(frames, channels) -> (frames,). `channel` counts from 1, and a recording with fewer gives its last.

    Without one, the channels that carry sound are averaged: silent ones and trigger pulses are left out.
    """
    if channel is not None or frames.shape[1] == 1:
        return np.ascontiguousarray(frames[:, min(channel or 1, frames.shape[1]) - 1])
    tracks = np.ascontiguousarray(frames.T)
    sounding = [track for track in tracks if not _is_switched(track)] or list(tracks)
    levels = np.array([track.std() for track in sounding])
    mix = np.mean(
        [track for track, level in zip(sounding, levels, strict=True) if level >= 0.03 * levels.max()], axis=0
    )
    cancels = mix.std() < 0.3 * levels.max()  # Microphones wired in opposite phase.
    return sounding[int(levels.argmax())] if cancels else mix


def _is_switched(track: Floats) -> bool:
    """Whether a track jumps between fixed levels, as a trigger does, and hardly passes through those between."""
    rest = np.median(track[:: max(1, len(track) // 1000)])
    height = np.abs(track - rest)
    peak = height.max()
    return bool(np.count_nonzero(height > 0.1 * peak) <= 1.2 * np.count_nonzero(height > 0.8 * peak))
