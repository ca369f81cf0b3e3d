"""Frozen layers in 8-bit integers, which an x86 processor multiplies twice as fast as fp32.

Each frame or picture is scaled by its own peak, so nothing is calibrated and no clip affects another.
"""

import copy

import torch
from torch import nn

_WEIGHT_STEPS = 63
"""AVX2 adds two products in 16 bits, which whole bytes on both sides would overflow."""
_FEWEST_INPUTS = 32


def in_integers(network: nn.Module) -> nn.Module:
    """A copy with its large layers replaced."""
    network = copy.deepcopy(network)
    for parent in list(network.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, nn.Linear):
                setattr(parent, name, _Linear(layer))
            elif isinstance(layer, nn.Conv2d) and layer.in_channels >= _FEWEST_INPUTS:
                setattr(parent, name, _Convolution(layer))
    return network


class _Layer(nn.Module):
    def __init__(self, layer: nn.Linear | nn.Conv2d) -> None:
        super().__init__()
        weight = layer.weight.detach().flatten(1)
        self._scales = weight.abs().amax(1).clamp_min(1e-12) / _WEIGHT_STEPS
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._weight = (weight / self._scales[:, None]).round().to(torch.int8).view(layer.weight.shape)
        self._bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach()


class _Linear(_Layer):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__(layer)
        self._weight = torch.ops.onednn.qlinear_prepack(self._weight, None)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        step = torch.maximum(values.amax(-1, keepdim=True), -values.amin(-1, keepdim=True)).clamp_min_(1e-12) / 127
        sums = torch.ops.onednn.qlinear_pointwise(
            _as_bytes(values, step, zero=128),
            1.0,
            128,
            self._weight,
            self._scales,
            self._zeros,
            None,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )
        return torch.addcmul(self._bias, sums, step, out=sums)


class _Convolution(_Layer):
    """For inputs that have passed a ReLU."""

    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__(layer)
        self._geometry = layer.stride, layer.padding, layer.dilation, layer.groups
        self._weight = torch.ops.onednn.qconv_prepack(self._weight, self._scales, 1.0, 0, *self._geometry, None)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        step = values.amax((1, 2, 3), keepdim=True).clamp_min_(1e-12) / 255
        sums = torch.ops.onednn.qconv_pointwise(
            _as_bytes(values, step, zero=0),
            1.0,
            0,
            self._weight,
            self._scales,
            self._zeros,
            None,
            *self._geometry,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )
        return torch.addcmul(self._bias[:, None, None], sums, step, out=sums)


def _as_bytes(values: torch.Tensor, step: torch.Tensor, *, zero: int) -> torch.Tensor:
    return torch.addcmul(torch.tensor(zero + 0.5), values, 1 / step).to(torch.uint8)
