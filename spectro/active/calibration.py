"""Scores to probabilities that mean what they say."""

import numpy as np
import scipy.optimize
from scipy.special import log_softmax, softmax

from spectro.arrays import Floats, Ints, Mask

ENOUGH_LABELS = 20
"""With fewer, confidence cannot be calibrated yet."""

_SHARPNESS_RANGE = (0.05, 60.0)
_FIRST_NOISE = 0.05
_BINS = 15


def fit_sharpness(scores: Floats, labels: Ints) -> float:
    """The inverse softmax temperature, from scores that did not see their own labels: (labels, classes).

    The targets are smoothed by 1 / (labels + 2), after Platt, so that a few easy labels cannot give certainty.
    """
    count, classes = scores.shape
    smoothing = 1 / (count + 2)
    targets = np.full(scores.shape, smoothing / (classes - 1))
    targets[np.arange(count), labels] = 1 - smoothing
    best = scipy.optimize.minimize_scalar(
        lambda log: -(targets * log_softmax(scores * np.exp(log), axis=1)).sum(),
        bounds=np.log(_SHARPNESS_RANGE),
        options={"xatol": 0.01},
    )
    return float(np.exp(best.x))


def calibrate(scores: Floats, rows: Ints, labels: Ints, unchecked: Mask) -> tuple[Floats, float]:
    """Every clip's probabilities, and the share of the `unchecked` labels that is probably wrong."""
    sharpness, noise = 1.0, _FIRST_NOISE
    if unchecked.any():
        sharpness, noise = _fit_with_noise(scores[rows], labels, unchecked)
    elif len(rows):
        sharpness = fit_sharpness(scores[rows], labels)
    if len(rows) < ENOUGH_LABELS:  # With one label, or one class, nothing else would hold it back.
        sharpness = min(sharpness, 1 + len(rows) / 2)
    return softmax(scores * np.float32(sharpness), axis=1), noise


def _fit_with_noise(scores: Floats, labels: Ints, unchecked: Mask) -> tuple[float, float]:
    """An unsure model and wrong labels can explain the same misses. Among equal fits, blame the labels."""
    count, classes = scores.shape
    fits = []
    for sharpness in np.geomspace(1, _SHARPNESS_RANGE[1] / 2, 16):
        probabilities, noise = softmax(scores * sharpness, axis=1), _FIRST_NOISE
        for _ in range(8):
            noise = (doubt_of_labels(probabilities, labels, noise=noise)[unchecked].sum() + 1) / (unchecked.sum() + 2)
        support, slips = probabilities[np.arange(count), labels], np.where(unchecked, noise, 1 / (count + 2))
        fits.append((np.log((1 - slips) * support + slips * (1 - support) / (classes - 1)).sum(), sharpness, noise))
    best = max(fits)[0]
    _, sharpness, noise = [fit for fit in fits if fit[0] >= best - 1][-1]
    return float(sharpness), float(noise)


def doubt_of_labels(probabilities: Floats, labels: Ints, *, noise: float) -> Floats:
    """The chance that each label is wrong, when a share `noise` of such labels is."""
    support = probabilities[np.arange(len(labels)), labels]
    wrong = noise * (1 - support) / (probabilities.shape[1] - 1)
    return wrong / (wrong + (1 - noise) * support + 1e-12)


def calibration_bins(
    confidence: Floats, right: Mask, *, weights: Floats | None = None
) -> tuple[Floats, Floats, Floats]:
    """Mean confidence, accuracy and share of the clips, for those of 15 equal bins that hold any."""
    weights = np.ones(len(right)) if weights is None else weights
    which = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    mass, sure, hit = (np.bincount(which, weights * values, _BINS) for values in (1, confidence, right))
    used = mass > 0
    return sure[used] / mass[used], hit[used] / mass[used], mass[used] / mass.sum()


def calibration_error(confidence: Floats, right: Mask, *, weights: Floats | None = None) -> float:
    """The expected calibration error."""
    sure, accuracy, shares = calibration_bins(confidence, right, weights=weights)
    return float(np.abs(sure - accuracy) @ shares)
