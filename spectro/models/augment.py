"""Augmentation of (batch, rows, frames) windows, and of what lies between a network's blocks."""

import torch
from torch.nn import functional

from spectro.models.recipe import Augment

_MASKED_SHARE = 0.25


def distort(windows: torch.Tensor, how: Augment) -> torch.Tensor:
    """Shift, stretch, transpose, tilt and mask each window on its own."""
    count, rows, frames = windows.shape

    def up_to(limit: float) -> torch.Tensor:
        return (torch.rand(count, 1, 1, device=windows.device) * 2 - 1) * limit

    across = torch.linspace(-1, 1, frames, device=windows.device)[None, None]
    upward = torch.linspace(-1, 1, rows, device=windows.device)[None, :, None]
    floor, span = (
        windows.amin((1, 2), keepdim=True),
        windows.amax((1, 2), keepdim=True) - windows.amin((1, 2), keepdim=True),
    )
    if how.shift or how.stretch or how.pitch:
        times = (across + 1) * (1 + up_to(how.stretch)) - 1 + 2 * up_to(how.shift)
        heights = (upward + 1) * (1 + up_to(how.pitch)) - 1
        grid = torch.stack(torch.broadcast_tensors((times + 1) % 2.0001 - 1, heights), dim=3)  # Time wraps around.
        windows = functional.grid_sample(windows[:, None], grid, padding_mode="border", align_corners=True)[:, 0]
    if how.tilt:
        curve = up_to(how.tilt) * (upward * 2 + up_to(torch.pi)).sin()
        windows = (windows + curve * span).maximum(floor)
    if how.spec_augment:  # Park and others, arXiv 1904.08779.
        windows = torch.where(_bands(windows, how.spec_augment), windows.mean((1, 2), keepdim=True), windows)
    return windows


def mix(windows: torch.Tensor, targets: torch.Tensor, how: Augment) -> tuple[torch.Tensor, torch.Tensor]:
    """MixUp (arXiv 1710.09412) or CutMix (arXiv 1905.04899), one of `how.mix` at random. Targets mix alike."""
    if not how.mix or torch.rand(()) >= how.mix_probability:
        return windows, targets
    share = float(torch.distributions.Beta(how.mix_alpha, how.mix_alpha).sample())
    other = torch.full_like(windows[0], share)
    if how.mix[int(torch.randint(len(how.mix), ()))] == "cutmix":
        height, width = (round(size * share**0.5) for size in other.shape)
        top, left = (
            int(torch.randint(size - part + 1, ())) for size, part in zip(other.shape, (height, width), strict=True)
        )
        other.zero_()[top : top + height, left : left + width] = 1
    return windows.lerp(windows.roll(1, 0), other), targets.lerp(targets.roll(1, 0), other.mean())


def mixture_masking(values: torch.Tensor, probability: float) -> torch.Tensor:
    """A time band and a frequency band become the mean of this example and another (arXiv 2103.16858)."""
    if not probability or torch.rand(()) >= probability:
        return values
    return torch.where(_bands(values[:, 0], _MASKED_SHARE)[:, None], (values + values.roll(1, 0)) / 2, values)


def _bands(windows: torch.Tensor, widest: float) -> torch.Tensor:
    """For each window, a mask of one band of rows and one of frames."""
    masks = []
    for size in windows.shape[1:]:
        width, place = torch.rand(2, len(windows), 1, device=windows.device)
        width = width * widest * size
        position = torch.arange(size, device=windows.device) - place * (size - width)
        masks.append((position >= 0) & (position < width))
    return masks[0][:, :, None] | masks[1][:, None, :]
