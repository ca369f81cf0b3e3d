"""Finding the sounds in a recording of any length, a block at a time."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import scipy.ndimage
import scipy.signal
import torch

from spectro.arrays import Floats, Ints, Mask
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
_FINE_FRAMES, _SMOOTH_FRAMES = 1.2, 7
_QUIET_QUANTILE = 0.095
_LEAST_SPREAD = 0.12
"""Of the noise's level, as a share of that level. The next four are in units of this spread."""
_EDGE, _EVIDENCE, _VALLEY, _NEAR_NOISE = 2.1, 5.1, 9.5, 12.0
_VALLEY_FRAMES, _VALLEY_SHARE = 120, 0.18
_ALIKE_SOUNDS, _ALIKE_WITHIN = 8, 0.4
"""A recording's sounds have a usual length if there are so many, and half of them lie this close to the median."""
_TOO_LONG, _SHORTEST_PART, _BESIDE = 1.6, 0.34, 0.83
"""In usual lengths."""
_DIP_SHARE = 0.84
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


def _sounds(power: Floats) -> Ints:
    """(sounds, 2) frames. A smoothed level finds faint sounds, and the fine one parts those that nearly touch."""
    level = _level(power)
    slow = scipy.ndimage.uniform_filter1d(scipy.ndimage.median_filter(level, _SMOOTH_FRAMES), _SMOOTH_FRAMES)
    lowest, floor = np.quantile(slow, [_QUIET_QUANTILE / 8, _QUIET_QUANTILE])
    spread = max(floor - lowest, _LEAST_SPREAD * floor, 1e-3)
    slow, fine = (slow - floor) / spread, (scipy.ndimage.gaussian_filter1d(level, _FINE_FRAMES) - floor) / spread
    above = slow > _EDGE
    valleys, shape = scipy.signal.find_peaks(-fine, prominence=_VALLEY, wlen=_VALLEY_FRAMES)
    above[valleys[fine[valleys] < _VALLEY_SHARE * shape["prominences"]]] = False
    above[list(_hidden_gaps(_runs(above, slow), fine))] = False
    return _runs(above, slow)


def _runs(above: Mask, slow: Floats) -> Ints:
    """Noise crosses the edge all the time. A sound lies well above it for its length, as a z-score would say."""
    bounds = np.flatnonzero(np.diff(above, prepend=False, append=False)).reshape(-1, 2)
    bounds = bounds[np.diff(bounds)[:, 0] >= _SHORTEST_FRAMES]
    heights = np.array([np.median(slow[start:stop]) for start, stop in bounds]) - 1
    return bounds[heights * np.sqrt(np.diff(bounds)[:, 0]) / 3 > _EVIDENCE]


def _hidden_gaps(bounds: Ints, fine: Floats) -> Iterator[int]:
    """Noise fills short gaps. So where sounds have a usual length, a far longer one is parted at its faint dips."""
    lengths = np.diff(bounds)[:, 0]
    if (
        len(lengths) < _ALIKE_SOUNDS
        or np.mean(np.abs(lengths / (usual := np.median(lengths)) - 1) < _ALIKE_WITHIN) < 0.5
    ):
        return
    part, beside = int(_SHORTEST_PART * usual), int(_BESIDE * usual)
    for start, stop in bounds[lengths > _TOO_LONG * usual]:
        for dip in (
            scipy.signal.find_peaks(-fine[start + part // 2 : stop - part // 2], distance=part)[0] + start + part // 2
        ):
            sides = fine[max(dip - beside, start) : dip].mean(), fine[dip : min(dip + beside, stop)].mean()
            if fine[dip] < min(_NEAR_NOISE, _DIP_SHARE * min(sides)):
                yield dip


def _level(power: Floats) -> Floats:
    """In dB above the noise. Each frequency is measured against its own floor, and counts by how much happens in it."""
    power = power + np.float32(1e-10 * power.max() + 1e-30)
    ratio = power / np.quantile(power[:, ::4], _FLOOR_QUANTILE, axis=1, keepdims=True)
    rise = 10 * np.log10(1 + ratio / _KNEE)
    weights = np.maximum(rise.mean(1) - np.quantile(rise.mean(1), 0.02), 0) ** 0.5 + 1e-3
    return weights @ rise / weights.sum()
