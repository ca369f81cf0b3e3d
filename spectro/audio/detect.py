"""Finding the sounds in a recording of any length, a block at a time."""

from functools import lru_cache

import numpy as np
import scipy.ndimage
import scipy.signal
import torch

from spectro.arrays import Floats
from spectro.audio.decode import read
from spectro.audio.span import Span
from spectro.audio.spectrogram import Spectrogram, SpectrogramSettings

_BLOCK_FRAMES = 20_000
_FRAMES_PER_S = 500
_WINDOW_FRAMES = 4
_SHORTEST_FRAMES = 16
_LOWEST_RATE = 16_000
"""Below this rate sounds are taken to be slower, and the frames are longer in proportion."""

_FLOOR_QUANTILE = 0.2
_KNEE = 12.0
"""Power up to about this many times the floor is mostly noise, and counts for little."""
_FINE_FRAMES = 2
_SMOOTH_FRAMES = 9
_LEAST_SPREAD_DB = 0.2
_EDGE_SPREADS = 1.5
_EVIDENCE = 6.0
_VALLEY_DB = 5.0
_VALLEY_FRAMES = 81
_VALLEY_SHARE = 0.2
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
    gap = (gap_s or 0) / frame_s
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
    """(sounds, 2) frames. A smoothed level finds faint sounds, and the fine one parts those that nearly touch."""
    level = _level(power)
    slow = scipy.ndimage.uniform_filter1d(scipy.ndimage.median_filter(level, _SMOOTH_FRAMES), _SMOOTH_FRAMES)
    floor = np.quantile(slow, _FLOOR_QUANTILE)
    spread = max(floor - np.quantile(slow, _FLOOR_QUANTILE / 8), _LEAST_SPREAD_DB)
    above = slow > floor + _EDGE_SPREADS * spread
    valleys, shape = scipy.signal.find_peaks(-level, prominence=_VALLEY_DB, wlen=_VALLEY_FRAMES)
    above[valleys[level[valleys] - floor < _VALLEY_SHARE * shape["prominences"]]] = False
    bounds = np.flatnonzero(np.diff(above, prepend=False, append=False)).reshape(-1, 2)
    # Noise crosses the edge all the time. A sound lies well above it for its length, as a z-score would say.
    heights = np.array([np.median(slow[start:stop]) - floor for start, stop in bounds]) / spread - 1
    lengths = np.diff(bounds)[:, 0]
    return bounds[(lengths >= _SHORTEST_FRAMES) & (heights * np.sqrt(lengths / _SMOOTH_FRAMES) > _EVIDENCE)]


def _level(power: Floats) -> Floats:
    """In dB above the noise. Each frequency is measured against its own floor, and counts by how much happens in it."""
    power = power + np.float32(1e-10 * power.max() + 1e-30)
    ratio = power / np.quantile(power[:, ::4], _FLOOR_QUANTILE, axis=1, keepdims=True)
    rise = 10 * np.log10(1 + ratio / _KNEE)
    weights = np.maximum(rise.mean(1) - np.quantile(rise.mean(1), 0.02), 0) ** 2 + 1e-3
    return scipy.ndimage.uniform_filter1d(weights @ rise / weights.sum(), _FINE_FRAMES)
