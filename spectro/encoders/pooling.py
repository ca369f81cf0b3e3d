"""A network's frames to views of a fixed size."""

from collections.abc import Sequence

import torch
from torch.nn import functional

from spectro.encoders.pieces import FRAME, Batch, Views


def frame_weights(batch: Batch) -> torch.Tensor:
    """(pieces, frames) that sum to 1: even over the sound, and fading out 25 to 35 dB below its peak."""
    level = 10 * (batch.samples.unflatten(1, (-1, FRAME)).square().sum(2) + 1e-9).log10()
    weights = (level - level.amax(1, keepdim=True) + 35).clamp(1e-3, 10)
    return weights / weights.sum(1, keepdim=True)


def stretches(weights: torch.Tensor, count: int) -> torch.Tensor:
    """(pieces, count, frames): equal shares of the sound, with soft edges, so that a slow and a quick take line up."""
    passed = (weights.cumsum(1) - weights / 2)[:, None] * count
    centres = torch.arange(count, device=weights.device)[:, None] + 0.5
    shares = weights[:, None] * (-((passed - centres) / 0.6).square()).exp() + 1e-9
    return shares / shares.sum(2, keepdim=True)


def pool_states(name: str, states: Sequence[torch.Tensor], batch: Batch) -> Views:
    """Four hidden states, from shallow to deep, each (pieces, frames, size) at 50 frames a second."""
    first, second, third, fourth = (functional.layer_norm(state.float(), state.shape[-1:]) for state in states)
    weights = frame_weights(batch)
    frames = torch.arange(weights.shape[1], device=weights.device)
    since_onset = frames - (batch.onset // FRAME)[:, None]
    burst = ((since_onset >= -1) & (since_onset < 2)).float()
    opening = ((since_onset >= -1) & (since_onset < 5)).float()
    outside = (frames < (batch.start // FRAME)[:, None]) | (frames > ((batch.stop - 1) // FRAME)[:, None])
    thirds = stretches(weights, 3)

    def mean(state: torch.Tensor, over: torch.Tensor) -> torch.Tensor:
        over = over.reshape(len(over), -1, len(frames))
        return ((over / over.sum(2, keepdim=True)) @ state).flatten(1)

    def peak(state: torch.Tensor) -> torch.Tensor:
        return state.masked_fill(outside[..., None], -torch.inf).amax(1)

    return {
        f"texture/{name}-1/mean": mean(first, weights),
        f"texture/{name}-1/max": peak(first),
        f"texture/{name}-2/mean": mean(second, weights),
        f"texture/{name}-2/max": peak(second),
        f"content/{name}-3/thirds": mean(third, thirds),
        f"content/{name}-4/thirds": mean(fourth, thirds),
        f"onset/{name}-burst-1/mean": mean(first, burst),
        f"onset/{name}-burst-2/mean": mean(second, burst),
        f"onset/{name}-low/1": mean(first, opening),
        f"onset/{name}-low/2": mean(second, opening),
        f"onset/{name}-high/3": mean(third, opening),
        f"onset/{name}-high/4": mean(fourth, opening),
    }
