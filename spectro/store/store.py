"""An open project folder: its settings, clips and ledger."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from spectro.arrays import Ints
from spectro.audio.span import Span
from spectro.clips import ClipRecord, Recording, fingerprint
from spectro.errors import ProjectError
from spectro.store.database import Database
from spectro.store.events import Event
from spectro.store.ledger import Ledger
from spectro.store.records import Clips, Recordings, Rows
from spectro.store.settings import Settings

_IN_PROJECT = "project:"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._database = Database(self.folder)
        self._lock = threading.RLock()
        self._ledger = Ledger()
        self._reading = self._writing = False
        self._verified: dict[str, float] = {}
        self._codes: dict[str, tuple[list[str], Ints]] = {}
        self.settings = self._database.settings()
        # Clips first: another process may be adding some, and each must have its recording.
        positions = np.arange(1, self._database.count("clips") + 1)
        playable = np.isin(positions, self._database.unplayable(), invert=True)
        self.recordings = Recordings(self._database)
        self.clips, self.unplayable = Clips(self._database, positions), Clips(self._database, positions[~playable])
        self.playable = Clips(self._database, positions[playable])
        """The clips that arrays have a row for."""
        self.rows = Rows(self._database, positions[playable])

    def close(self) -> None:
        self._database.close()

    def codes(self, field: str) -> tuple[list[str], Ints]:
        """A field's sorted values, and for each playable clip the position of its own."""
        if field not in self._codes:
            texts = self.playable.column(field, field=True)
            positions = {value: position for position, value in enumerate(sorted(set(texts)))}
            self._codes[field] = list(positions), np.array([positions[text] for text in texts], int)
        return self._codes[field]

    def require_audio(self) -> None:
        """Refuse to go on when the recordings as a whole are gone, as with a drive that is not plugged in."""
        quickest = self.span(self.playable[0]).path.is_file()
        if not (quickest or any(self.path_of(found).is_file() for found in self.recordings.all())):
            raise ProjectError(
                f"The recordings are no longer in {self.folder / self.settings.root}. Put them back, or name their "
                "new folder with `spectro relocate PROJECT FOLDER`. The labels are safe."
            )

    def span(self, clip: ClipRecord) -> Span:
        return Span(self.path_of(self.recordings[clip.file]), clip.start_s, clip.duration_s)

    def path_of(self, recording: Recording) -> Path:
        return Path(self._place_of(recording.location))

    def with_spans(self, clips: Clips) -> Iterator[tuple[ClipRecord, Span]]:
        """For many clips, far quicker than `span` for each."""
        for clip, location in zip(clips, clips.column("location"), strict=True):
            yield clip, Span(Path(self._place_of(location)), clip.start_s, clip.duration_s)

    def _place_of(self, location: str) -> str:
        """As text, since making a `Path` takes longer than asking for the file's status."""
        root = "" if location.startswith(_IN_PROJECT) else self.settings.root
        return os.path.join(self.folder, root, location.removeprefix(_IN_PROJECT))

    def is_unchanged(self, recording: Recording) -> bool:
        """Whether it is still there as it was indexed. Only a file that was touched since is read, and only once."""
        try:
            status = os.stat(self._place_of(recording.location))
            touched = max(status.st_mtime, status.st_ctime)
            if touched > self._made_at and self._verified.get(recording.file) != touched:
                if fingerprint(self.path_of(recording)) != recording.fingerprint:
                    return False
                self._verified[recording.file] = touched
        except OSError:
            return False
        return True

    @cached_property
    def _made_at(self) -> float:
        return self._database.events(after=0, count=1)[0].at

    def own_location(self, path: Path) -> str:
        """The location of audio that is kept in the project, though the first source's is not."""
        return _IN_PROJECT + path.relative_to(self.folder).as_posix()

    def is_under_root(self, recording: Recording) -> bool:
        return not recording.location.startswith(_IN_PROJECT) and not Path(recording.location).is_absolute()

    def add_clips(self, recordings: list[Recording], clips: list[ClipRecord], *, fields: list[str]) -> None:
        with self.writing():
            self._database.write_corpus(recordings, clips)
            self.change_settings(fields=list(dict.fromkeys([*self.settings.fields, *fields])))

    @contextmanager
    def reading(self) -> Iterator[Ledger]:
        """The ledger with all that any process has logged. It does not change inside the block."""
        with self._lock:
            if not (nested := self._reading):
                self._catch_up()
            self._reading = True
            try:
                yield self._ledger
            finally:
                self._reading = nested

    def _catch_up(self) -> None:
        for event in self._database.events(after=self._ledger.revision):
            self._ledger.apply(event)
        if self._ledger.clips > len(self.clips):
            raise ProjectError(f"Recordings were added to {self.folder.name} since it was opened here. Open it again.")

    @contextmanager
    def writing(self) -> Iterator[Ledger]:
        """Like `reading`, and `append` may be called. Blocks nest, and the outermost one commits."""
        with self._lock:
            if self._writing:
                yield self._ledger
                return
            self._writing, before = True, self._ledger.revision
            try:
                with self._database.transaction(), self.reading() as ledger:
                    self._catch_up()  # It may be inside a block that has been reading for a while.
                    yield ledger
            except BaseException:
                if self._ledger.revision != before:
                    self._ledger = Ledger()  # It holds events that were rolled back.
                raise
            finally:
                self._writing = False

    def append(self, event: Event) -> None:
        with self.writing() as ledger:
            self._database.write_event(event)
            ledger.apply(event)

    def events(self, *, after: int = 0) -> list[Event]:
        return self._database.events(after=after)

    def has_event(self, event_id: str) -> bool:
        return self._database.has_event(event_id)

    def stored_settings(self) -> Settings:
        """With what other processes have changed."""
        return self._database.settings()

    def change_settings(self, **changes: Any) -> None:
        with self.writing():
            settings = replace(self._database.settings(), **changes)
            self._database.write_settings(settings)
        self.settings = settings
