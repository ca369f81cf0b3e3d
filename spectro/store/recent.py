"""Where new projects go, and which ones this user has opened before."""

import hashlib
import os
from pathlib import Path

from spectro.files import staged
from spectro.store.database import FILE_NAME


def home() -> Path:
    return Path(os.environ.get("SPECTRO_HOME") or Path.home() / "spectro-projects").resolve()


def remember(folder: Path) -> str:
    """Put a project first in the list. Returns the key that `projects` gives it."""
    key = hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]
    with staged(home() / ".recent" / key) as draft:
        draft.write_bytes(os.fsencode(folder))
    return key


def projects() -> dict[str, Path]:
    """The projects that are still there, by key, the last opened first."""
    notes = sorted((home() / ".recent").glob("[0-9a-f]*"), key=lambda note: note.stat().st_mtime, reverse=True)
    folders = {note.name: Path(os.fsdecode(note.read_bytes())) for note in notes}
    return {key: folder for key, folder in folders.items() if (folder / FILE_NAME).is_file()}
