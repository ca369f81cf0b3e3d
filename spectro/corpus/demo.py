"""A corpus that is synthesised on the spot: background, helicopter and drone, from loud to faint."""

from pathlib import Path

import numpy as np

from spectro.arrays import Floats
from spectro.audio.decode import Sound
from spectro.corpus.listing import Entry, Listing

CLASSES = ("background", "helicopter", "drone")
CLIPS = 450
MAX_ERROR = 0.05
_RATE = 16_000
_TIME = np.arange(_RATE * 3 // 2) / _RATE


class Demo:
    """Stands for this corpus where a source is asked for."""


def demo_clip(number: int) -> tuple[Sound, str]:
    """A clip and what is really in it."""
    random = np.random.default_rng(number)
    label = CLASSES[random.integers(len(CLASSES))]
    samples = _background(random)
    if label != "background":
        source = _helicopter(random) if label == "helicopter" else _drone(random)
        above_background_db = random.triangular(-7, 8, 14)
        samples += source / source.std() * 10 ** (above_background_db / 20)
    return Sound((0.02 * samples).astype(np.float32), _RATE), label


def write_demo(into: Path) -> Listing:
    names = [f"demo_{number:03d}.wav" for number in range(CLIPS)]
    for number, name in enumerate(names):
        (into / name).write_bytes(demo_clip(number)[0].encode())
    return Listing(into, [Entry(name, name) for name in names], {"kind": "demo"}, classes=list(CLASSES))


def _noise(random: np.random.Generator, *, corner_hz: float, slope: float) -> Floats:
    hertz = np.fft.rfftfreq(len(_TIME), 1 / _RATE)
    noise = np.fft.irfft(np.fft.rfft(random.standard_normal(len(_TIME))) * (1 + hertz / corner_hz) ** -slope)
    return noise / noise.std()


def _background(random: np.random.Generator) -> Floats:
    """Gusting wind, and now and then a bird."""
    gusts = 1 + 0.3 * np.sin(2 * np.pi * (random.uniform(0.2, 0.8) * _TIME + random.random()))
    samples = gusts * _noise(random, corner_hz=random.uniform(150, 500), slope=random.uniform(0.7, 1.1))
    for _ in range(random.poisson(0.5)):
        since = _TIME - random.uniform(0.1, 1.4)
        sweep = np.sin(2 * np.pi * since * (random.uniform(2800, 4500) + random.uniform(-6000, 6000) * since))
        samples += random.uniform(0.2, 0.8) * np.exp(-((since / 0.03) ** 2)) * sweep
    return samples


def _helicopter(random: np.random.Generator) -> Floats:
    """The slap of the blades, 9 to 15 times a second."""
    slaps = np.exp(-7 * ((random.uniform(9, 15) * _TIME + random.random()) % 1))
    return slaps * _noise(random, corner_hz=random.uniform(500, 1100), slope=1.4)


def _drone(random: np.random.Generator) -> Floats:
    """Four rotors that buzz at nearly one pitch."""
    pitch_hz, samples = random.uniform(170, 290), np.zeros(len(_TIME))
    for _ in range(4):
        drift = (
            1 + random.normal(0, 0.01) + 0.012 * np.sin(2 * np.pi * (random.uniform(0.5, 2) * _TIME + random.random()))
        )
        phase = (2 * np.pi * np.cumsum(pitch_hz * drift) / _RATE).astype(np.float32)
        for harmonic in range(1, 13):
            samples += np.sin(harmonic * phase + random.uniform(0, 6.28)) / harmonic**0.6
    return samples
