"""The speed that moves a corpus's sounds into the band that people and encoders hear, up to 8 kHz."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch

from spectro.audio.decode import Sound
from spectro.audio.spectrogram import Spectrogram, SpectrogramSettings

_TOP_HZ = 8000
_SPEECH_CENTRE_HZ, _SPEECH_S = 500, 0.4
_BRIEF_S = 0.15
_FFT_SIZE = 1024
_DEPTH_DB = 55.0
_SHORTEST_S = 0.05
"""Speeding up stops before a typical clip gets shorter than this."""


@dataclass(frozen=True)
class _Band:
    """`centre_hz` and `upper_hz` hold 50% and 95% of what stands out. Above `edge_hz` there is nothing."""

    centre_hz: float
    upper_hz: float
    edge_hz: float
    duration_s: float


def choose_speed(sounds: Iterable[Sound]) -> float:
    """A power of two: under 1 for ultrasound and brief high sounds, over 1 where most of the band is empty."""
    bands = [_measure(sound) for sound in sounds if sound.samples.std() > 0]
    if not bands:
        return 1.0
    high = [band.upper_hz for band in bands if band.centre_hz > _TOP_HZ]
    # A bat survey is mostly empty, so there a few clips are enough.
    if len(high) > len(bands) / 2 or sum(band.centre_hz > 2.5 * _TOP_HZ for band in bands) >= len(bands) / 12:
        return 2.0 ** -math.ceil(math.log2(np.quantile(high, 0.9) / _TOP_HZ))
    edge_hz = max(band.edge_hz for band in bands)
    centre_hz, duration_s = np.median([(band.centre_hz, band.duration_s) for band in bands], axis=0)
    # Speech is what the encoders know best, so other sounds are moved towards its pitch and pace.
    towards_speech = 2.0 ** round(math.log2(_SPEECH_CENTRE_HZ / centre_hz))
    if duration_s < _BRIEF_S and towards_speech <= 1 / 4:
        return max(towards_speech, 2.0 ** round(math.log2(duration_s / _SPEECH_S)), 1 / 8)
    room = 2.0 ** math.floor(math.log2(min(1.15 * _TOP_HZ / edge_hz, duration_s / _SHORTEST_S, 64)))
    # Telephone speech fills half of the band, and is known as it is.
    return min(room, max(towards_speech, room / 2)) if room >= 4 else 1.0


def _measure(sound: Sound) -> _Band:
    settings = SpectrogramSettings(sound.rate, _FFT_SIZE, _FFT_SIZE, _FFT_SIZE // 2)
    power = Spectrogram(settings).power(torch.from_numpy(sound.centred().samples)).numpy() + 1e-30
    if power.shape[1] > 4:
        power = power[:, 1:-1]  # The cut at either end is a click, with every frequency in it.
    hertz = np.arange(1, len(power) + 1) * sound.rate / _FFT_SIZE
    mean = power.mean(axis=1)
    # What stands out in time or in frequency. Steady noise has a mean of 1.44 times its median.
    salient = np.maximum(mean - np.minimum(3 * np.median(power, axis=1), 10 * np.median(mean)), 0)
    ultrasound = hertz > 2 * _TOP_HZ
    if sound.rate > 96_000 and salient[ultrasound].sum() > 0.2 * mean[ultrasound].sum() > 2e-3 * mean.sum():
        salient[hertz < _TOP_HZ] = 0  # Whoever records at such a rate is not after the wind.
    elif salient.sum() < 0.05 * mean.sum():
        salient[:] = 0
    share = np.cumsum(salient)
    centre_hz, upper_hz = hertz[np.searchsorted(share, np.array([0.5, 0.95]) * share[-1])]
    edge_hz = hertz[np.flatnonzero(mean > mean.max() * 10 ** (-_DEPTH_DB / 10))[-1]]
    return _Band(centre_hz, upper_hz, min(edge_hz, sound.rate / 2), sound.duration_s)
