"""A clip as the review screen shows and plays it."""

import io
import math
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import torch
from PIL import Image

from spectro.arrays import Floats
from spectro.audio.batches import normalise
from spectro.audio.decode import Sound, read
from spectro.audio.span import Span
from spectro.audio.spectrogram import Spectrogram, SpectrogramSettings
from spectro.errors import ProjectError
from spectro.models.explain import Explanation
from spectro.store.store import Store

_COLUMNS, _ROWS = 700, 256
_TOP_HZ = 10_000
_WINDOW_CYCLES = {"wide": 0.2, "balanced": 0.8, "narrow": 2.0}
"""The analysis window as a share of the FFT for 256 rows: 5, 20 and 51 ms at the usual top frequency."""
_PLAYBACK_RATES = (8000, 48_000)
_LONGEST_PLAYBACK_S = 120
_QUIET_RATE = 4000


@dataclass(frozen=True)
class View:
    kind: Literal["wide", "balanced", "narrow"] = "balanced"
    top: float = 1.0
    """The top frequency, as a multiple of the usual one. It never goes above half the sample rate."""
    range_db: float = 70.0
    context_s: float = 0.0
    speed: float | None = None

    def __post_init__(self) -> None:
        speed = self.speed or 1.0
        if not (
            0.01 <= self.top <= 100
            and 10 <= self.range_db <= 200
            and 0 <= self.context_s <= 10
            and 1 / 16 <= speed <= 8
        ):
            raise ProjectError("The screen does not offer that picture or speed.")


@dataclass(frozen=True)
class Display:
    png: bytes
    start_s: float
    end_s: float
    """The stretch of the recording that the picture shows."""
    top_hz: float
    wav: bytes
    """The clip alone, at a level and speed that can be heard."""
    speed: float
    peak_db: float
    rate: int


def display(store: Store, clip_id: str, view: View) -> Display:
    clip, settings = store.playable[store.rows[clip_id]], store.settings
    span = store.span(clip)
    sound = around = read(span, channel=settings.channel).centred()
    start_s = max(clip.start_s - view.context_s, 0.0)
    if view.context_s:
        length_s = clip.start_s + clip.duration_s + view.context_s - start_s
        around = read(Span(span.path, start_s, length_s), channel=settings.channel).centred()
    top_hz = min(view.top * _TOP_HZ / settings.speed, sound.rate / 2)
    # Low sounds in an ordinary recording can be heard as they are; only the encoders need them raised.
    speed = view.speed or (settings.speed if settings.speed < 1 or sound.rate <= _QUIET_RATE else 1.0)
    heard_s = sound.duration_s / speed
    rate = int(np.clip(sound.rate * speed, *_PLAYBACK_RATES)) if heard_s < _LONGEST_PLAYBACK_S else 16_000
    played = Sound(sound.samples[: int(10 * _LONGEST_PLAYBACK_S * speed * sound.rate)], sound.rate).at(
        rate, speed=speed
    )
    return Display(
        _picture(around, top_hz, view),
        start_s,
        start_s + around.duration_s,
        top_hz,
        Sound(0.7 * normalise(np.pad(played, (0, rate // 100)))[0], rate).encode(),
        speed,
        20 * math.log10(normalise(sound.samples)[1] + 1e-9),
        sound.rate,
    )


def overlay(found: Explanation, *, start_s: float, end_s: float, top_hz: float) -> bytes:
    """A veil that is clear where the heat is, for a picture from `start_s` to `end_s` after the clip's start."""
    times_s, hertz = np.linspace(start_s, end_s, _COLUMNS), np.linspace(top_hz, 0, _ROWS)
    by_time = np.array([np.interp(times_s, found.times_s, row, 0, 0) for row in found.heat])
    heat = np.array([np.interp(hertz, found.frequencies_hz, column, right=0) for column in by_time.T]).T
    veil = np.zeros((*heat.shape, 4), np.uint8)
    veil[..., 1], veil[..., 2] = 255 * heat, 220 * heat
    veil[..., 3] = np.where(heat > 0.15, 150 * heat, 170 * (1 - heat / 0.15))
    return _png(Image.fromarray(veil))


def _picture(sound: Sound, top_hz: float, view: View) -> bytes:
    rate = round(2 * top_hz)
    samples: Floats = normalise(np.pad(sound.at(rate), (0, 1)))[0]
    # A window longer than an eighth of the clip would smear it all.
    window = max(min(round(_WINDOW_CYCLES[view.kind] * 2 * _ROWS), len(samples) // 8), 32)
    hop = max(min(len(samples) // _COLUMNS, window), window // 8, 1)  # Closer frames would show nothing more.
    settings = SpectrogramSettings(rate, max(2 * _ROWS, window), window, hop, range_db=view.range_db)
    levels = Spectrogram(settings).relative(torch.from_numpy(samples))
    if levels.shape[1] > 2 * _COLUMNS:  # The loudest of each few frames, so that a short call stays visible.
        levels = torch.nn.functional.adaptive_max_pool1d(levels, 2 * _COLUMNS)
    floor = 0.0
    if view.range_db <= View.range_db:  # Where noise fills the range, its quietest quarter is black instead.
        floor = min(float(np.quantile(levels.numpy()[::4, ::4], 0.25)), 0.65)
    shades = levels.sub_(floor).clamp_min_(0).mul_(255 * bool(samples.any()) / (1 - floor)).byte()
    image = Image.fromarray(np.ascontiguousarray(shades.numpy()[::-1]))
    image.putpalette(_palette())
    return _png(image)


def _png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=0 if image.mode == "P" else 1)  # Noise does not compress.
    return buffer.getvalue()


@cache
def _palette() -> bytes:
    import matplotlib

    return bytes(matplotlib.colormaps["magma"](np.arange(256), bytes=True)[:, :3].tobytes())
