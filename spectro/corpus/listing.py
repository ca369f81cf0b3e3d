"""What every kind of source is read into, before any recording is opened."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from spectro.hub_access import Token

OWN_TIER = "spectro"
"""The tier that spectro writes. Labels that overlap go to `spectro 2`, `spectro 3` and so on."""

Progress = Callable[[int, int | None], None]
"""Called with how many are done, and of how many if that is known."""


@dataclass(frozen=True)
class SourceOptions:
    columns: dict[str, str] = field(default_factory=dict)
    """The source's own names for any of `file`, `start_s`, `duration_s`, `end_s` and `label`."""
    audio_folder: Path | None = None
    subset: str | None = None
    split: str | None = None
    limit: int | None = None
    annotations: bool = False
    """Whether a folder's tables and annotation files are read."""
    tier: str | None = None
    token: Token = None


@dataclass(frozen=True)
class OnHub:
    """A source that is a Hub dataset, whatever files this machine has."""

    repo: str


@dataclass(frozen=True)
class Mark:
    start_s: float
    end_s: float
    label: str
    confidence: float | None = None
    """Only a model's marks have one."""


@dataclass
class Entry:
    """One clip that a source names. Without a `location` its recording was not found, and `problem` says why."""

    file: str
    location: str | None
    start_s: float = 0.0
    duration_s: float | None = None
    labels: tuple[str, ...] = ()
    fields: dict[str, str] = field(default_factory=dict)
    problem: str | None = None
    place: str = ""
    """Where a table names it, for messages."""
    by_model: bool = False
    combines: bool = False
    """Whether another entry for the same stretch adds a label rather than contradicting it."""
    nothing_here: bool = False
    """An annotation file without annotations: the recording was checked."""
    status: str = ""
    """`broken` or `unsure`, in a table that spectro wrote."""
    clip_id: str = ""
    """In such a table, its id in the project that it came from."""


@dataclass
class Listing:
    root: Path
    entries: list[Entry]
    origin: dict[str, str]
    classes: list[str] = field(default_factory=list)
    """The source's own order of classes, if it has one."""
    notes: list[str] = field(default_factory=list)
