"""The convolutional networks. Pictures are (channels, frequency, time), low frequencies first."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import nn

Shape = tuple[int, int, int]


class Network(nn.Module):
    """Blocks that keep the picture's layout, then a head that gives logits. Grad-CAM looks at block `explained`."""

    def __init__(
        self, blocks: list[nn.Module], head: Callable[[Shape], list[nn.Module]], shape: Shape, *, explained: int = -1
    ) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*blocks)
        self.explained = explained % len(blocks)
        with torch.no_grad():
            _, channels, height, width = self.blocks.eval()(torch.zeros(1, *shape)).shape
        self.head = nn.Sequential(*head((channels, height, width)))

    def forward(
        self, pictures: torch.Tensor, between: Callable[[int, torch.Tensor], torch.Tensor] | None = None
    ) -> torch.Tensor:
        """`between` gets what leaves each block, with the block's number, and returns what goes on."""
        for number, block in enumerate(self.blocks):
            pictures = block(pictures) if between is None else between(number, block(pictures))
        return self.head(pictures)


class _OverTime(nn.Module):
    """The mean and the maximum over time, for each channel and row."""

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return torch.cat([values.mean(3), values.amax(3)], dim=1).flatten(1)


def _block(
    inputs: int, outputs: int, size: int | tuple[int, int] = 3, *, stride: int | tuple[int, int] = 1, pool: bool = True
) -> nn.Sequential:
    height, width = (size, size) if isinstance(size, int) else size
    convolution = nn.Conv2d(inputs, outputs, size, stride, (height // 2, width // 2), bias=False)
    # Pooling before the ReLU gives the same result for a quarter of the work.
    pooling = [nn.MaxPool2d(2, ceil_mode=True)] if pool else []
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), *pooling, nn.ReLU(inplace=True))


def compact(shape: Shape, classes: int, dropout: float = 0.2) -> Network:
    blocks: list[nn.Module] = [
        _block(shape[0], 24, 5, stride=2, pool=False),
        _block(24, 32),
        _block(32, 64),
        _block(64, 96),
    ]
    blocks.append(_block(96, 96, pool=False))
    return Network(
        blocks,
        lambda out: [_OverTime(), nn.Dropout(dropout), nn.Linear(2 * out[0] * out[1], classes)],
        shape,
        explained=2,
    )


def syllable(shape: Shape, classes: int, dropout: float = 0.5) -> Network:
    dense = [
        layer for sizes in pairwise((256, 128, 64)) for layer in (nn.Linear(*sizes), nn.ReLU(), nn.Dropout(dropout))
    ]
    head: list[nn.Module] = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), *dense, nn.Linear(64, classes)]
    return Network([_block(*sizes) for sizes in pairwise((shape[0], 32, 64, 128, 256))], lambda out: head, shape)


def orca(shape: Shape, classes: int, dropout: float = 0.6) -> Network:
    layers = zip(pairwise((shape[0], 64, 64, 128, 128)), (dropout * 5 / 6, 0.0, dropout, dropout), strict=True)
    blocks: list[nn.Module] = [
        nn.Sequential(nn.Conv2d(*sizes, 5, 3, 2), nn.ReLU(), nn.Dropout(rate)) for sizes, rate in layers
    ]
    return Network(blocks, lambda out: _dense(out, 256, nn.ReLU(), nn.Linear(256, classes)), shape, explained=2)


def strings(shape: Shape, classes: int, dropout: float = 0.2) -> Network:
    first = nn.Sequential(_block(shape[0], 16, (5, 1), stride=(2, 1), pool=False), nn.Dropout(dropout))
    blocks: list[nn.Module] = [first, _block(16, 32, (3, 2)), _block(32, 32), _block(32, 64), _block(64, 64)]
    return Network(
        blocks, lambda out: [_OverTime(), nn.Dropout(dropout), nn.Linear(2 * out[0] * out[1], classes)], shape
    )


def aerial(shape: Shape, classes: int, dropout: float = 0.0) -> Network:
    layers = pairwise((shape[0], 64, 128))
    blocks: list[nn.Module] = [nn.Sequential(nn.Conv2d(*sizes, 3), nn.MaxPool2d(2), nn.ReLU()) for sizes in layers]
    return Network(blocks, lambda out: [nn.Dropout(dropout), *_dense(out, classes)], shape)


def spiranet(shape: Shape, classes: int, dropout: float = 0.7) -> Network:
    blocks: list[nn.Module] = []
    for (inputs, outputs), length in zip(pairwise((shape[0], 32, 16, 8, 4)), (7, 5, 3, 2), strict=True):
        last = length == 2
        convolution = nn.Conv2d(inputs, outputs, (1, length), dilation=(1, 1 if last else 2))
        pooling = nn.Identity() if last else nn.MaxPool2d((1, 2))
        blocks.append(
            nn.Sequential(convolution, nn.GroupNorm(outputs // 2, outputs), nn.Mish(), pooling, nn.Dropout(dropout))
        )
    return Network(blocks, lambda out: _dense(out, 100, nn.Mish(), nn.Dropout(dropout), nn.Linear(100, classes)), shape)


class _PerBand(nn.BatchNorm2d):
    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return super().forward(pictures.transpose(1, 2)).transpose(1, 2)


class _BandsThenTime(nn.Module):
    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return values.mean(2).amax(2) + values.mean((2, 3))


def cnn14(shape: Shape, classes: int, dropout: float = 0.2) -> Network:
    """Kong and others, PANNs, arXiv 1912.10211."""
    blocks: list[nn.Module] = [_PerBand(shape[1])]
    for inputs, outputs in pairwise((shape[0], 64, 128, 256, 512, 1024, 2048)):
        pooling = nn.AvgPool2d(1 if outputs == 2048 else 2)
        blocks.append(
            nn.Sequential(
                _block(inputs, outputs, pool=False), _block(outputs, outputs, pool=False), pooling, nn.Dropout(dropout)
            )
        )
    head = [
        _BandsThenTime(),
        nn.Dropout(0.5),
        nn.Linear(2048, 2048),
        nn.ReLU(),
        nn.Dropout(0.5),
        nn.Linear(2048, classes),
    ]
    return Network(blocks, lambda out: head, shape, explained=4)


def _dense(shape: Shape, size: int, *after: nn.Module) -> list[nn.Module]:
    return [nn.Flatten(), nn.Linear(shape[0] * shape[1] * shape[2], size), *after]


NETWORKS: dict[str, Callable[..., Network]] = {
    network.__name__: network for network in (compact, syllable, orca, strings, aerial, spiranet, cnn14)
}
