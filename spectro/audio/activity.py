"""Where in a clip something happens."""

from dataclasses import dataclass

import numpy as np
import torch

from spectro.arrays import Floats
from spectro.audio.spectrogram import Spectrogram, SpectrogramSettings

RATE = 16_000

HOP = 160
_SPECTROGRAM = Spectrogram(SpectrogramSettings(RATE, fft_size=512, window_size=400, hop_size=HOP))
_BAND_STARTS = (2, 14, 28, 46, 68, 98, 136, 186)
RISE_DB = 9.0  # Steady noise stays within about 6 dB of its floor in these bands.
_DEPTH_DB = 50.0
MARGIN = int(0.08 * RATE)
_MIN_LENGTH = RATE // 2
_STEP = RATE // 500


@dataclass(frozen=True)
class Activity:
    """Positions in samples. `start` to `stop` holds every change in the sound, and a little of the steady rest."""

    start: int
    stop: int
    onset: int
    rise_db: Floats
    """For every `HOP` samples of the clip as it came: how far the sound rises above its own floor."""
    edge_db: float
    """The level of the louder of the first and last 10 ms, relative to the loudest."""

    @property
    def contrast_db(self) -> float:
        return float(self.rise_db.max())


def find_activity(samples: Floats) -> Activity:
    """Compare each frequency band with its own floor, so that a faint call counts beside a loud hum."""
    bands = np.add.reduceat(_SPECTROGRAM.power(torch.from_numpy(samples)).numpy(), _BAND_STARTS)
    level = 10 * np.log10((bands + np.roll(bands, 1, axis=1) + np.roll(bands, -1, axis=1)) + 1e-10)
    floor = np.maximum(np.sort(level, axis=1)[:, level.shape[1] // 5, None], level.max() - _DEPTH_DB)
    rise = (level - floor).max(axis=0)
    active = np.flatnonzero(rise > RISE_DB) * HOP
    start, stop = 0, len(samples)
    if len(active):
        margin = max(MARGIN, (_MIN_LENGTH - int(active[-1] - active[0])) // 2)
        start, stop = max(int(active[0]) - margin, 0), min(int(active[-1]) + margin, stop)
    onset = start + find_onset(samples[start:stop])
    energy = np.square(samples[: len(samples) // HOP * HOP]).reshape(-1, HOP).sum(1)
    ends = max(energy[0], np.square(samples[-HOP:]).sum())
    return Activity(start, stop, onset, rise, float(10 * np.log10(ends / (energy.max() + 1e-9) + 1e-9)))


def find_onset(samples: Floats) -> int:
    """The difference of neighbouring samples brings out a burst, which is weak but high."""
    return min(_first_rise(samples, depth_db=30), _first_rise(np.diff(samples), depth_db=25))


def _first_rise(samples: Floats, *, depth_db: float) -> int:
    """Where the level first comes within `depth_db` of its peak, clear of the floor, and stays for 15 of 30 ms."""
    energy = np.add.reduceat(samples * samples, np.arange(0, len(samples), _STEP))
    level = 10 * np.log10(np.convolve(energy, np.ones(5), "same") + 1e-10)
    floor = np.partition(level, len(level) // 12)[len(level) // 12]
    loud = level >= min(max(level.max() - depth_db, floor + 6), level.max() - 10)
    lasting = np.convolve(loud, np.ones(15))[14:] >= 8
    return int(np.argmax(loud & lasting)) * _STEP
