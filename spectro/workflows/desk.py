"""What the review page asks of a session. Requests and replies are plain JSON."""

import base64
from dataclasses import asdict
from itertools import islice
from typing import Any, Literal

import pydantic

from spectro.errors import ProjectError, SpectroError
from spectro.models.model import Model, load_model
from spectro.store.events import Answered, Undone
from spectro.store.ledger import Ledger
from spectro.workflows import answers, auditing, classes, display
from spectro.workflows.certificate import percent
from spectro.workflows.jobs import Job
from spectro.workflows.outlook import outlook
from spectro.workflows.queue import Focus
from spectro.workflows.review import Clip
from spectro.workflows.session import Session

Reply = dict[str, Any]

_VIEW = pydantic.TypeAdapter(display.View)
_AHEAD = 6
_HISTORY = 30
_MAX_FILTER_VALUES = 2000


class Exchange(pydantic.BaseModel):
    page: str
    reviewer: str = ""
    events: list[Answered | Undone] = []
    showing: list[str] = []
    holding: list[str] = []
    focus: Focus = Focus()


class Action(pydantic.BaseModel):
    name: Literal["add", "rename", "merge", "start-audit", "stop-audit", "bound", "builtin", "retry"]
    first: str = ""
    second: str = ""
    value: float = 0.0


