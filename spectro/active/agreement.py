"""Krippendorff's alpha for nominal answers, where each clip may have another number of them."""

import numpy as np

from spectro.arrays import Floats, Ints

_RESAMPLES = 400


def alpha(counts: Ints, weights: Floats | None = None) -> float | None:
    """`counts` is (clips, answers): how many reviewers gave each, two or more a clip. None if all answers are alike."""
    weights = np.ones(len(counts)) if weights is None else weights
    sizes, totals = counts.sum(1), weights @ counts
    observed = weights @ ((sizes**2 - np.square(counts).sum(1)) / (sizes - 1))
    expected = totals.sum() ** 2 - np.square(totals).sum()
    return float(1 - (totals.sum() - 1) * observed / expected) if expected > 0 else None


def alpha_interval(counts: Ints) -> tuple[float, float] | None:
    """95%, from resampling the clips."""
    draws = np.random.default_rng(0).multinomial(len(counts), np.full(len(counts), 1 / len(counts)), _RESAMPLES)
    found = [value for weights in draws if (value := alpha(counts, weights.astype(float))) is not None]
    if not found or min(found) == max(found):  # Without a single difference, resampling would claim certainty.
        return None
    low, high = np.quantile(found, [0.025, 0.975])
    return float(low), float(high)
