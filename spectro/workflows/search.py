"""More like this: from one example and the answers so far, the clips that are likeliest to be of its kind."""

import threading
from pathlib import Path

import numpy as np

from spectro import limits
from spectro.active.learner import BROKEN, Learner
from spectro.active.linear import learner_for
from spectro.arrays import Floats, Ints, Views
from spectro.audio.span import Span
from spectro.clips import fingerprint
from spectro.errors import ProjectError
from spectro.outcomes import Outcomes
from spectro.store.store import Store
from spectro.workflows.embedding import EmbeddingCache, Embeddings
from spectro.workflows.labels import NONE, Labels
from spectro.workflows.queue import best

_STAND_INS = 40
"""So many random clips stand for "something else" while they have no label."""
_MAX_LABELS = 1500


class Search:
    """A learner of its own, for one class against all the rest."""

    def __init__(self, store: Store, chance: Floats) -> None:
        self._store, self._stand_ins = (
            store,
            best(-chance, np.ones(len(chance), bool), min(_STAND_INS, len(chance) // 10)),
        )
        self._examples: dict[str, Floats] = {}
        self._lock = threading.Lock()
        self._learner: tuple[object, Learner] | None = None
        self._last: tuple[tuple[object, ...], Floats] | None = None

    def knows(self, name: str) -> bool:
        return name in self._examples or name in self._store.rows

    def take_in(self, path: Path) -> str:
        """Embed an example from outside the corpus. Returns the name that it is known by."""
        from spectro.audio.decode import probe

        span = Span(path, 0.0, min(probe(path).duration_s, limits.current.clip_s))
        if not self.knows(name := f"example-{fingerprint(path)}"):
            self._examples[name] = EmbeddingCache(self._store).example(span)
        return name

    def likeness(self, embeddings: Embeddings, labels: Labels, *, like: str | None, seek: str | None) -> Floats:
        """(clips,), the likeliest highest. `like` is a clip's id or an example's name, and `seek` a class."""
        if like and not self.knows(like):
            raise ProjectError("That example is not known. Choose or upload it again.")
        if seek and seek not in labels.class_names:
            raise ProjectError(f"There is no class {seek!r}. The classes are: {', '.join(labels.class_names)}.")
        with self._lock:
            question = embeddings, labels.revision, like, seek
            if not self._last or self._last[0] != question:
                self._last = question, self._score(embeddings, labels, like, seek)
            return self._last[1]

    def _score(self, embeddings: Embeddings, labels: Labels, like: str | None, seek: str | None) -> Floats:
        clips, outside = len(labels.given), self._examples.get(like or "")
        example = self._store.rows.get(like or "", clips)
        kind = np.append(np.full(clips, NONE), NONE)
        kind[self._stand_ins] = 0
        own = (
            labels.outcomes.members[labels.given[example]][0]
            if example < clips and labels.given[example] >= 0
            else None
        )
        number = labels.class_names.index(seek) if seek else own
        rejected: Ints = np.empty(0, int)
        if number is not None:
            kind[rejected := labels.rejected.get(number, rejected)] = 0
            judged = np.flatnonzero((labels.given >= 0) | (labels.given == BROKEN))
            kind[judged] = labels.holds(labels.given[judged], number)
        if like:
            kind[example] = 1
        if not (kind == 1).any():
            raise ProjectError(f"No clip is labelled {seek} yet. Label one, or give an example.")
        imported = np.flatnonzero(labels.imported >= 0)
        order = [
            example,
            *self._stand_ins,
            *labels.answered,
            *rejected,
            *imported[np.argsort(-kind[imported], kind="stable")],
        ]
        rows = np.array(list(dict.fromkeys(order)))
        rows = rows[(kind[rows] >= 0) & np.append(embeddings.ready, True)[rows]][:_MAX_LABELS]
        key = embeddings, outside is not None and like
        if not self._learner or self._learner[0] != key:
            views = embeddings.views if outside is None else _with_example(embeddings.views, outside)
            self._learner = key, learner_for(views, embeddings.order, seeking=True)
        among = labels.open if outside is None else np.append(labels.open, False)
        is_new = not self._last or self._last[0][2:] != (like, seek)
        return self._learner[1].fit(rows, kind[rows], Outcomes(2), among=among, fully=is_new).scores[:clips, 1]


def _with_example(views: Views, example: Floats) -> Views:
    return np.concatenate([views, example[None]]) if isinstance(views, np.ndarray) else _WithExample(views, example)


class _WithExample:
    """Views that stay on disk, and one more row."""

    def __init__(self, views: Views, example: Floats) -> None:
        self._views, self._example, self.shape = views, example, (len(views) + 1, *example.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Ints) -> Floats:
        found = self._views[rows.clip(max=len(self._views) - 1)]
        found[rows == len(self._views)] = self._example
        return found
