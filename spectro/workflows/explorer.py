"""What the Explore page asks of a session. Replies are plain JSON."""

from pathlib import Path

import numpy as np
import pydantic

from spectro.errors import ProjectError
from spectro.workflows import exploring
from spectro.workflows.desk import Reply
from spectro.workflows.embedding import EmbeddingCache, Embeddings
from spectro.workflows.session import Session

SCREENFUL = 12
_MAP_POINTS = 20_000
_MAP_COLOURS = 60


class Screenful(pydantic.BaseModel):
    id: str
    label: str
    confirmed: list[str]
    rejected: list[str]


class Explorer:
    def __init__(self, session: Session, reviewer: str) -> None:
        self._reviewer = reviewer
        self._session, self._review, self._store = session, session.review, session.store

    def map(self, colour_by: str) -> Reply:
        """`colour_by` is a field, or nothing for the label."""
        review, embeddings, labels = self._review, self._embeddings(), self._review.labels()
        mapped = np.argsort(review.chance)[:_MAP_POINTS]
        points = EmbeddingCache(self._store).remembered("map", lambda: exploring.layout(embeddings.views[mapped]))
        delivered = review.ranking(labels).delivered(labels)
        if colour_by in self._store.settings.fields:
            names, codes = self._store.codes(colour_by)
        else:
            names, codes = [*labels.names, "no label"], np.where(delivered >= 0, delivered, len(labels.names))
        kept = (embeddings.ready & ~labels.excluded)[mapped]
        shown = mapped[kept]
        used, colours = np.unique(codes[shown], return_inverse=True)
        return {
            "ids": np.array(list(self._store.rows))[shown].tolist(),
            "points": points[kept].astype(float).round(4).tolist(),
            "colours": colours.tolist(),
            "legend": [names[code] for code in used[:_MAP_COLOURS]],
            "classes": labels.class_names,
            "fields": [name for name in self._store.settings.fields if name != self._store.settings.expected],
        }

    def grid(self, *, like: str | None, seek: str | None) -> Reply:
        self._embeddings()
        clips, labels = exploring.candidates(self._review, like=like, seek=seek, count=SCREENFUL), self._review.labels()
        with self._store.reading() as ledger:
            certified = ledger.passed is not None
        found = labels.class_counts(labels.given)[labels.class_names.index(seek)] if seek else 0
        cards = [
            {"id": clip.id, "title": "" if self._store.settings.expected else f"{clip.file}, {clip.start_s:g} s"}
            for clip in clips
        ]
        return {"cards": cards, "found": found, "certified": certified}

    def example(self, path: Path) -> Reply:
        self._embeddings()
        return {"like": self._review.search.take_in(path)}

    def judge(self, screenful: Screenful) -> Reply:
        event = exploring.judge(
            self._store,
            screenful.label,
            confirmed=screenful.confirmed,
            rejected=screenful.rejected,
            reviewer=self._reviewer,
            event_id=screenful.id,
        )
        self._session.wake()
        return {"event": vars(event)}

    def undo(self) -> Reply:
        event = exploring.undo_grid(self._store, self._reviewer)
        self._session.wake()
        return {"event": vars(event)}

    def _embeddings(self) -> Embeddings:
        with self._store.reading() as ledger:
            exploring.refuse_in_audit(ledger)
        if (embeddings := self._review.embeddings) and embeddings.complete:
            return embeddings
        if not (job := self._session.jobs.latest.get("embed")):
            self._session.embed_again(builtin=False)
        raise ProjectError(
            job.error if job and job.error else f"Listening to the corpus first: {job.share if job else 0:.0%}"
        )
