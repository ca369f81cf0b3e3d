"""Keeping a team's repo in step with a project that is being served."""

import logging
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import huggingface_hub

from spectro.errors import SpectroError
from spectro.hub.mirror import existing_mirror
from spectro.store.database import Database
from spectro.store.events import Answered, Undone
from spectro.store.store import Store

EVERY_S = 60.0
"""The Hub limits how many commits an account makes in an hour."""
_HURRIED = 1 / 12
"""A change to the classes or the audit waits only this share of the time: no page keeps it."""
_SLOWEST = 8
_TIMEOUT_S = 120


class Sync:
    def __init__(self, folder: Path, repo: str, *, token: str, every_s: float = EVERY_S) -> None:
        huggingface_hub.get_session().timeout = _TIMEOUT_S  # By default a dead connection is waited on for ever.
        self._folder, self._every_s, self._copies = folder, every_s, tempfile.TemporaryDirectory(prefix="spectro-")
        self._mirror = existing_mirror(repo, Path(self._copies.name), token=token)
        self.repo, self.fault = repo, ""
        """Why the last try failed, if it did."""
        self._push()
        self._mirror.repo.patient = False
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._keep_pushing, name="spectro-sync", daemon=True)
        self._thread.start()

    @property
    def revision(self) -> int:
        """So many of the project's events are on the Hub."""
        return self._mirror.revision

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self._push()
        self._copies.cleanup()

    def _keep_pushing(self) -> None:
        last, patience = time.monotonic(), 1
        while not self._closed.wait(self._every_s * _HURRIED):
            if self._is_due((time.monotonic() - last) / self._every_s / patience):
                self._push()
                last, patience = time.monotonic(), min(2 * patience, _SLOWEST) if self.fault else 1

    def _is_due(self, waited: float) -> bool:
        try:
            with closing(Database(self._folder)) as database:
                unsent = database.events(after=self.revision)
        except SpectroError:
            return waited >= 1
        hurried = not self.fault and any(not isinstance(event, Answered | Undone) for event in unsent)
        return hurried or (waited >= 1 and bool(unsent or self.fault))

    def _push(self) -> None:
        try:
            with closing(Store(self._folder)) as store:
                self._mirror.push(store)
            self.fault = ""
        except Exception as error:  # The thread must outlive any fault, and the page shows the cause.
            if str(error) != self.fault:
                logging.getLogger("spectro").warning(
                    "Not synced: %s", error, exc_info=not isinstance(error, SpectroError)
                )
            self.fault = str(error) or type(error).__name__
