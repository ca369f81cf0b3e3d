"""The project's SQLite file. docs/format.md describes it."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal

from spectro.clips import ClipRecord, Recording
from spectro.errors import ProjectError
from spectro.store.events import EVENT_TYPES, TYPE_NAMES, Event
from spectro.store.settings import Settings

FILE_NAME = "project.sqlite"
FORMAT_VERSION = 1

_SCHEMA = f"""
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE recordings (
    file TEXT PRIMARY KEY, location TEXT NOT NULL, fingerprint TEXT NOT NULL,
    duration_s REAL NOT NULL, rate INTEGER NOT NULL, channels INTEGER NOT NULL, problem TEXT
);
CREATE TABLE clips (
    position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, file TEXT NOT NULL REFERENCES recordings,
    start_s REAL NOT NULL, duration_s REAL NOT NULL, fields TEXT NOT NULL, problem TEXT
);
CREATE TABLE events (position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, type TEXT NOT NULL, body TEXT NOT NULL);
CREATE TRIGGER events_stay BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TRIGGER events_remain BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
"""
_AT = "WHERE position IN (SELECT value FROM json_each(?)) ORDER BY position"
_COLUMNS = {name: name for name in ("id", "file", "start_s", "duration_s")} | {
    name: f"(SELECT {name} FROM recordings WHERE recordings.file = clips.file)" for name in ("location", "fingerprint")
}


def refuse_newer(version: int, project: object) -> None:
    if version > FORMAT_VERSION:
        raise ProjectError(
            f"{project} was saved by a newer spectro (format {version}; this one reads {FORMAT_VERSION}). "
            "Update spectro to open it."
        )


class Database:
    """One connection, shared by threads. Other processes may have the file open too."""

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self._folder = folder
        self._lock = threading.RLock()
        if not create and not (folder / FILE_NAME).is_file():
            raise ProjectError(f"{folder} is not a spectro project: it has no {FILE_NAME}.")
        with self._guard():
            self._db = sqlite3.connect(folder / FILE_NAME, timeout=30, isolation_level=None, check_same_thread=False)
            # With a rollback journal the one file is always whole, so the folder can be copied or synced.
            self._db.executescript("PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;")
            if create:
                self._db.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
        refuse_newer(version, folder)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Keep other writers out. All that the block wrote is on disk when it ends, or none of it is."""
        with self._guard(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def settings(self) -> Settings:
        return Settings(**{name: json.loads(value) for name, value in self._rows("SELECT name, value FROM settings")})

    def write_settings(self, settings: Settings) -> None:
        rows = [(name, json.dumps(value)) for name, value in asdict(settings).items()]
        self._db.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", rows)

    def count(self, table: Literal["recordings", "clips"]) -> int:
        """Rows are never deleted, so the last one's number is their count."""
        return int(self._rows(f"SELECT coalesce(max(rowid), 0) FROM {table}")[0][0])

    def recording(self, file: str) -> Recording | None:
        return next((Recording(*row) for row in self._rows("SELECT * FROM recordings WHERE file = ?", file)), None)

    def recordings(self, first: int, last: int) -> list[Recording]:
        rows = self._rows("SELECT * FROM recordings WHERE rowid BETWEEN ? AND ? ORDER BY rowid", first, last)
        return [Recording(*row) for row in rows]

    def clips(self, positions: list[int]) -> list[ClipRecord]:
        rows = self._rows(f"SELECT id, file, start_s, duration_s, fields, problem FROM clips {_AT}", str(positions))
        return [ClipRecord(*row[:4], json.loads(row[4]), row[5]) for row in rows]  # type: ignore[call-arg]

    def column(self, name: str, positions: list[int], *, field: bool) -> list[Any]:
        if field:
            query = f"SELECT coalesce((SELECT value FROM json_each(fields) WHERE key = ?), '') FROM clips {_AT}"
            return [row[0] for row in self._rows(query, name, str(positions))]
        return [row[0] for row in self._rows(f"SELECT {_COLUMNS[name]} FROM clips {_AT}", str(positions))]

    def position_of(self, clip_id: str) -> int:
        """0 if there is no such clip."""
        return next((row[0] for row in self._rows("SELECT position FROM clips WHERE id = ?", clip_id)), 0)

    def unplayable(self) -> list[int]:
        return [row[0] for row in self._rows("SELECT position FROM clips WHERE problem IS NOT NULL")]

    def write_corpus(self, recordings: Iterable[Recording], clips: Iterable[ClipRecord]) -> None:
        self._db.executemany(
            "INSERT INTO recordings VALUES (?, ?, ?, ?, ?, ?, ?)", map(attrgetter(*Recording.__slots__), recordings)
        )
        self._db.executemany(
            "INSERT INTO clips VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            ((c.id, c.file, c.start_s, c.duration_s, json.dumps(c.fields), c.problem) for c in clips),
        )

    def events(self, *, after: int, count: int = -1) -> list[Event]:
        """The log from entry number `after` + 1 on."""
        rows = self._rows(
            "SELECT id, type, body FROM events WHERE position > ? ORDER BY position LIMIT ?", after, count
        )
        return [EVENT_TYPES[name](id=event_id, **json.loads(body)) for event_id, name, body in rows]

    def has_event(self, event_id: str) -> bool:
        return bool(self._rows("SELECT 1 FROM events WHERE id = ?", event_id))

    def write_event(self, event: Event) -> None:
        body = json.dumps({name: value for name, value in vars(event).items() if name != "id"})
        self._db.execute("INSERT INTO events VALUES (NULL, ?, ?, ?)", (event.id, TYPE_NAMES[type(event)], body))

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._guard():
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.Error as error:
                raise ProjectError(f"{self._folder / FILE_NAME} cannot be read or written: {error}.") from error
