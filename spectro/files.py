"""Paths as users give them, and writing files so that a crash never leaves half of one under its final name."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spectro.errors import ProjectError

PACKED_PROJECT = "spectro-project.json"
"""The file by which a zip or a repo is known to hold a project, and not a source."""


@contextmanager
def staged(target: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a hidden path beside `target`. The file or folder made there becomes `target` on success.

    If it is `durable`, its content is on disk first, so that not even a power cut leaves it half-written.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".draft-{uuid.uuid4().hex[:8]}{target.suffix}")
    try:
        yield draft
        if durable and draft.is_file():
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        if draft.is_dir() and target.is_dir():
            target.rmdir()  # Windows cannot rename onto an empty folder.
        os.replace(draft, target)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


@contextmanager
def saving(target: Path) -> Iterator[None]:
    """A full disk or a locked file, in the user's words."""
    try:
        yield
    except OSError as error:
        advice = "Is the disk full, or the file open in another program?"
        raise ProjectError(f"{target} cannot be written ({error.strerror}). {advice}") from error


def as_path(text: str | os.PathLike[str]) -> Path:
    """A path as pasted: Windows's "Copy as path" puts it in quotes."""
    if not os.path.exists(text):
        text = os.fspath(text).strip().strip("\"'")
    return Path(os.path.abspath(os.path.expanduser(text)))
