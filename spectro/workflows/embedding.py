"""A project's clips to features, in shards that survive a stop."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spectro.active.space import LANDMARKS, Features, Space, features_in, fit_space
from spectro.arrays import Floats, Ints, Mask
from spectro.audio.batches import Hearing
from spectro.audio.decode import Span
from spectro.errors import ProjectError
from spectro.store.cache import Arrays, Cache
from spectro.store.store import Store

_RECIPE_VERSION = 1
"""Raise this when the same clip would get another embedding."""
_SHARD = 128


@dataclass(frozen=True, eq=False)
class Embeddings:
    """One row for each playable clip. Rows that are not `ready` are zeros."""

    features: Features
    signals: Floats
    ready: Mask
    failed: Mask

    @property
    def complete(self) -> bool:
        return bool((self.ready | self.failed).all())


def hearing_of(store: Store) -> Hearing:
    return Hearing(speed=store.settings.speed, channel=store.settings.channel)


def chance_of(store: Store) -> Floats:
    """A seeded random number for each clip. Its order is that of the first labels, and of embedding."""
    return np.random.default_rng(store.settings.seed).random(len(store.playable))


class EmbeddingCache:
    def __init__(self, store: Store) -> None:
        self._store, settings = store, store.settings
        self._encoder = settings.encoder
        key = hashlib.sha256(repr((_RECIPE_VERSION, settings.encoder, hearing_of(store), settings.seed)).encode())
        key.update("".join(clip.id + store.recordings[clip.file].fingerprint for clip in store.playable).encode())
        self._cache = Cache(store.folder, key.hexdigest()[:16])
        order = np.argsort(chance_of(store))
        self._shards: list[Ints] = [order[start : start + _SHARD] for start in range(0, len(order), _SHARD)]
        self._space: Space | None = None
        self._fitted_on = self._loaded = 0
        self._arrays: Arrays = {}

    def finished(self) -> Embeddings | None:
        arrays = self._cache.read("features")
        return _embeddings(arrays) if arrays else None

    def ensure(self, progress: Callable[[int, int], None] = lambda done, total: None) -> Embeddings:
        """The embeddings of every clip, computed as far as they are not cached."""
        if embeddings := self.finished():
            return embeddings
        self.compute(progress)
        if (embeddings := self.gather(len(self._store.playable))) and embeddings.complete:
            return embeddings
        raise ProjectError(f"The cache in {self._store.folder} was deleted while it was being written. Try again.")

    def compute(self, progress: Callable[[int, int], None]) -> None:
        """Write the shards that are missing, come from other weights, or hold a clip that could not be read."""
        from spectro.encoders.embedder import Embedder

        store, embedder, done = self._store, Embedder(self._encoder), 0
        store.require_audio()
        revision = np.frombuffer(hashlib.sha256(repr(embedder.revisions).encode()).digest(), np.uint8)
        for number, rows in enumerate(self._shards):
            shard = self._cache.read(f"shards/{number}")
            if not shard or shard["failed"].any() or not np.array_equal(shard["revision"], revision):
                embedded = embedder.embed([store.span(store.playable[row]) for row in rows], hearing_of(store))
                extras = {"signals": embedded.signals, "failed": embedded.failed, "revision": revision}
                self._cache.write(f"shards/{number}", embedded.parts | extras)
            progress(done := done + len(rows), len(store.playable))

    def example(self, span: Span) -> Floats:
        """The views of a recording from outside the corpus."""
        from spectro.encoders.embedder import Embedder

        if not (space := self._cache.read("space")):
            self._cache.drop("")
            self.ensure()
            space = self._cache.read("space") or {}
        return features_in(space, Embedder(self._encoder).embed([span], hearing_of(self._store)).parts).views[0]

    def remembered(self, name: str, make: Callable[[], Floats]) -> Floats:
        """An array that follows from these embeddings, made only once."""
        if not (found := self._cache.read(name)):
            self._cache.write(name, found := {name: make()})
        return found[name]

    def gather(self, done: int) -> Embeddings | None:
        """The features of the first `done` clips, as `compute` counts them. Each call only adds to the last."""
        count = -(-done // _SHARD)
        landmark_shards = min(count, LANDMARKS // _SHARD)
        is_final = landmark_shards == min(len(self._shards), LANDMARKS // _SHARD)
        if (
            self._space is None
            or landmark_shards >= 3 * self._fitted_on
            or (is_final and landmark_shards > self._fitted_on)
        ):
            shards = [shard for number in range(landmark_shards) if (shard := self._cache.read(f"shards/{number}"))]
            if len(shards) < max(landmark_shards, 1):
                return self.finished()
            self._space = fit_space(
                {name: np.concatenate([shard[name] for shard in shards]) for name in shards[0] if "/" in name}
            )
            self._cache.write("space", self._space)
            self._fitted_on, self._loaded, self._arrays = landmark_shards, 0, {}
        for number in range(self._loaded, count):
            if not (shard := self._cache.read(f"shards/{number}")):
                return self.finished()
            found = {
                **vars(features_in(self._space, shard)),
                "signals": shard["signals"],
                "failed": shard["failed"],
                "ready": ~shard["failed"],
            }
            found["views"] = found["views"].astype(np.float16).astype(np.float32)  # As a later run will read them.
            for name, values in found.items():
                if name not in self._arrays:
                    self._arrays[name] = np.zeros((len(self._store.playable), *values.shape[1:]), values.dtype)
                self._arrays[name][self._shards[number]] = values
            self._loaded = number + 1
        if self._arrays["ready"].all():
            self._cache.write("features", self._arrays | {"views": self._arrays["views"].astype(np.float16)})
            self._cache.drop("shards")
        return _embeddings(self._arrays)


def _embeddings(arrays: Arrays) -> Embeddings:
    features = Features(arrays["views"].astype(np.float32, copy=False), arrays["oddness"])
    return Embeddings(features, arrays["signals"], arrays["ready"].copy(), arrays["failed"].copy())