class Desk:
    def __init__(self, session: Session) -> None:
        self.session, self._review, self._store = session, session.review, session.store
        self._model: tuple[int, Model] | None = None

    def exchange(self, request: Exchange) -> Reply:
        """Store the page's events, and say what it should show. `saved` lists the events that it may now forget."""
        review, store = self._review, self._store
        problem = self._record(request.events)
        review.searching, clips = bool(request.focus.like or request.focus.seek), []
        with store.reading() as ledger:
            try:
                clips = review.upcoming(
                    request.page, reviewer=request.reviewer, focus=request.focus, count=_AHEAD, showing=request.showing
                )
            except SpectroError as error:
                problem = str(error)
            held = [*request.showing, *request.holding, *(clip.id for clip in clips)]
            review.leases.hold(
                request.page, [store.rows[clip] for clip in held if clip in store.rows], active=bool(request.events)
            )
            return {
                "saved": [event.id for event in request.events],
                "problem": problem or self.session.fault,
                "queue": [self._card(ledger, clip) for clip in clips],
                "history": self._history(ledger, request.reviewer),
                "classes": self._classes(ledger),
                "standing": self._standing(ledger),
                "jobs": {kind: _job(job) for kind, job in self.session.jobs.latest.items()},
            }

    def about(self) -> Reply:
        settings = self._store.settings
        values = {name: self._store.codes(name)[0] for name in settings.fields if name != settings.expected}
        return {
            "id": settings.id,
            "name": self._store.folder.name,
            "synthetic": settings.origin["kind"] == "demo",
            "speed": settings.speed,
            "multi_label": bool(settings.arrangement.get("multi_label") or self._review.labels().outcomes.combinations),
            "fields": [[name, own] for name, own in values.items() if len(own) <= _MAX_FILTER_VALUES],
        }

    def media(self, clip_id: str, view: dict[str, Any]) -> Reply:
        shown = display.display(self._store, self._known(clip_id), _VIEW.validate_python(view))
        return vars(shown) | {"png": base64.b64encode(shown.png).decode(), "wav": base64.b64encode(shown.wav).decode()}

    def explanation(self, clip_id: str, *, start_s: float, end_s: float, top_hz: float) -> Reply:
        clip, trained = self._store.playable[self._store.rows[self._known(clip_id)]], self._review.round
        with self._store.reading() as ledger:
            if ledger.audit or (ledger.passed and clip_id in ledger.reopened):
                raise ProjectError("The audit is blind, so the model's view is hidden.")
        if not trained:
            raise ProjectError("There is no CNN yet. One trains after some more labels, or from the Model tab.")
        if not self._model or self._model[0] != trained.number:
            self._model = trained.number, load_model(trained.folder)
        found = self._model[1].explain(self._store.span(clip), fields=clip.fields)
        png = display.overlay(found, start_s=start_s - clip.start_s, end_s=end_s - clip.start_s, top_hz=top_hz)
        return {"png": base64.b64encode(png).decode(), "label": found.label}

    def act(self, action: Action) -> Reply:
        store = self._store
        match action.name:
            case "add":
                classes.add_class(store, action.first)
            case "rename":
                classes.rename_class(store, action.first, action.second)
            case "merge":
                classes.merge_classes(store, action.first, action.second)
            case "start-audit":
                self._review.rerank()
                self._review.start_audit()
            case "stop-audit":
                auditing.stop(store)
            case "bound":
                auditing.choose_bound(store, action.value)
            case "builtin" | "retry":
                self.session.embed_again(builtin=action.name == "builtin")
        self.session.wake()
        return {}

    def _record(self, events: list[Answered | Undone]) -> str:
        """An event that can never be valid is dropped, with a message, so that it cannot hold up those behind it."""
        valid, problem = [], ""
        with self._store.reading() as ledger:
            for event in events:
                try:
                    if isinstance(event, Answered):
                        answers.check(self._store, ledger, event)
                    valid.append(event)
                except ProjectError as error:
                    problem = f"An answer was not saved. {error}"
        if valid:
            answers.record(self._store, valid)
            self.session.wake()
        return problem

    def _known(self, clip_id: str) -> str:
        if clip_id not in self._store.rows:
            raise ProjectError("The project has no such clip.")
        return clip_id

    def _card(self, ledger: Ledger, clip: Clip) -> Reply:
        blind = ledger.audit is not None or clip.reason in ("audit", "test")
        labels, row = self._review.labels(), self._store.rows[clip.id]
        return {
            "id": clip.id,
            "reason": clip.reason,
            "blind": blind,
            # The expected answer is often part of the file's name.
            "file": "" if blind or self._store.settings.expected else clip.file,
            "fields": [] if blind else list(clip.fields.items()),
            "start_s": clip.start_s,
            "duration_s": clip.duration_s,
            "suggested": clip.suggested_ids,
            "confidence": clip.confidence,
            "calibrated": self._review.ranking(labels).calibrated,
            "imported": labels.ids_of(labels.imported[row]) if labels.imported[row] >= 0 and not blind else [],
            "flags": [name for name, flagged in self._review.checks.flags.items() if flagged[row] and not blind],
        }

    def _history(self, ledger: Ledger, reviewer: str) -> list[Reply]:
        own = (
            answer
            for answer in reversed(ledger.answers.values())
            if answer.reviewer == reviewer and answer.reason != "imported"
        )
        return [
            {
                "id": answer.id,
                "answer": answer.answer,
                "classes": ledger.resolve(answer.classes),
                "card": self._card(
                    ledger, self._review.clip(ledger, self._store.rows[answer.clip], ledger.first_reason(answer.clip))
                ),
            }
            for answer in islice(own, _HISTORY)
        ][::-1]

    def _classes(self, ledger: Ledger) -> list[Reply]:
        labels = self._review.labels()
        counts = labels.class_counts(labels.human)
        return [
            {"id": key, "name": name, "count": counts[number]}
            for number, (key, name) in enumerate(ledger.classes.items())
        ]

    def _standing(self, ledger: Ledger) -> Reply:
        found = outlook(self._review)
        certificate = found.certificate and asdict(found.certificate) | {
            "claim": found.certificate.claim,
            "methods": found.certificate.methods,
            "percent": percent(found.certificate.max_error),
        }
        return asdict(found) | {"certificate": certificate, "epoch": f"{len(ledger.audits)} {found.phase}"}


def _job(job: Job) -> Reply:
    return {"state": job.state, "share": job.share, "error": job.error, "offer_builtin": job.cause == "EncoderError"}
