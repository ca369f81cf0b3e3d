"""Grad-CAM (Selvaraju and others, arXiv 1610.02391), on the clip's own time and frequency axes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from spectro.arrays import Floats
from spectro.errors import AudioError, ModelError
from spectro.models.classifier import Classifier, Example, Memo
from spectro.models.cnn import Cnn
from spectro.models.kinds import Ensemble
from spectro.models.pictures import BAR_HEIGHT
from spectro.models.scorer import Scorer


@dataclass(frozen=True)
class Explanation:
    label: str
    picture: Floats
    """(frequencies, times): the spectrogram that the network was given."""
    heat: Floats
    """(frequencies, times), from 0 to 1."""
    times_s: Floats
    """From the start of the clip."""
    frequencies_hz: Floats
    shares: dict[str, float]
    """How the heat divides among the regions of the input."""


def explained_network(classifier: Classifier[Any]) -> Cnn | None:
    """The classifier itself, or an ensemble's first CNN."""
    if isinstance(classifier, Ensemble):
        return next(filter(None, map(explained_network, classifier.members)), None)
    return classifier if isinstance(classifier, Cnn) else None


def explain(classifier: Classifier[Any], example: Example, label: str | None, memo: Memo | None = None) -> Explanation:
    if (cnn := explained_network(classifier)) is None:
        raise ModelError(f"Grad-CAM needs a CNN, and {classifier.config.recipe.name} is not one.")
    config, scorer, pictures = cnn.config, cnn.scorer, cnn.scorer.pictures
    if label is not None and label not in config.classes:
        raise ModelError(f"The model has no class {label!r}. It has: {', '.join(config.classes)}.")
    [frames] = cnn.prepared([example], memo or Memo(0))
    if frames is None:
        raise AudioError(example.span.path, "it cannot be decoded")
    number = (
        config.classes.index(label)
        if label is not None
        else int((scorer.probabilities([frames]) @ config.outcomes.membership).argmax())
    )
    settings = config.recipe.input
    bars = 0 if settings.rows == "spectrogram" else 2 * BAR_HEIGHT
    rows = bars + (0 if settings.rows == "speaker" else pictures.bands)
    heat, cover = torch.zeros(pictures.bands, frames.values.shape[1]), torch.zeros(frames.values.shape[1])
    totals = torch.zeros(rows, pictures.window_frames)
    for start in pictures.starts(frames):
        window = functional.interpolate(
            _grad_cam(scorer, pictures.window(frames, start), number), totals.shape, mode="bilinear"
        )[0, 0]
        totals += window
        heat[: rows - bars, start : start + pictures.window_frames] += window[bars:]
        cover[start : start + pictures.window_frames] += 1
    heat /= cover.clamp_min(1)
    age, spread, sex = totals[:BAR_HEIGHT].tensor_split(pictures.thirds, dim=1)
    regions = {"spectrogram": totals[bars:]} if rows > bars else {}
    if bars:
        regions |= {"F0": totals[BAR_HEIGHT:bars], "age": age, "spread of F0": spread, "sex": sex}
    return Explanation(
        config.classes[number],
        frames.values[: pictures.bands].float().numpy(),
        (heat / heat.max().clamp_min(1e-12)).numpy(),
        (frames.start + np.arange(heat.shape[1]) * settings.hop_size) / settings.rate * config.speed,
        pictures.spectrogram.frequencies_hz() / config.speed,
        {name: float(region.sum() / totals.sum().clamp_min(1e-12)) for name, region in regions.items()},
    )


def _grad_cam(scorer: Scorer, window: torch.Tensor, number: int) -> torch.Tensor:
    """(1, 1, height, width), for what raises one class above the others.

    Most of these heads know where a feature lies, so each position is weighed by its own gradient and not by its
    channel's mean (HiResCAM, arXiv 2011.08891). Under global average pooling the two are the same.
    """
    kept: list[torch.Tensor] = []

    def keep(block: int, values: torch.Tensor) -> torch.Tensor:
        if block == scorer.network.explained:
            kept.append(values := values.detach().requires_grad_())
        return values

    with torch.enable_grad():
        logits = scorer.network(scorer.test_pictures([window]), keep)[0]
        (gradient,) = torch.autograd.grad(logits[number] - logits.mean(), kept)
    return (gradient * kept[0].detach()).sum(1, keepdim=True).relu().cpu()
