"""Reviewing from a script: every call waits until the ranking is up to date, so a seed repeats."""

import logging
import os
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from spectro.errors import CacheError, EncoderError, ProjectError
from spectro.files import as_path
from spectro.store.events import DECISION, Answered, AnswerKind
from spectro.workflows import answers, results
from spectro.workflows.embedding import EmbeddingCache, Embeddings, Progress
from spectro.workflows.queue import Focus
from spectro.workflows.review import Clip, Review
from spectro.workflows.session import Session

Result = TypeVar("Result")


class Script:
    def __init__(self, review: Review) -> None:
        self._review, self._store = review, review.store
        self.session: Session | None = None
        """Set while the app has the project open. Embedding and training are then the session's work."""
        self._handed: dict[str, tuple[Clip, float]] = {}

    def embed(self, progress: Progress = lambda done, total: None, *, ray: str | None = None) -> Embeddings:
        if self._review.embeddings is None:
            self._review.use(EmbeddingCache(self._store).ensure(progress, ray=ray))
        assert self._review.embeddings
        return self._review.embeddings

    def mending(self, call: Callable[[], Result]) -> Result:
        """A large cache is checked as it is read, so damage shows in the middle of a call. That is then made again."""
        try:
            return call()
        except CacheError:
            if self.session:
                self.session.mend()
                self.session.wait_for_embeddings()
            else:
                EmbeddingCache(self._store).cache.drop()
                self._review.forget_embeddings()
                self.embed()
            return call()

    def ranked(self, *, fully: bool = False) -> Review:
        if self.session:
            self.session.wait_for_embeddings()
        elif self._store.settings.learner == "cnn":
            from spectro.workflows.training import retrain_if_due

            retrain_if_due(self._review, self.embed)
        elif self._review.labels().open.any():
            self.embed()
        self.mending(lambda: self._review.rerank(fully=fully))
        return self._review

    def ranked_if_cached(self) -> Review:
        if self._review.embeddings is None and (cached := EmbeddingCache(self._store).finished()):
            self._review.use(cached)
        self.mending(self._review.rerank)
        return self._review

    def ranked_for_results(self) -> Review:
        """The labels that people gave can be had even when the recordings or the encoders cannot."""
        if (self._review.labels().given >= 0).any():
            try:
                self.ranked(fully=True)
            except (EncoderError, ProjectError) as error:
                logging.getLogger("spectro").warning("The model's labels and confidences are left out. %s", error)
        results.verify_recordings(self.ranked_if_cached())
        return self._review

    def next_clip(self, reviewer: str, focus: Focus) -> Clip | None:
        review = self.ranked()
        if focus.searches:
            self.embed()
        review.leases.note_search(reviewer, focus.searches)
        self.mending(review.advance)
        clips = self.mending(lambda: review.upcoming(reviewer, reviewer=reviewer, focus=focus, count=1))
        review.leases.hold(reviewer, [self._store.rows[clip.id] for clip in clips], active=True)
        for clip in clips:
            self._handed[reviewer] = clip, time.monotonic()
        return clips[0] if clips else None

    def example(self, like: Clip | str | os.PathLike[str] | None) -> str | None:
        """The name under which the search knows a clip, a clip's id, or a recording from outside the corpus."""
        search = self._review.search
        if like is None or isinstance(like, Clip):
            return like.id if like else None
        self.embed()
        return (
            like
            if isinstance(like, str) and search.knows(like)
            else self.mending(lambda: search.take_in(as_path(like)))
        )

    def answer(
        self,
        clip: Clip | str,
        kind: AnswerKind,
        reviewer: str,
        names: str | Sequence[str] = (),
        *,
        decides: bool = False,
    ) -> None:
        clip_id = clip if isinstance(clip, str) else clip.id
        handed, since = self._handed.get(reviewer, (None, 0.0))
        handed = handed if handed and handed.id == clip_id else None
        shown = clip if isinstance(clip, Clip) else handed
        answer = Answered(
            reviewer=reviewer,
            clip=clip_id,
            answer=kind,
            classes=answers.class_ids(self._store, names),
            suggested=shown.suggested_ids if shown else [],
            confidence=shown.confidence if shown else None,
            reason=DECISION if decides else shown.reason if shown else "chosen",
            took_s=round(time.monotonic() - since, 3) if handed else None,
        )
        answers.record(self._store, answer)
        if handed:
            self._review.leases.hold(reviewer, [], active=True)

    def undo(self, reviewer: str) -> Clip | None:
        if not (answer := answers.undo_last(self._store, reviewer)):
            return None
        with self._store.reading() as ledger:
            return self._review.clip(ledger, self._store.rows[answer.clip], answer.reason)
