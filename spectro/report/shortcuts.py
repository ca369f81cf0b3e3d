"""Things other than the sound that give the label away."""

from collections.abc import Mapping, Sequence

import numpy as np

from spectro.arrays import Ints

_BINS = 8
_SHARE_OF_GAIN = 0.7
"""A shortcut is about as good as the model when it gets this much of the model's gain over guessing."""


def shortcut_warnings(columns: Mapping[str, Sequence[str]], labels: Ints, *, accuracy: float | None) -> list[str]:
    """Each column predicts a clip's label by the commonest among the other clips with its value."""
    guess = np.bincount(labels).max() / len(labels)
    noise = 2.5 * np.sqrt(guess * (1 - guess) / len(labels))
    needed = guess + max(_SHARE_OF_GAIN * ((1.0 if accuracy is None else accuracy) - guess), noise, 0.05)
    return [
        f"{name} alone predicts the label for {score:.0%} of the labelled clips, where guessing gives {guess:.0%}"
        + ("" if accuracy is None else f" and the model {accuracy:.0%}")
        + ". The model may have learned that instead of the sound."
        for name, values in columns.items()
        if (score := _left_out_accuracy(_codes(values), labels)) >= needed
    ]


def _codes(values: Sequence[str]) -> Ints:
    """Numbers with many different values are put in bins of equal count."""
    names, codes = np.unique(values, return_inverse=True)
    try:
        numbers = np.array(values, float)
    except ValueError:
        return codes
    if len(names) <= max(_BINS, len(values) / 20):
        return codes
    return np.searchsorted(np.quantile(numbers, np.linspace(0, 1, _BINS + 1)[1:-1]), numbers)


def _left_out_accuracy(codes: Ints, labels: Ints) -> float:
    pairs, counts = np.unique(np.stack([codes, labels]), axis=1, return_counts=True)
    overall = np.bincount(labels) / (len(labels) + 1)  # Breaks ties, and decides for a value that occurs once.
    right = 0
    for members in np.split(np.arange(len(counts)), np.flatnonzero(np.diff(pairs[0])) + 1):
        votes = overall.copy()
        votes[pairs[1, members]] += counts[members]
        for label, count in zip(pairs[1, members], counts[members], strict=True):
            right += count * (np.argmax(votes - (np.arange(len(votes)) == label)) == label)
    return float(right / len(labels))
