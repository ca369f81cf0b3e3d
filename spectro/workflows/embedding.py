"""A project's embeddings, as far as its cache has them."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spectro.arrays import Floats, Ints, Mask, Views
from spectro.audio.span import Hearing, Span
from spectro.errors import CacheError, ProjectError
from spectro.store.cache import Arrays, Cache
from spectro.store.store import Store
from spectro.store.views import StoredViews

_RECIPE_VERSION = 4
"""Raise this when the same clip would get another embedding."""
LARGE = 20_000
"""Up to this many clips, the views are held in memory."""
Progress = Callable[[int, int], None]


@dataclass(frozen=True, eq=False)
class Embeddings:
    """One row for each playable clip. Rows that are not `ready` are zeros."""

    views: Views
    oddness: Floats
    signals: Floats
    slots: Ints
    """Where each is stored, or -1."""
    failed: Mask
    away: Mask
    """Those that failed because their recording was gone or changed."""

    @cached_property
    def ready(self) -> Mask:
        return self.slots >= 0

    @cached_property
    def order(self) -> Ints:
        """The ready rows as they are stored, which is in random order."""
        return np.argsort(self.slots)[np.count_nonzero(~self.ready) :]

    @property
    def complete(self) -> bool:
        return bool((self.ready | self.failed).all())


def hearing_of(store: Store) -> Hearing:
    return Hearing(speed=store.settings.speed, channel=store.settings.channel)


def chance_of(store: Store) -> Floats:
    """A seeded random number for each clip. Its order is that of the first labels, and of embedding."""
    return np.random.default_rng(store.settings.seed).random(len(store.playable))


class EmbeddingCache:
    """`state` says which clips are in the file of views, and in which `space`. It is replaced whole."""

    def __init__(self, store: Store) -> None:
        self.store, settings = store, store.settings
        self.encoder = settings.encoder
        key = hashlib.sha256(repr((_RECIPE_VERSION, settings.encoder, hearing_of(store), settings.seed)).encode())
        self.cache = Cache(store.folder, key.hexdigest()[:16])

    def state(self) -> Arrays | None:
        """With a place for the clips that were added since."""
        state, clips = self.cache.read("state"), len(self.store.playable)
        if (
            not state
            or len(state["slots"]) > clips
            or not np.array_equal(state["corpus"], self.corpus(len(state["slots"])))
        ):
            return None
        more = blank_state(clips - len(state["slots"]))
        return state | {name: np.concatenate([state[name], rows]) for name, rows in more.items()}

    def corpus(self, count: int) -> Ints:
        """Tells this project's cache from another's. Clips are only ever appended, so a sample of them is enough."""
        clips = (self.store.playable[row] for row in np.linspace(0, count - 1, 32).astype(int))
        return digest_of([(clip.id, self.store.recordings[clip.file].fingerprint) for clip in clips])

    def load(self) -> Embeddings | None:
        """All that has been written so far."""
        if not (state := self.state()):
            return None
        try:
            path = self.cache.folder / name_in(state, "views")
            stored = StoredViews(path, state["slots"], state["sums"], tuple(state["shape"].tolist()))
            views = stored if len(stored) > LARGE else stored[np.arange(len(stored))]
        except (OSError, CacheError):
            return None
        return Embeddings(views, state["oddness"], state["signals"], state["slots"], state["failed"], state["away"])

    def finished(self) -> Embeddings | None:
        return found if self.is_final(found := self.load()) else None

    def is_final(self, found: Embeddings | None) -> bool:
        """False also if a clip that failed may now be read."""
        if not found or not found.complete:
            return False
        files = {self.store.playable[row].file for row in np.flatnonzero(found.away)}
        return not any(self.store.is_unchanged(self.store.recordings[file]) for file in files)

    def ensure(self, progress: Progress = lambda done, total: None, *, ray: str | None = None) -> Embeddings:
        """The embeddings of every clip, computed as far as they are not cached."""
        if embeddings := self.finished():
            return embeddings
        from spectro.workflows.embedding_run import EmbeddingRun

        EmbeddingRun(self, progress, ray=ray).run()
        if (embeddings := self.load()) and embeddings.complete:
            return embeddings
        raise ProjectError(f"The cache in {self.store.folder} was deleted while it was being written. Try again.")

    def example(self, span: Span) -> Floats:
        """The views of a recording from outside the corpus."""
        from spectro.active.space import features_in
        from spectro.encoders.embedder import Embedder

        if not (space := (state := self.state()) and self.cache.read(name_in(state, "space"))):
            raise CacheError
        return features_in(space, Embedder(self.encoder, quick=True).embed([span], hearing_of(self.store)).parts).views[
            0
        ]

    def remembered(self, name: str, make: Callable[[], Floats]) -> Floats:
        """An array that follows from these embeddings, made only once."""
        key = f"{name}-{len(self.store.playable)}"
        if not (found := self.cache.read(key)):
            self.cache.write(key, found := {name: make()})
        return found[name]


def blank_state(clips: int) -> Arrays:
    """What the state holds for each clip, before it is embedded."""
    return {
        "slots": np.full(clips, -1, np.int32),
        "sums": np.zeros(clips, np.uint32),
        "signals": np.zeros((clips, 4), np.float32),
        "oddness": np.zeros(clips, np.float32),
        "failed": np.zeros(clips, bool),
        "away": np.zeros(clips, bool),
    }


def name_in(state: Arrays, kind: str) -> str:
    return f"{kind}-{state['name'].tobytes().hex()}"


def digest_of(value: object) -> Ints:
    return np.frombuffer(hashlib.sha256(repr(value).encode()).digest()[:8], np.uint8)
