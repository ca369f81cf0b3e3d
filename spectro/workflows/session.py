"""A project while the app has it open: one thread re-ranks, and a worker embeds and trains."""

import logging
import threading
from collections.abc import Sequence

from spectro.encoders.catalogue import BUILTIN
from spectro.errors import CacheError, ModelError, SpectroError
from spectro.workflows import rounds
from spectro.workflows.embedding import EmbeddingCache
from spectro.workflows.jobs import UNASKED, Job, Jobs
from spectro.workflows.review import Review

_log = logging.getLogger("spectro")
_IDLE_S = 1.0
_GATHER_GROWTH = 1.25
"""New embeddings restart the fast learner, so they are taken in when there are this many times as many."""


class Session:
    def __init__(self, review: Review) -> None:
        self.review, self.store = review, review.store
        self.jobs = Jobs(self.store.folder, self._on_report)
        self.fault = ""
        """Why the ranking is not being updated, if it is not."""
        self._wake, self._closed, self._damaged = threading.Event(), False, False
        self._gathered = self._looked = self._last_tried = 0
        self._cache = EmbeddingCache(self.store)
        self._ranker = threading.Thread(target=self._keep_ranking, name="spectro-ranker", daemon=True)
        if cached := self._cache.load():
            review.use(cached)
        if not self._cache.is_final(cached) and review.labels().open.any() and self.store.settings.learner == "fast":
            self.jobs.submit(Job("embed"))
        self._ranker.start()

    def close(self) -> None:
        self._closed = True
        self.wake()
        self._ranker.join()
        self.jobs.close()

    def wake(self) -> None:
        """Say that the log has grown."""
        self._wake.set()

    def wait_for_embeddings(self) -> None:
        if job := self.jobs.latest.get("embed"):
            job.ended.wait()

    def embed_again(self, *, builtin: bool) -> None:
        if builtin:
            self.store.change_settings(encoder=BUILTIN)
        self._cache, self._gathered, self._looked = EmbeddingCache(self.store), 0, 0
        self.jobs.submit(Job("embed"))

    def mend(self) -> None:
        """Make a damaged cache again."""
        self._cache.cache.drop()
        self.review.forget_embeddings()
        self._damaged = False
        self.embed_again(builtin=False)

    def report_damage(self) -> None:
        """For a request or a job that met it. The ranker mends it, since that waits for a ranking under way."""
        self._damaged = True
        self.wake()

    def train(self, recipe: str) -> None:
        if not rounds.can_train(self.review.split, self.review.labels()):
            raise ModelError(rounds.TOO_FEW_LABELS)
        self.jobs.submit(Job("train", (recipe,)))

    def compare(self, recipes: Sequence[str]) -> None:
        self.jobs.submit(Job("compare", tuple(recipes)))

    def cancel(self, kind: str) -> None:
        self._last_tried = len(self.review.labels().answered)
        if job := self.jobs.latest.get(kind):
            job.cancel()

    def _on_report(self, job: Job) -> None:
        if job.kind == "embed":
            due = (
                job.clips >= _GATHER_GROWTH * max(self._gathered, self._looked)
                or job.process is None
                or job.process.poll() is not None
            )
            self._looked = job.clips if due else self._looked
            if (
                due
                and (found := self._cache.load())
                and (count := int((found.ready | found.failed).sum())) > self._gathered
            ):
                self.review.use(found)
                self._gathered = count
        else:
            self.review.round = rounds.latest_round(self.store)
            if job.cause == CacheError.__name__:
                job.error = f"{CacheError.MENDING} Train again after that."
                self.report_damage()
        self.wake()

    def _keep_ranking(self) -> None:
        while not self._closed:
            self._wake.clear()
            try:
                if self._damaged:
                    self.mend()
                self.review.rerank()
                self.review.advance()
                self._retrain_if_due()
                self.fault = ""
            except CacheError:
                self.mend()
            except Exception as error:  # The thread must outlive a full disk, and the page shows the cause.
                if not isinstance(error, SpectroError) and str(error) != self.fault:
                    _log.exception("Ranking failed")
                self.fault = str(error)
            self._wake.wait(_IDLE_S)

    def _retrain_if_due(self) -> None:
        """A model of another recipe was the user's choice, and is not replaced unasked."""
        review, labels = self.review, self.review.labels()
        busy = any(job.active or (job.kind == "embed" and job.error) for job in self.jobs.latest.values())
        rested = len(labels.answered) >= self._last_tried + self.store.settings.retrain_every
        chosen = review.round is not None and review.round.recipe != "compact"
        if rested and not busy and not chosen and rounds.is_due(self.store, lambda: review.split, labels, review.round):
            self._last_tried = len(labels.answered)
            self.jobs.submit(Job("train", ("compact", UNASKED)))
