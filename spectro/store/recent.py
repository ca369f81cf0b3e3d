"""Where new projects go, and which ones this user has opened before. `within` stands in for the home of a visitor."""

import hashlib
import os
import re
from itertools import count
from pathlib import Path

from spectro.files import staged
from spectro.store.database import FILE_NAME


def home() -> Path:
    return Path(os.environ.get("SPECTRO_HOME") or Path.home() / "spectro-projects").resolve()


def free_folder(name: str, within: Path | None = None) -> Path:
    """A folder for a new project: the name as far as every file system takes it, with a number if it is in use."""
    stem = re.sub(r"[^\w.+ -]+", "-", name).strip(" .-")[:60] or "project"
    folders = ((within or home()) / (f"{stem}-{number}" if number > 1 else stem) for number in count(1))
    return next(folder for folder in folders if not folder.exists())


def remember(folder: Path, within: Path | None = None) -> str:
    """Put a project first in the list. Returns the key that `projects` gives it."""
    key = hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]
    with staged((within or home()) / ".recent" / key) as draft:
        draft.write_bytes(os.fsencode(folder))
    return key


def projects(within: Path | None = None) -> dict[str, Path]:
    """The projects that are still there, by key, the last opened first."""
    notes = sorted(
        ((within or home()) / ".recent").glob("[0-9a-f]*"), key=lambda note: note.stat().st_mtime, reverse=True
    )
    folders = {note.name: Path(os.fsdecode(note.read_bytes())) for note in notes}
    return {key: folder for key, folder in folders.items() if (folder / FILE_NAME).is_file()}
