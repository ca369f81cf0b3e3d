"""Shares with intervals, and the weights that make actively chosen labels a fair test set."""

import numpy as np

from model_card.facts import Estimate
from spectro.arrays import Floats, Mask

MIN_DRAWS = 20
_Z = 1.959964


def weighted_share(hits: Mask, weights: Floats) -> Estimate | None:
    """A Wilson interval, at the number of equal clips that these weights are worth (Kish)."""
    if not weights.any():
        return None
    share, size = float(np.average(hits, weights=weights)), weights.sum() ** 2 / np.square(weights).sum()
    centre = (share + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
    half = _Z / (1 + _Z**2 / size) * np.sqrt(share * (1 - share) / size + _Z**2 / (4 * size**2))
    return Estimate(
        value=share, low=max(centre - half, 0), high=min(centre + half, 1), count=int(np.count_nonzero(weights))
    )


def sample_weights(held_out: Mask, labelled: Mask, drawn: Mask) -> Floats | None:
    """Chosen clips weigh 1, and random draws stand for all the other held-out clips. None with too few draws."""
    chosen, draws = held_out & labelled & ~drawn, held_out & labelled & drawn
    rest = int((held_out & ~chosen).sum())
    if not held_out.any() or draws.sum() < min(rest, MIN_DRAWS):
        return None
    return np.where(draws, rest / max(draws.sum(), 1), chosen)
