"""Embedding the clips that a project's cache lacks. It can be killed at any moment, and goes on where it was."""

import time
from collections.abc import Iterator
from contextlib import suppress

import filelock
import numpy as np

from spectro.active.space import LANDMARKS, Features, Space, features_in, fit_space
from spectro.arrays import Ints
from spectro.audio.span import Span
from spectro.batchwork import run_batches
from spectro.encoders.embedder import Embedder, embedding_work
from spectro.files import saving
from spectro.store.cache import Arrays
from spectro.store.events import new_id
from spectro.store.views import append_views
from spectro.workflows.embedding import EmbeddingCache, Progress, blank_state, chance_of, digest_of, hearing_of, name_in

SHARD = 128
_EARLY_SPACES = (1, 3, 9)
"""After so many shards the app gets a space to go on with, until the lasting one is fitted."""
_GROWTH, _SAVE_EVERY_S = 1.25, 20.0
_REFIT_GROWTH = 1.5
"""A corpus that has grown this much since its space was fitted gets a new one, and is embedded again."""


class EmbeddingRun:
    def __init__(
        self, cached: EmbeddingCache, progress: Progress, *, early: bool = False, ray: str | None = None
    ) -> None:
        """With `early`, usable embeddings are written from the first shard on."""
        self._cached, self._cache, self._store = cached, cached.cache, cached.store
        self._progress, self._early, self._ray = progress, early, ray
        self._state: Arrays = {}
        self._saved, self._saved_at = 0, time.monotonic()

    def run(self) -> None:
        self._store.require_audio()
        with saving(self._cache.folder), filelock.FileLock(self._store.folder / ".embedding.lock"):
            found = self._cached.load()  # Another process may have done it while this one waited.
            if not self._cached.is_final(found):
                self._embed(self._cached.state() if found else None)

    def _embed(self, state: Arrays | None) -> None:
        embedder, order = Embedder(self._cached.encoder, quick=True), np.argsort(chance_of(self._store))
        revision = digest_of((embedder.revisions, embedder.integers))
        space = state and self._cache.read(name_in(state, "space"))
        if (
            state
            and space
            and np.array_equal(state["revision"], revision)
            and len(order) <= _REFIT_GROWTH * state["fitted_for"][0]
        ):
            self._state, rest = state, order[state["slots"][order] < 0]
        else:
            space, rest = self._fit(embedder, order[:LANDMARKS], revision), order[LANDMARKS:]
        done = len(order) - len(rest)
        try:
            for rows, shard in self._embedded(embedder, _in_shards(rest)):
                self.add(rows, features_in(space, shard), shard)
                done += len(rows)
                if done >= _GROWTH * self._saved or time.monotonic() > self._saved_at + _SAVE_EVERY_S:
                    self.save()
                self._progress(done, len(order))
        finally:
            self.save()

    def _fit(self, embedder: Embedder, rows: Ints, revision: Ints) -> Space:
        """The first clips decide the space, so they are kept as the encoders gave them until it is fitted."""
        parts, clips = _in_shards(rows), len(self._store.playable)
        names = [f"first/{digest_of((part.tolist(), revision.tolist())).tobytes().hex()}" for part in parts]
        kept = {name: shard for name in names if (shard := self._cache.read(name)) and not shard["failed"].any()}
        fresh = self._embedded(embedder, [part for name, part in zip(names, parts, strict=True) if name not in kept])
        shards = []
        for count, name in enumerate(names, 1):
            shards.append(kept.get(name) or next(fresh)[1])
            if name not in kept:
                self._cache.write(name, shards[-1])
            if count == len(names) or (self._early and count in _EARLY_SPACES):
                space = fit_space(
                    {key: np.concatenate([own[key] for own in shards]) for key in shards[0] if "/" in key}
                )
                self.begin(space, revision, fitted_for=clips if count == len(names) else 0)
                for part, shard in zip(parts, shards, strict=False):
                    self.add(part, features_in(space, shard), shard)
                self.save()
            self._progress(min(count * SHARD, len(rows)), clips)
        self._cache.drop("first")
        return space

    def _embedded(self, embedder: Embedder, parts: list[Ints]) -> Iterator[tuple[Ints, Arrays]]:
        store = self._store

        def spans(rows: Ints) -> list[Span]:
            return [store.span(store.playable[row]) for row in rows]

        work = embedding_work(embedder, hearing_of(store))
        for rows, found in zip(parts, run_batches(work, map(spans, parts), ray=self._ray), strict=True):
            away = np.array([not store.is_unchanged(store.recordings[store.playable[row].file]) for row in rows])
            yield rows, found.parts | {"signals": found.signals, "failed": found.failed | away, "away": away}

    def begin(self, space: Space, revision: Ints, *, fitted_for: int) -> None:
        """A new file of views. The last one stays in force until `save`."""
        about = {"name": digest_of(new_id()), "revision": revision, "fitted_for": np.array([fitted_for])}
        self._state = about | blank_state(len(self._store.playable))
        self._cache.write(name_in(self._state, "space"), space)

    def add(self, rows: Ints, features: Features, shard: Arrays) -> None:
        state, first = self._state, int(self._state["slots"].max()) + 1
        state["shape"] = np.array(features.views.shape[1:])
        state["sums"][rows] = append_views(self._cache.folder / name_in(state, "views"), features.views, at=first)
        state["slots"][rows] = np.where(shard["failed"], -1, first + np.arange(len(rows)))
        state["oddness"][rows] = features.oddness
        for name in ("signals", "failed", "away"):
            state[name][rows] = shard[name]

    def save(self) -> None:
        state = self._state
        self._cache.write("state", state | {"corpus": self._cached.corpus(len(state["slots"]))})
        self._saved, self._saved_at = int((state["slots"] >= 0).sum()), time.monotonic()
        for path in [*self._cache.folder.glob("views-*"), *self._cache.folder.glob("space-*")]:
            if path.stem not in (name_in(state, "views"), name_in(state, "space")):
                with suppress(OSError):  # Windows keeps a file that the app still has open.
                    path.unlink()


def _in_shards(rows: Ints) -> list[Ints]:
    return [rows[start : start + SHARD] for start in range(0, len(rows), SHARD)]
