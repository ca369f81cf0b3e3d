"""The one spectrogram type, for networks, encoders and the screen."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch

from spectro.arrays import Floats


@dataclass(frozen=True)
class SpectrogramSettings:
    """Sizes are in samples. Without `mel_bands` the rows are the FFT's own, evenly spaced to half the rate."""

    rate: int
    fft_size: int
    window_size: int
    hop_size: int
    mel_bands: int | None = None
    range_db: float = 80.0
    low_hz: float = 0.0
    high_hz: float | None = None


class Spectrogram(torch.nn.Module):
    """(..., samples) -> (..., rows, frames), in dB, cut `range_db` below each peak.

    The filter bank is a buffer, so it is saved with a network's weights. Pass `filters` to restore it.
    """

    window: torch.Tensor
    filters: torch.Tensor | None

    def __init__(self, settings: SpectrogramSettings, *, filters: torch.Tensor | None = None) -> None:
        super().__init__()
        self.settings = settings
        if filters is None and settings.mel_bands:
            filters = torch.tensor(_mel_filters(settings))
        self.register_buffer("window", torch.hann_window(settings.window_size))
        self.register_buffer("filters", filters)

    def frequencies_hz(self) -> Floats:
        """The centre of each row."""
        hertz = torch.linspace(0, self.settings.rate / 2, self.settings.fft_size // 2 + 1)
        if self.filters is not None:
            filters = self.filters.cpu()
            hertz = filters @ hertz / filters.sum(1).clamp_min(1e-12)
        return np.maximum.accumulate(hertz.numpy())

    def power(self, samples: torch.Tensor) -> torch.Tensor:
        sizes = self.settings.fft_size, self.settings.hop_size, self.settings.window_size
        spectrum = torch.stft(samples, *sizes, window=self.window, pad_mode="constant", return_complex=True)
        parts = torch.view_as_real(spectrum).square_()
        power = parts[..., 0] + parts[..., 1]
        return power if self.filters is None else self.filters @ power

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        decibels = self.power(samples).clamp_min_(1e-10).log10_().mul_(10)
        return decibels.clamp_min_(decibels.amax(dim=(-2, -1), keepdim=True) - self.settings.range_db)

    def relative(self, samples: torch.Tensor) -> torch.Tensor:
        """Scaled so that each peak is 1, and `range_db` below it is 0."""
        decibels = self(samples)
        return decibels.sub_(decibels.amax(dim=(-2, -1), keepdim=True)).div_(self.settings.range_db).add_(1)


@cache
def _mel_filters(settings: SpectrogramSettings) -> Floats:
    import librosa  # Takes a second, which a loaded model does not need to spend.

    return librosa.filters.mel(
        sr=settings.rate,
        n_fft=settings.fft_size,
        n_mels=settings.mel_bands or 0,
        fmin=settings.low_hz,
        fmax=settings.high_hz,
    )
