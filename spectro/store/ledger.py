"""The present state of a project's labels, derived from its log by `Ledger.apply` and by nothing else."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from spectro.store import events
from spectro.store.events import Answered, AuditEnded, AuditStarted, Event, Trust
from spectro.store.opinions import Opinions


@dataclass(frozen=True, slots=True)
class Imported:
    classes: list[str]
    trust: Trust


@dataclass(frozen=True)
class FinishedAudit:
    """`answers` is how many clips had been answered when it ended."""

    start: AuditStarted
    end: AuditEnded
    answers: int


class Ledger:
    def __init__(self) -> None:
        self.revision = 0
        self.classes: dict[str, str] = {}
        """Class id to name, in the user's order."""
        self.names_ever: dict[str, str] = {}
        """Every name that a class has had, to its id."""
        self.answers: dict[str, Answered] = {}
        """Every answer that has not been undone, by event id, oldest first."""
        self.verdicts: dict[str, Answered] = {}
        """The answer that stands for each clip: a label, broken or unsure."""
        self.skipped: dict[str, Answered] = {}
        """Clips that were skipped once, and will return."""
        self.reopened: dict[str, str] = {}
        """Clips whose answer was undone and not yet given again, with who undid it."""
        self.team = Opinions()
        self.imported: dict[str, Imported] = {}
        self.bulk_changes = 0
        """How often labels were imported or clips excluded."""
        self.grids: dict[str, events.GridJudged] = {}
        self.combinations: dict[frozenset[str], None] = {}
        """Every set of several classes that was ever given to a clip, oldest first."""
        self.excluded: set[str] = set()
        self.excluded_at = 0
        """The revision at which clips were last excluded."""
        self.clips = 0
        """How many clips there were when some were last added."""
        self.max_error: float | None = None
        self.audit: AuditStarted | None = None
        self.audits: list[FinishedAudit] = []
        self.passed: FinishedAudit | None = None
        """The audit whose frozen labels are delivered."""
        self.lapsed: str | None = None
        """Why the last certificate ended, until there is a new one."""
        self._merged: dict[str, str] = {}
        self._history: dict[str, list[Answered]] = {}

    def resolve(self, class_ids: Iterable[str]) -> list[str]:
        """The classes that these ids stand for after all merges."""
        return list(dict.fromkeys(self._merged.get(class_id, class_id) for class_id in class_ids))

    def class_numbers(self) -> dict[str, int]:
        """Every class id that was ever used, to the position of the class that it now stands for."""
        numbers = {class_id: number for number, class_id in enumerate(self.classes)}
        return numbers | {old: numbers[new] for old, new in self._merged.items()}

    def class_called(self, name: str) -> str | None:
        """The id of the class that has or had a name from elsewhere, such as a model's, in any case of letters."""
        alike = (key for own, key in reversed(self.names_ever.items()) if own.casefold() == name.casefold())
        key = self.names_ever.get(name) or next(alike, None)
        return key and self.resolve([key])[0]

    @property
    def open_disputes(self) -> int:
        return len(self.team.disputes.keys() - self.excluded)

    def first_answer(self, clip: str) -> Answered:
        """Of an answered clip. It says why the clip was drawn, which a later correction does not change."""
        return self._history[clip][0]

    def has_heard(self, reviewer: str, clip: str) -> bool:
        return any(answer.reviewer == reviewer for answer in self._history.get(clip, ()))

    def value_of(self, answer: Answered) -> tuple[str, ...]:
        """Equal for two answers that say the same."""
        return answer.answer, *sorted(self.resolve(answer.classes))

    def apply(self, event: Event) -> None:
        self.revision += 1
        match event:
            case Answered():
                self.answers[event.id] = event
                self._note_combinations([event.classes])
                self._history.setdefault(event.clip, []).append(event)
                self._settle(event.clip)
            case events.Undone() if event.target in self.answers:
                answer = self.answers.pop(event.target)
                self._history[answer.clip].remove(answer)
                self.reopened.pop(answer.clip, None)
                if answer.clip not in self.excluded:
                    self.reopened[answer.clip] = event.reviewer
                self._settle(answer.clip)
            case events.Undone() if event.target in self.grids:
                del self.grids[event.target]
                self._lapse("a grid was undone")
            case events.GridJudged():
                self.grids[event.id] = event
                self._lapse("labels were confirmed in a grid")
            case events.ClipsAdded():
                self.clips = event.total
                self._lapse("clips were added")
            case events.ClipsExcluded():
                self.excluded = self.excluded | set(event.clips) if event.excluded else self.excluded - set(event.clips)
                self.bulk_changes += 1
                self.excluded_at = self.revision if event.excluded else self.excluded_at
                self.reopened = {clip: who for clip, who in self.reopened.items() if clip not in self.excluded}
                self._lapse(f"clips were {'excluded' if event.excluded else 'taken back'}")
            case events.ClassAdded():
                self._name(event.class_id, event.name)
                self._lapse(f"the class {event.name} was added")
            case events.ClassRenamed():
                self._name(event.class_id, event.name)
            case events.ClassMerged() if {event.class_id, event.into} <= self.classes.keys():
                del self.classes[event.class_id]
                self._merged = {old: event.into if new == event.class_id else new for old, new in self._merged.items()}
                self._merged[event.class_id] = event.into
                for clip in list(self.team.disputes):
                    self._settle(clip)
            case events.LabelsImported():
                for clip, classes in event.labels.items():
                    if event.trust != "model" or clip not in self.imported or self.imported[clip].trust == "model":
                        self.imported[clip] = Imported(classes, event.trust)
                self._note_combinations(event.labels.values())
                self.bulk_changes += 1
                self._lapse("labels were imported")
            case events.BoundChosen():
                self.max_error = event.max_error
            case events.OverlapChosen():
                self.team.choose_overlap(event.share, event.reviewers)
            case AuditStarted():
                self.audit = event
            case AuditEnded() if self.audit and self.audit.id == event.audit:
                self.audits.append(FinishedAudit(self.audit, event, len(self.verdicts)))
                self.audit = None
                if event.outcome == "passed":
                    self.passed, self.lapsed = self.audits[-1], None

    def _note_combinations(self, labels: Iterable[list[str]]) -> None:
        self.combinations |= {frozenset(classes): None for classes in labels if len(classes) > 1}

    def _name(self, class_id: str, name: str) -> None:
        self.classes[class_id] = name
        self.names_ever[name] = class_id

    def _settle(self, clip: str) -> None:
        history = self._history[clip]
        given = [answer for answer in history if answer.answer != "skip"]
        self.skipped.pop(clip, None)
        if verdict := self.team.settle(clip, given, self.value_of):
            self.verdicts[clip] = verdict
        elif len(history) > 1 or (history and history[0].reason == "audit"):
            self.verdicts[clip] = replace(history[-1], answer="unsure")
        else:
            self.verdicts.pop(clip, None)
            if history:
                self.skipped[clip] = history[0]
            return
        self.reopened.pop(clip, None)

    def _lapse(self, cause: str) -> None:
        if self.passed:
            self.passed, self.lapsed = None, cause
