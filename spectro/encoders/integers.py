"""Frozen layers in 8-bit integers, which an x86 processor multiplies twice as fast as fp32.

Each frame or picture is scaled by its own peak, so nothing is calibrated and no clip affects another.
"""

import copy
from abc import ABC, abstractmethod

import torch
from torch import nn

from spectro.hardware import has_bf16

_WEIGHT_STEPS = 63
"""AVX2 adds two products in 16 bits, which whole bytes on both sides would overflow."""
_FEWEST_CHANNELS = 32
_PLAIN_OUTPUT: tuple[object, ...] = 1.0, 0, torch.float32, "none", [], ""
"""For oneDNN: no scale or zero point, and no activation."""


def in_integers(network: nn.Module) -> nn.Module:
    """A copy with its large layers replaced, to run under `fast_precision`. Integers in attention would cost labels."""
    network = copy.deepcopy(network)
    for parent in [module for path, module in network.named_modules() if not path.endswith("attn")]:
        for name, layer in parent.named_children():
            if isinstance(layer, nn.Linear):
                setattr(parent, name, _Linear(layer))
            elif isinstance(layer, nn.Conv2d) and layer.in_channels >= _FEWEST_CHANNELS:
                setattr(parent, name, _Convolution(layer))
    for layer in network.modules():
        if has_bf16() and isinstance(layer, nn.Linear | nn.Conv1d):
            layer.bfloat16()  # Autocast would convert them for every batch.
    return network


class _Layer(nn.Module, ABC):
    def __init__(self, layer: nn.Linear | nn.Conv2d, *, zero: int) -> None:
        """`zero` is the byte that stands for an input of 0."""
        super().__init__()
        weight, over_picture = layer.weight.detach(), (1,) * (layer.weight.ndim - 2)
        self._zero, self._zeros = zero, torch.zeros(len(weight), dtype=torch.long)
        self._scales = weight.flatten(1).abs().amax(1).clamp_min(1e-12) / _WEIGHT_STEPS
        self._weight = (weight / self._scales.view(-1, 1, *over_picture)).round().to(torch.int8)
        self._bias = (torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach()).view(-1, *over_picture)
        self._offset = torch.full((weight.shape[1], *over_picture), zero + 0.5)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        # A step rounded to bf16 could take the peak past 255.
        step = self._peak(values).float().clamp_min_(1e-12) / (255 - self._zero)
        # An offset for each channel and the way through int16 are what torch has vector code for.
        quantised = torch.addcmul(self._offset, values, 1 / step).to(torch.int16).to(torch.uint8)
        sums = self._multiply(quantised, 1.0, self._zero, self._weight, self._scales, self._zeros, None)
        return torch.addcmul(self._bias, sums, step, out=sums)

    @abstractmethod
    def _peak(self, values: torch.Tensor) -> torch.Tensor: ...

    @abstractmethod
    def _multiply(self, *operands: object) -> torch.Tensor: ...


class _Linear(_Layer):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__(layer, zero=128)
        self._weight = torch.ops.onednn.qlinear_prepack(self._weight, None)

    def _peak(self, values: torch.Tensor) -> torch.Tensor:
        return torch.maximum(values.amax(-1, keepdim=True), -values.amin(-1, keepdim=True))

    def _multiply(self, *operands: object) -> torch.Tensor:
        return torch.ops.onednn.qlinear_pointwise(*operands, *_PLAIN_OUTPUT)


class _Convolution(_Layer):
    """For inputs that have passed a ReLU."""

    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__(layer, zero=0)
        self._geometry = layer.stride, layer.padding, layer.dilation, layer.groups
        self._weight = torch.ops.onednn.qconv_prepack(self._weight, self._scales, 1.0, 0, *self._geometry, None)

    def _peak(self, values: torch.Tensor) -> torch.Tensor:
        return values.amax((1, 2, 3), keepdim=True)

    def _multiply(self, *operands: object) -> torch.Tensor:
        return torch.ops.onednn.qconv_pointwise(*operands, *self._geometry, *_PLAIN_OUTPUT)
