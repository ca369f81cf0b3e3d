"""What an encoder is given, and what it gives back."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch

from spectro.arrays import Floats
from spectro.audio.activity import RATE, Activity
from spectro.audio.windows import window_starts

FRAME = RATE // 50
_LEAD = 10 * FRAME
_LENGTH_STEP = 4 * FRAME
_LONGEST = 10 * RATE

Views = dict[str, torch.Tensor]
"""`family/view/part` to (pieces, size). The family is `texture`, `content` or `onset`.

Over the pieces of a long clip, parts that end in `max` take the maximum and the others the mean.
"""


@dataclass(frozen=True)
class Piece:
    """Part of a clip, padded. The clip's own sound runs from sample `start` to `stop`."""

    samples: Floats
    start: int
    stop: int
    onset: int


@dataclass(frozen=True)
class Batch:
    """Pieces of one length. `samples` is (pieces, samples), and the others are (pieces,) in samples."""

    samples: torch.Tensor
    start: torch.Tensor
    stop: torch.Tensor
    onset: torch.Tensor

    @classmethod
    def of(cls, pieces: list[Piece], device: torch.device) -> "Batch":
        columns = zip(*((piece.samples, piece.start, piece.stop, piece.onset) for piece in pieces), strict=True)
        return cls(*(torch.from_numpy(np.stack(column)).to(device) for column in columns))


class Encoder(Protocol):
    def __call__(self, batch: Batch) -> Views: ...


def cut_pieces(samples: Floats, activity: Activity) -> list[Piece]:
    """The active part of a clip, with its onset on a frame boundary and at least 200 ms in.

    Padding changes an embedding, so lengths are rounded by the clip alone and never to suit a batch.
    """
    lead = max(_LEAD, math.ceil((activity.onset - activity.start) / FRAME) * FRAME)
    first = activity.onset - lead
    length = math.ceil((activity.stop - first) / _LENGTH_STEP) * _LENGTH_STEP
    size = min(length, _LONGEST)
    pieces = []
    for offset in map(int, window_starts(length, size, size)):
        begin = first + offset
        sound = samples[max(begin, 0) : begin + size]
        start = max(-begin, 0)
        padded = np.pad(sound, (start, size - start - len(sound)))
        onset = lead - offset if 0 < lead - offset < size else _LEAD
        pieces.append(Piece(padded, start, start + len(sound), onset))
    return pieces
