"""Clips to embeddings. An embedding depends on its clip alone, whatever batch the clip is in."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from spectro.arrays import Floats, Mask, under
from spectro.audio.activity import RATE, find_activity
from spectro.audio.batches import decode_batches
from spectro.audio.lulls import without_lulls
from spectro.audio.span import Hearing, Span
from spectro.batchwork import Work
from spectro.encoders.builtin import OnsetPicture, Statistics
from spectro.encoders.catalogue import BUILTIN, fetch, pretrained_sources
from spectro.encoders.pieces import Batch, Encoder, Piece, cut_pieces
from spectro.hardware import best_device, prefers_int8

_BATCH_SAMPLES = 16 * RATE


@dataclass(frozen=True)
class Embedded:
    parts: dict[str, Floats]
    """(clips, size) in fp16, named as `Views` are."""
    signals: Floats
    """(clips, 4): the peak in dB below full scale, `contrast_db`, the clipped samples, and `edge_db`."""
    failed: Mask
    """(clips,): those that could not be decoded."""


class Embedder:
    def __init__(self, encoder: str, *, saved: dict[str, torch.Tensor] | None = None, quick: bool = False) -> None:
        """With `saved`, from `tensors`, nothing is fetched.

        `quick` allows integer layers. They shift all embeddings a little, so they suit only those that are compared
        among themselves, and no model that may be loaded on another processor.
        """
        self._device, self.encoder = best_device(), encoder
        self.integers = quick and prefers_int8(self._device)
        self._encoders: list[Encoder] = [OnsetPicture(self._device)]
        if BUILTIN in encoder.split("+"):
            self._encoders.append(Statistics(self._device))
        self._networks = []
        self.revisions: list[str] = []
        for number, source in enumerate(pretrained_sources(encoder)):
            origin = fetch(source) if saved is None else under(f"{number}.", saved)
            from spectro.encoders.pretrained import Pretrained  # Importing transformers takes seconds.

            self._networks.append(Pretrained(source, origin))
            self._encoders.append(self._networks[-1].encoder(f"net{number}", self._device, integers=self.integers))
            self.revisions.append(origin.name if isinstance(origin, Path) else "")

    def tensors(self) -> dict[str, torch.Tensor]:
        return {
            f"{number}.{name}": t
            for number, network in enumerate(self._networks)
            for name, t in network.tensors().items()
        }

    @torch.inference_mode()
    def embed(self, spans: Sequence[Span], hearing: Hearing) -> Embedded:
        signals: list[tuple[float, ...]] = []
        failed = []
        waiting: dict[int, list[tuple[int, Piece]]] = defaultdict(list)
        owners: list[int] = []
        results: dict[str, list[torch.Tensor]] = defaultdict(list)

        def encode(length: int) -> None:
            indices, pieces = zip(*waiting.pop(length), strict=True)
            owners.extend(indices)
            batch = Batch.of(list(pieces), self._device)
            for encoder in self._encoders:
                for name, values in encoder(batch).items():
                    results[name].append(values.cpu())

        for clips in decode_batches(spans, hearing):
            for clip in clips:
                index, activity = len(signals), find_activity(clip.samples)
                signals.append((20 * np.log10(clip.peak + 1e-9), activity.contrast_db, clip.clipped, activity.edge_db))
                failed.append(clip.error is not None)
                for piece in cut_pieces(*without_lulls(clip.samples, activity)):
                    length = len(piece.samples)
                    waiting[length].append((index, piece))
                    if len(waiting[length]) * length >= _BATCH_SAMPLES:
                        encode(length)
        for length in list(waiting):
            encode(length)
        parts = {
            name: _per_clip(torch.cat(values), owners, "amax" if name.endswith("max") else "mean")
            for name, values in results.items()
        }
        return Embedded(parts, np.array(signals, np.float32), np.array(failed))


def embedding_work(embedder: Embedder, hearing: Hearing) -> Work[Sequence[Span], Embedded]:
    """Other machines get the weights from here, so they need no Hub and cannot meet another revision."""

    def elsewhere() -> Callable[[], Callable[[Sequence[Span]], Embedded]]:
        saved = {name: tensor.cpu() for name, tensor in embedder.tensors().items()}
        return partial(_restored, embedder.encoder, saved, hearing, quick=embedder.integers)

    return Work(partial(embedder.embed, hearing=hearing), elsewhere)


def _restored(
    encoder: str, saved: dict[str, torch.Tensor], hearing: Hearing, *, quick: bool
) -> Callable[[Sequence[Span]], Embedded]:
    return partial(Embedder(encoder, saved=saved, quick=quick).embed, hearing=hearing)


def _per_clip(values: torch.Tensor, owners: list[int], reduce: str) -> Floats:
    index = torch.tensor(owners)[:, None].expand_as(values)
    return values[: max(owners) + 1].scatter_reduce(0, index, values, reduce, include_self=False).half().numpy()
