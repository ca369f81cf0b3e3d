"""The entries of the append-only log. Their names and fields are part of the project format."""

import time
import uuid
from dataclasses import dataclass, field
from typing import Literal

AnswerKind = Literal["label", "skip", "broken", "unsure"]
Trust = Literal["known", "check", "model"]
AuditOutcome = Literal["passed", "failed", "stopped"]
DECISION = "decision"
"""The reason of an answer that settles a dispute between reviewers."""


def new_id() -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True, kw_only=True)
class Event:
    """The client makes the id, so an event that is sent twice is stored once. `at` is Unix time."""

    id: str = field(default_factory=new_id)
    at: float = field(default_factory=time.time)
    reviewer: str = ""


@dataclass(frozen=True, kw_only=True)
class Answered(Event):
    """`classes` and `suggested` hold class ids. `reason` says why the clip was drawn."""

    clip: str
    answer: AnswerKind
    classes: list[str] = field(default_factory=list)
    suggested: list[str] = field(default_factory=list)
    confidence: float | None = None
    reason: str = "chosen"
    took_s: float | None = None


@dataclass(frozen=True, kw_only=True)
class Undone(Event):
    target: str


@dataclass(frozen=True, kw_only=True)
class ClassAdded(Event):
    class_id: str
    name: str


@dataclass(frozen=True, kw_only=True)
class ClassRenamed(Event):
    class_id: str
    name: str


@dataclass(frozen=True, kw_only=True)
class ClassMerged(Event):
    class_id: str
    into: str


@dataclass(frozen=True, kw_only=True)
class LabelsImported(Event):
    """`labels` maps clip ids to class ids."""

    labels: dict[str, list[str]]
    trust: Trust


@dataclass(frozen=True, kw_only=True)
class GridJudged(Event):
    """A screenful at once: the clips that are of a class, and those that are not."""

    class_id: str
    confirmed: list[str]
    rejected: list[str]


@dataclass(frozen=True, kw_only=True)
class ClipsAdded(Event):
    total: int


@dataclass(frozen=True, kw_only=True)
class ClipsExcluded(Event):
    clips: list[str]
    excluded: bool


@dataclass(frozen=True, kw_only=True)
class BoundChosen(Event):
    max_error: float


@dataclass(frozen=True, kw_only=True)
class OverlapChosen(Event):
    """`share` of the clips that are heard go to this many `reviewers` each."""

    share: float
    reviewers: int


@dataclass(frozen=True, kw_only=True)
class AuditStarted(Event):
    """The freeze. `pool` maps clip ids to their frozen class ids, and `order` is the order of the draws.

    `target` is the bound that was asked for, and `max_error` the one under test, which may be tighter.
    """

    pool: dict[str, list[str]]
    order: list[str]
    target: float
    max_error: float
    budget: int
    deliverable: int
    stake: float


@dataclass(frozen=True, kw_only=True)
class AuditEnded(Event):
    """`unlabelled` counts the mismatches that were skipped, unsure or broken. `stake` is what the next audit has."""

    audit: str
    outcome: AuditOutcome
    draws: int
    mismatches: int
    unlabelled: int
    stake: float


EVENT_TYPES: dict[str, type[Event]] = {
    "answered": Answered,
    "undone": Undone,
    "class_added": ClassAdded,
    "class_renamed": ClassRenamed,
    "class_merged": ClassMerged,
    "labels_imported": LabelsImported,
    "grid_judged": GridJudged,
    "clips_added": ClipsAdded,
    "clips_excluded": ClipsExcluded,
    "bound_chosen": BoundChosen,
    "overlap_chosen": OverlapChosen,
    "audit_started": AuditStarted,
    "audit_ended": AuditEnded,
}
TYPE_NAMES = {kind: name for name, kind in EVENT_TYPES.items()}
