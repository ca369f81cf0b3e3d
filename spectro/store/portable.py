"""A project as plain files with no local path in them: for a download, and for a team's repo. See docs/format.md."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePath

import pydantic

from spectro.clips import ClipRecord, Recording
from spectro.files import PACKED_PROJECT
from spectro.store.database import FORMAT_VERSION, refuse_newer
from spectro.store.events import EVENT_TYPES, TYPE_NAMES, Event
from spectro.store.settings import AUDIO_FOLDER, Settings
from spectro.store.store import Store

CORPUS, LOG = "corpus.json", "log"
_EVENT_READERS = {name: pydantic.TypeAdapter(kind) for name, kind in EVENT_TYPES.items()}


class Heading(pydantic.BaseModel):
    format_version: int = FORMAT_VERSION
    name: str
    settings: Settings
    recordings: int
    clips: int


class Listed(pydantic.BaseModel):
    recordings: list[Recording]
    clips: list[ClipRecord]


def heading_of(store: Store) -> Heading:
    settings = store.stored_settings()
    is_local = any(Path(part).is_absolute() for part in settings.encoder.split("+"))
    shared = replace(settings, root=AUDIO_FOLDER, encoder=Settings.encoder if is_local else settings.encoder)
    return Heading(name=store.folder.name, settings=shared, recordings=len(store.recordings), clips=len(store.clips))


def read_heading(folder: Path, source: object) -> Heading:
    values = dict(json.loads((folder / PACKED_PROJECT).read_bytes()))
    refuse_newer(values.get("format_version", 0), source)
    return Heading.model_validate(values)


def corpus_json(store: Store) -> bytes:
    recordings = list(_renumbered(store.recordings.all()))
    return Listed(recordings=recordings, clips=list(store.clips)).model_dump_json().encode()


def read_corpus(folder: Path) -> Listed:
    """Whatever the file says, each recording is looked for in the project's own audio folder."""
    listed = Listed.model_validate_json((folder / CORPUS).read_bytes())
    return Listed(recordings=list(_renumbered(listed.recordings)), clips=listed.clips)


def audio_files(store: Store, *, start: int = 0) -> Iterator[tuple[str, Path]]:
    """The packed name and the path of each recording that can be had, from number `start` on."""
    for number, recording in enumerate(store.recordings.all(start), start):
        if not recording.problem and store.is_unchanged(recording):
            yield f"{AUDIO_FOLDER}/{_location(number, recording)}", store.path_of(recording)


def files_under(store: Store, folder: str) -> Iterator[tuple[str, Path]]:
    for path in sorted((store.folder / folder).rglob("*")):
        if path.is_file() and "/." not in (name := path.relative_to(store.folder).as_posix()):
            yield name, path


def log_lines(events: Iterable[Event]) -> bytes:
    return "".join(json.dumps({"type": TYPE_NAMES[type(event)]} | vars(event)) + "\n" for event in events).encode()


def read_log(files: Iterable[Path]) -> list[Event]:
    """The events of these files in the order of their names, each once."""
    events: dict[str, Event] = {}
    for path in sorted(files):
        for values in map(json.loads, path.read_bytes().splitlines()):
            event = _EVENT_READERS[values.pop("type")].validate_python(values)
            events.setdefault(event.id, event)
    return list(events.values())


def _renumbered(recordings: Iterable[Recording]) -> Iterator[Recording]:
    return (replace(own, location=_location(number, own)) for number, own in enumerate(recordings))


def _location(number: int, recording: Recording) -> str:
    suffix = PurePath(recording.location).suffix
    return f"{number // 1000}/{number}{suffix if re.fullmatch(r'[.][A-Za-z0-9]{1,5}', suffix) else ''}"
