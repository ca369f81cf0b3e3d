"""The plain way of the syllable study, timed on a sample: librosa, matplotlib to PNG, PIL, and an fp32 CNN."""

import io
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import librosa
import librosa.display
import matplotlib.pyplot as plt
import numpy as np
import torch
from PIL import Image
from torch import nn

EPOCHS, TRAINING_CLIPS = 17, 2570


@dataclass(frozen=True)
class Rates:
    """Clips a second."""

    prepare: float
    train: float
    predict: float


def picture(path: Path) -> torch.Tensor:
    samples, rate = librosa.load(path)
    figure, axes = plt.subplots(figsize=(2.24, 2.24))
    librosa.display.specshow(librosa.amplitude_to_db(np.abs(librosa.stft(samples)), ref=np.max), sr=rate, ax=axes)
    axes.axis("off")
    figure.savefig(png := io.BytesIO(), bbox_inches="tight", pad_inches=0)
    plt.close(figure)
    return torch.tensor(np.array(Image.open(png).convert("RGB").resize((224, 224)))).permute(2, 0, 1) / 255


def measure(paths: Sequence[Path]) -> Rates:
    plt.switch_backend("agg")
    blocks = [
        (nn.Conv2d(a, b, 3, padding=1), nn.BatchNorm2d(b), nn.ReLU(), nn.MaxPool2d(2))
        for a, b in pairwise((3, 32, 64, 128, 256))
    ]
    dense = [(nn.Linear(a, b), nn.ReLU(), nn.Dropout(0.5)) for a, b in pairwise((256, 128, 64))]
    network = nn.Sequential(*sum(blocks, ()), nn.AdaptiveAvgPool2d(1), nn.Flatten(), *sum(dense, ()), nn.Linear(64, 2))
    optimiser = torch.optim.Adam(network.parameters())
    batch = torch.stack([picture(path) for path in paths[:32]])  # Also lets librosa compile.

    def step() -> None:
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(batch), torch.arange(32) % 2).backward()
        optimiser.step()

    train = 32 / _median_s(step)
    with torch.inference_mode():
        predict = 32 / _median_s(lambda: network.eval()(batch))
    return Rates(32 / _median_s(lambda: [picture(path) for path in paths[32:64]]), train, predict)


def _median_s(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))
