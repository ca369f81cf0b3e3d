"""From a clip's samples to the pictures that a network sees. Training and prediction both go this way."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from spectro.arrays import Floats
from spectro.audio.activity import find_activity
from spectro.audio.spectrogram import Spectrogram, SpectrogramSettings
from spectro.audio.windows import window_starts
from spectro.errors import ModelError
from spectro.models.recipe import Input

BAR_HEIGHT = 20
_SEXES = {"m": 0.0, "male": 0.0, "man": 0.0, "0": 0.0, "f": 1.0, "female": 1.0, "woman": 1.0, "1": 1.0}


@dataclass(frozen=True)
class Frames:
    values: torch.Tensor
    """(rows, frames) in fp16, low frequencies first, and at least one window long."""
    start: int
    """The sample of the clip at which the first frame lies."""


class Pictures(torch.nn.Module):
    """Its buffers (filter bank, colours, standardisation, noise) are saved with the weights."""

    palette: torch.Tensor
    mean: torch.Tensor
    spread: torch.Tensor
    noise: torch.Tensor

    def __init__(self, settings: Input, saved: Mapping[str, torch.Tensor] | None = None) -> None:
        super().__init__()
        self.settings = s = settings
        sizes = SpectrogramSettings(
            s.rate, s.fft_size, s.window_size, s.hop_size, s.mel_bands, s.range_db, s.low_hz, s.high_hz or None
        )
        self.spectrogram = Spectrogram(sizes, filters=saved.get("spectrogram.filters") if saved else None)
        self.window_samples = round(s.window_s * s.rate)
        self.window_frames = self.window_samples // s.hop_size + 1
        self.hop_frames = max(round((s.hop_s or s.window_s / 2) * s.rate / s.hop_size), 1)
        self.bands = s.mel_bands or s.fft_size // 2 + 1
        channels = 3 if s.colours else 1
        self.register_buffer("palette", saved["palette"] if saved else _palette(s.colours))
        self.register_buffer("mean", torch.zeros(channels, 1, 1))
        self.register_buffer("spread", torch.ones(channels, 1, 1))
        self.register_buffer("noise", saved["noise"] if saved else torch.zeros(self.bands, 0))

    @property
    def shape(self) -> tuple[int, int, int]:
        """(channels, height, width) of a finished picture."""
        rows = {"spectrogram": self.bands, "speaker": 2 * BAR_HEIGHT, "both": self.bands + 2 * BAR_HEIGHT}
        return (
            len(self.mean),
            self.settings.height or rows[self.settings.rows],
            self.settings.width or self.window_frames,
        )

    def frames(self, samples: Floats, fields: Mapping[str, str]) -> Frames:
        activity = find_activity(samples) if self.settings.focus else None
        start, stop = (activity.start, activity.stop) if activity else (0, len(samples))
        samples = np.pad(samples[start:stop], (0, max(self.window_samples - stop + start, 0)))
        values = self._scaled(torch.from_numpy(samples).to(self.mean.device)).cpu()
        if self.settings.denoise:
            from skimage.restoration import denoise_wavelet

            quiet = denoise_wavelet(values.numpy(), method="BayesShrink", mode="soft")
            values = torch.from_numpy(np.where(np.isfinite(quiet), quiet, values.numpy()))
        if self.settings.rows != "spectrogram":
            values = torch.cat([values, self._speaker_rows(samples, fields)])
        return Frames(values.half(), start)

    def starts(self, frames: Frames) -> list[int]:
        return [int(start) for start in window_starts(frames.values.shape[1], self.window_frames, self.hop_frames)]

    def window(self, frames: Frames, start: int) -> torch.Tensor:
        return frames.values[:, start : start + self.window_frames]

    def add_noise(self, windows: torch.Tensor, offsets: torch.Tensor) -> torch.Tensor:
        """Add the power of the stored noise, from `offsets` on, to (windows, rows, frames). Without any, do nothing."""
        if not self.noise.shape[1]:
            return windows
        unit_db = self.settings.range_db if self.settings.scale == "relative" else 1.0
        sound = windows[:, : self.bands]
        peak = sound.amax((1, 2), keepdim=True)
        power = 10 ** ((sound - peak) * unit_db / 10)
        columns = (offsets[:, None] + torch.arange(self.window_frames)) % self.noise.shape[1]
        power = power + self.noise[:, columns].transpose(0, 1) * power.mean((1, 2), keepdim=True)
        return torch.cat([peak + 10 * power.log10() / unit_db, windows[:, self.bands :]], dim=1)

    def finish(self, windows: torch.Tensor) -> torch.Tensor:
        """(windows, rows, frames) -> (windows, *shape)."""
        if self.settings.rows != "spectrogram":
            thirds = (
                torch.arange(self.window_frames, device=windows.device)[None]
                >= windows.new_tensor(self.thirds)[:, None]
            ).sum(0)
            facts = windows[:, self.bands + 1 :, 0][:, thirds]
            bars = torch.stack([facts, windows[:, self.bands]], dim=1).repeat_interleave(BAR_HEIGHT, dim=1)
            windows = bars if self.settings.rows == "speaker" else torch.cat([bars, windows[:, : self.bands]], dim=1)
        pictures = windows[:, None]
        if pictures.shape[2:] != self.shape[1:]:
            pictures = functional.interpolate(pictures, self.shape[1:], mode="bilinear", antialias=True)
        if self.settings.colours:
            pictures = self.palette[(pictures[:, 0].clamp(0, 1) * 255).round().long()].permute(0, 3, 1, 2)
        return (pictures - self.mean) / self.spread

    @property
    def thirds(self) -> tuple[int, int]:
        """The columns at which age ends and sex begins."""
        return self.window_frames // 3, self.window_frames - self.window_frames // 3

    def _scaled(self, samples: torch.Tensor) -> torch.Tensor:
        if self.settings.scale == "relative":
            return self.spectrogram.relative(samples)
        if self.settings.scale == "decibels":
            return self.spectrogram(samples)
        import librosa

        # librosa's constants assume magnitudes on the scale of 32-bit integers.
        magnitude = self.spectrogram.power(samples).sqrt().cpu().numpy() * 2**31
        settle = min(magnitude.shape[1], self.settings.rate // self.settings.hop_size)
        lead_in = np.concatenate([magnitude[:, :settle][:, ::-1], magnitude], axis=1)  # Lets the gain control settle.
        values = librosa.pcen(lead_in, sr=self.settings.rate, hop_length=self.settings.hop_size)[:, settle:]
        return torch.from_numpy(values / max(values.max(), 1e-9)).float()

    def _speaker_rows(self, samples: Floats, fields: Mapping[str, str]) -> torch.Tensor:
        """F0, age, the spread of F0 and sex: one row each, until `finish` spreads them out."""
        from spectro.audio.pitch import HIGHEST_HZ, pitch_track

        age, sex = (str(fields.get(name, "")).strip() for name in (self.settings.age_field, self.settings.sex_field))
        try:
            years, female = float(age.replace(",", ".")), _SEXES[sex.casefold()]
            if not 0 <= years < 150:
                raise ValueError(age)
        except (ValueError, KeyError) as error:
            raise ModelError(
                f"This model needs the fields {self.settings.age_field} (in years) and {self.settings.sex_field} "
                f"(M or F) for each clip, and got {age!r} and {sex!r}."
            ) from error
        pitch = pitch_track(samples, rate=self.settings.rate, hop_size=self.settings.hop_size)
        spread_hz = pitch[pitch > 0].std() if pitch.any() else 0.0
        rows = np.broadcast_arrays(pitch / HIGHEST_HZ, years / 100, min(spread_hz / 100, 1.0), female)
        return torch.from_numpy(np.stack(rows)).float()


def _palette(name: str) -> torch.Tensor:
    if not name:
        return torch.zeros(0, 3)
    import matplotlib

    if name not in matplotlib.colormaps:
        raise ModelError(f"input.colours is {name!r}. Name a matplotlib colour map, such as magma or viridis.")
    return torch.tensor(matplotlib.colormaps[name](np.linspace(0, 1, 256))[:, :3]).float()
