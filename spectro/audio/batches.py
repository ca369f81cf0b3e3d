"""The one decode-and-batch loop, for embedding, training and prediction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from spectro.arrays import Floats
from spectro.audio.decode import read
from spectro.audio.span import Hearing, Span
from spectro.errors import AudioError

_BATCH_SAMPLES = 2**21


@dataclass(frozen=True)
class Decoded:
    """`samples` have a peak of 1, and `peak` is the true one. A clip that failed has an `error` and is silence."""

    samples: Floats
    peak: float
    error: AudioError | None = None
    clipped: int = 0
    """How many samples lie in flat tops at full scale."""


def decode_batches(spans: Sequence[Span], hearing: Hearing) -> Iterator[list[Decoded]]:
    """Every span, in order, in batches of bounded memory."""
    batch: list[Decoded] = []
    size = 0
    for span in spans:
        batch.append(_decode(span, hearing))
        size += len(batch[-1].samples)
        if size >= _BATCH_SAMPLES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def normalise(samples: Floats) -> tuple[Floats, float]:
    """The samples with a peak of 1, and the peak that they had."""
    peak = float(np.abs(samples).max(initial=0))
    return samples / np.float32(max(peak, 1e-9)), peak


def _decode(span: Span, hearing: Hearing) -> Decoded:
    shortest = hearing.rate // 25
    try:
        sound = read(span, channel=hearing.channel)
    except AudioError as error:
        return Decoded(np.zeros(shortest, np.float32), 0.0, error)
    tops = np.flatnonzero(np.abs(sound.samples) >= 0.99)
    clipped = int(np.count_nonzero((np.diff(tops) == 1) & (np.diff(sound.samples[tops]) == 0)))
    samples = sound.centred().at(hearing.rate, speed=hearing.speed)
    if len(samples) < shortest:
        samples = np.pad(samples, (0, shortest - len(samples)))
    return Decoded(*normalise(samples), clipped=clipped)
