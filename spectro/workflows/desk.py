"""What the review page asks of a session. Requests and replies are plain JSON."""

import base64
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

import pydantic

from spectro.errors import AnswerError, CacheError, ProjectError, SpectroError
from spectro.models.model import Model, load_model
from spectro.store.events import DECISION, Answered, GridJudged, Undone, new_id
from spectro.store.ledger import Ledger
from spectro.workflows import answers, auditing, classes, display
from spectro.workflows.certificate import percent
from spectro.workflows.jobs import Job
from spectro.workflows.outlook import outlook
from spectro.workflows.queue import DISPUTES_ORDER, Focus
from spectro.workflows.review import Clip, is_blind
from spectro.workflows.session import Session

if TYPE_CHECKING:
    from spectro.workflows.syncing import Sync

Reply = dict[str, Any]
_RUN = new_id()

_VIEW = pydantic.TypeAdapter(display.View)
_AHEAD = 6
_HISTORY = 30
_MAX_FILTER_VALUES = 2000


@dataclass(frozen=True)
class Seat:
    """Who sits at the page, as the server knows it. A page cannot choose this."""

    reviewer: str = ""
    leads: bool = True

    def require_lead(self) -> None:
        if not self.leads:
            raise ProjectError("Only the team's leads can do that.")


class Exchange(pydantic.BaseModel):
    page: str
    events: list[Answered | Undone | GridJudged] = []
    classes: dict[str, str] = {}
    """The names of the classes in `events`, by id."""
    showing: list[str] = []
    holding: list[str] = []
    focus: Focus = Focus()


class Action(pydantic.BaseModel):
    name: Literal["add", "rename", "merge", "start-audit", "stop-audit", "bound", "builtin", "retry"]
    first: str = ""
    second: str = ""
    value: float = 0.0


class Desk:
    def __init__(self, session: Session, sync: "Sync | None" = None) -> None:
        self.session, self._review, self._store, self._sync = session, session.review, session.store, sync
        self._model: tuple[int, Model] | None = None

    def exchange(self, request: Exchange, seat: Seat) -> Reply:
        """Store the page's events, and say what it should show.

        `saved` lists the events that are on this disk. The page keeps them until `safe` has reached `revision` in this
        same `run`, since the disk of a Space can vanish.
        """
        review, store, holder = self._review, self._store, f"{seat.reviewer} {request.page}"
        problem, clips = self._record(request, seat), []
        review.leases.note_search(holder, request.focus.searches)
        with store.reading() as ledger:
            try:
                if request.focus.order == DISPUTES_ORDER:
                    seat.require_lead()
                clips = review.upcoming(
                    holder, reviewer=seat.reviewer, focus=request.focus, count=_AHEAD, showing=request.showing
                )
            except CacheError:
                self.session.report_damage()
                problem = CacheError.MENDING
            except SpectroError as error:
                problem = str(error)
            held = [*request.showing, *request.holding, *(clip.id for clip in clips)]
            review.leases.hold(
                holder, [store.rows[clip] for clip in held if clip in store.rows], active=bool(request.events)
            )
            return {
                "saved": [event.id for event in request.events],
                "run": _RUN,
                "revision": ledger.revision,
                "safe": self._sync.revision if self._sync else ledger.revision,
                "hub": self._sync and {"repo": self._sync.repo, "fault": self._sync.fault},
                "problem": problem or self.session.fault,
                "queue": [self._card(ledger, clip) for clip in clips],
                "history": self._history(ledger, seat.reviewer),
                "classes": self._classes(ledger),
                "standing": self._standing(ledger),
                "disputes": ledger.open_disputes,
                "jobs": {kind: _job(job) for kind, job in self.session.jobs.latest.items()},
            }

    def about(self, seat: Seat) -> Reply:
        settings = self._store.settings
        return vars(seat) | {
            "id": settings.id,
            "name": self._store.folder.name,
            "synthetic": settings.origin["kind"] == "demo",
            "speed": settings.speed,
            "multi_label": bool(settings.arrangement.get("multi_label") or self._review.labels().outcomes.combinations),
            "fields": [name for name in settings.fields if name != settings.expected],
        }

    def values(self, field: str) -> Reply:
        settings = self._store.settings
        shown = field in settings.fields and field != settings.expected
        return {"values": self._store.codes(field)[0][:_MAX_FILTER_VALUES] if shown else []}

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

    def act(self, action: Action, seat: Seat) -> Reply:
        store = self._store
        if action.name != "retry":
            seat.require_lead()
        match action.name:
            case "add":
                classes.add_class(store, action.first)
            case "rename":
                classes.rename_class(store, action.first, action.second)
            case "merge":
                classes.merge_classes(store, action.first, action.second)
            case "start-audit":
                self._review.start_audit()
            case "stop-audit":
                auditing.stop(store)
            case "bound":
                auditing.choose_bound(store, action.value)
            case "builtin" | "retry":
                self.session.embed_again(builtin=action.name == "builtin")
        self.session.wake()
        return {}

    def _record(self, request: Exchange, seat: Seat) -> str:
        """An event that can never be valid is dropped, with a message, so that it cannot hold up those behind it."""
        problem, store = "", self._store
        if not request.events:
            return problem
        with store.writing():
            for event in request.events:
                if isinstance(event, Answered) and event.reason == DECISION and not seat.leads:
                    event = replace(event, reason="second")
                try:
                    if self._sync and isinstance(event, Answered):
                        ids = [classes.revive(store, key, request.classes.get(key)) for key in event.classes]
                        event = replace(event, classes=ids)
                    answers.record(store, replace(event, reviewer=seat.reviewer))
                except AnswerError as error:
                    problem = f"An answer was not saved. {error}"
        self.session.wake()
        return problem

    def _known(self, clip_id: str) -> str:
        if clip_id not in self._store.rows:
            raise ProjectError("The project has no such clip.")
        return clip_id

    def _card(self, ledger: Ledger, clip: Clip) -> Reply:
        blind = is_blind(ledger, clip.id, clip.reason)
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
            "answers": list(clip.answers.items()),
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
                    ledger, self._review.clip(ledger, self._store.rows[answer.clip], _shown_as(ledger, answer))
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


def _shown_as(ledger: Ledger, answer: Answered) -> str:
    """A clip that was heard blind stays so in the history, and a dispute is shown only to whoever decided it."""
    first = ledger.first_answer(answer.clip).reason
    return DECISION if answer.reason == DECISION else "chosen" if first == DECISION else first


def _job(job: Job) -> Reply:
    return {"state": job.state, "share": job.share, "error": job.error, "offer_builtin": job.cause == "EncoderError"}
