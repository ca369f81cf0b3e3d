"""Writing files so that a crash never leaves half of one under its final name."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PACKED_PROJECT = "spectro-project.json"
"""The file by which a zip or a repo is known to hold a project, and not a source."""


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a hidden path beside `target`. The file or folder made there becomes `target` on success."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".draft-{uuid.uuid4().hex[:8]}{target.suffix}")
    try:
        yield draft
        if draft.is_dir() and target.is_dir():
            target.rmdir()  # Windows cannot rename onto an empty folder.
        os.replace(draft, target)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)
