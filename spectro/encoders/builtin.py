"""Features that need no download: statistics of a log-mel picture."""

import torch
from torch.nn import functional

from spectro.audio.activity import RATE
from spectro.audio.spectrogram import Spectrogram, SpectrogramSettings
from spectro.encoders.pieces import FRAME, Batch, Views
from spectro.encoders.pooling import frame_weights, stretches

_FINE_HOP = FRAME // 5
_COURSE_STEPS = 10
_WIDE_BAND = SpectrogramSettings(RATE, 256, 128, _FINE_HOP, 24, range_db=60.0)


class OnsetPicture:
    """The 120 ms around the onset, fine enough in time to show a burst."""

    def __init__(self, device: torch.device) -> None:
        self._spectrogram = Spectrogram(_WIDE_BAND).to(device)

    def __call__(self, batch: Batch) -> Views:
        picture = self._spectrogram.relative(batch.samples)
        columns = (batch.onset // _FINE_HOP)[:, None] + torch.arange(-5, 25, device=picture.device)
        picture = picture.gather(2, columns.clamp(0, picture.shape[2] - 1)[:, None].expand(-1, picture.shape[1], -1))
        return {"onset/picture/mean": functional.avg_pool2d(picture, (1, 3)).flatten(1)}


class Statistics:
    """The spectrum, its rhythm and its course over the clip."""

    def __init__(self, device: torch.device) -> None:
        self._narrow = Spectrogram(SpectrogramSettings(RATE, 1024, 640, FRAME, 96, range_db=60.0)).to(device)
        self._wide = Spectrogram(_WIDE_BAND).to(device)

    def __call__(self, batch: Batch) -> Views:
        narrow, wide = self._narrow.relative(batch.samples)[..., :-1], self._wide.relative(batch.samples)[..., :-1]
        weights = frame_weights(batch)[..., None]
        mean = narrow @ weights
        ripple = narrow - functional.avg_pool2d(narrow, (5, 1), 1, (2, 0), count_include_pad=False)
        course = functional.avg_pool2d(wide, (1, 5)) @ stretches(weights[..., 0], _COURSE_STEPS).transpose(1, 2)
        return {
            "texture/spectrum/mean": mean.flatten(1),
            "texture/spectrum/spread": ((narrow - mean).square() @ weights).sqrt().flatten(1),
            "texture/spectrum/ripple": (ripple.abs() @ weights).flatten(1),
            "texture/spectrum/max": narrow.amax(2),
            "texture/rhythm/mean": _rhythm(wide, weights),
            "content/course/mean": (course - course.mean(2, keepdim=True)).flatten(1),
        }


def _rhythm(picture: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """How much each band changes over lags from 4 to 192 ms."""
    changes = [(picture - picture.roll(lag, 2)).abs() for lag in (1, 2, 4, 8, 12, 16, 24, 32, 48)]
    return (functional.avg_pool2d(torch.cat(changes, 1), (2, 5)) @ weights + 1e-4).log().flatten(1)
