"""Finding the sounds in a recording of any length, a block at a time."""

from functools import lru_cache

import numpy as np
import scipy.ndimage
import torch

from spectro.arrays import Floats
from spectro.audio.decode import Span, read
from spectro.audio.spectrogram import Spectrogram, SpectrogramSettings

_BLOCK_FRAMES = 20_000
_FRAMES_PER_S = 500
_WINDOW_FRAMES = 4
_SHORTEST_FRAMES = 8
_GAP_FRAMES = 2
_LOWEST_RATE = 16_000
"""Below this rate sounds are taken to be slower, and the frames are longer in proportion."""

_FLOOR_QUANTILE = 0.2
_EDGE_DB = 6.0
_PEAK_DB = 12.0
_DEPTH_DB = 30.0
_PEAK_DEPTH_DB = 18.0
_NEAR_FRAMES = 500


@lru_cache(maxsize=4096)
def detect_sounds(
    span: Span, fingerprint: str, *, rate: int, channel: int | None, gap_s: float | None
) -> list[tuple[float, float]]:
    """The start and duration of each sound. Sounds less than `gap_s` apart are one. `fingerprint` keys the cache."""
    hop = round(max(rate, _LOWEST_RATE) / _FRAMES_PER_S)
    frame_s, length_s = hop / rate, span.duration_s or 0.0
    spectrogram = Spectrogram(SpectrogramSettings(rate, _WINDOW_FRAMES * hop, _WINDOW_FRAMES * hop, hop))
    frames = max(int(length_s / frame_s), 1)
    edges = np.linspace(0, frames, max(round(frames / _BLOCK_FRAMES), 1) + 1).astype(int)
    found: list[list[int]] = []
    gap = _GAP_FRAMES if gap_s is None else gap_s / frame_s
    for first, last in zip(edges[:-1], edges[1:], strict=True):  # noqa: RUF007
        # With its surroundings, so that a sound on the edge of a block is judged like any other.
        begin, end = max(first - _NEAR_FRAMES, 0), min(last + _NEAR_FRAMES, frames)
        sound = read(Span(span.path, span.start_s + begin * frame_s, (end - begin) * frame_s), channel=channel)
        for start, stop in _sounds(spectrogram.power(torch.from_numpy(sound.centred().samples)).numpy()) + begin:
            if found and start - found[-1][1] < gap:
                found[-1][1] = max(stop, found[-1][1])
            elif start < last and stop > first:
                found.append([start, stop])
    return [(span.start_s + start * frame_s, (min(stop, frames) - start) * frame_s) for start, stop in found]


def _sounds(power: Floats) -> np.ndarray:
    """(sounds, 2) frames. Each frequency is measured against its own floor, and counts by how much happens in it."""
    power = power + np.float32(1e-10 * power.max() + 1e-30)
    floor = np.quantile(power[:, ::4], _FLOOR_QUANTILE, axis=1, keepdims=True)
    ratio = power / floor
    weights = np.log(np.maximum(ratio.mean(1) / 4, 1)) ** 2 + 1e-3
    level = 10 * np.log10(scipy.ndimage.uniform_filter1d(weights @ ratio / weights.sum(), 3).clip(1e-9))
    level -= np.quantile(level, _FLOOR_QUANTILE / 2)
    loudest = scipy.ndimage.maximum_filter1d(level, 2 * _NEAR_FRAMES)
    above = level > np.maximum(_EDGE_DB, loudest - _DEPTH_DB)
    bounds = np.flatnonzero(np.diff(above, prepend=False, append=False)).reshape(-1, 2)
    peaks = level > np.maximum(_PEAK_DB, loudest - _PEAK_DEPTH_DB)
    return bounds[
        np.array([stop - start >= _SHORTEST_FRAMES and peaks[start:stop].any() for start, stop in bounds], bool)
    ]
