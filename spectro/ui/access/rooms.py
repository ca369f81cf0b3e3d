"""Each caller's own folders on the server, and when a visitor's are erased."""

import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from spectro import limits
from spectro.errors import ProjectError
from spectro.store import recent
from spectro.store.events import new_id
from spectro.ui.access.callers import GUEST, Caller

IDLE_HOURS, LONGEST_HOURS = 2, 24
PROJECTS_EACH, PROJECTS_IN_ALL = 3, 20
BYTES_EACH = 2 * 10**9
_FREE_BYTES = 2 * 10**9
_FILES_KEPT_S = 3600


class Rooms:
    def __init__(self, scratch: Path, *, rationed: bool) -> None:
        """`rationed` is for a server that anyone can reach."""
        self.files, self._homes, self._rationed = scratch / "files", scratch / "projects", rationed
        """Gradio takes a file for the user's if it lies in here."""
        self.files.mkdir()
        self._seen: dict[str, tuple[float, float]] = {}
        self._pages: dict[str, str] = {}
        self._lock = threading.Lock()

    def files_of(self, caller: Caller) -> Path:
        return self.files if caller.owner else self.files / caller.key

    def new_folder(self, caller: Caller, *, incoming: int = 0) -> Path:
        """For one upload or download. Its name cannot be guessed."""
        self.require_space(caller, incoming)
        (own := self.files_of(caller)).mkdir(exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=f"{new_id()}-", dir=own))

    def holds(self, caller: Caller, path: object) -> bool:
        """Judged as it is written: `http://host/../../…` would resolve to a file here, and still be fetched."""
        named = Path(str(path))
        return ".." not in named.parts and named.is_relative_to(self.files_of(caller))

    def home_of(self, caller: Caller) -> Path:
        if caller.key == GUEST:
            raise ProjectError(
                "A project needs a cookie, which this browser refused. Open spectro in a tab of its own."
            )
        if caller.owner:
            return recent.home()
        (home := self._homes / caller.key).mkdir(parents=True, exist_ok=True)
        return home

    def place_for(self, caller: Caller, name: str) -> Path:
        """Where a new project goes."""
        self.require_space(caller)
        home = self.home_of(caller)
        if self._rationed and len(list(home.glob("[!.]*"))) >= PROJECTS_EACH:
            raise ProjectError(f"A visitor can have {PROJECTS_EACH} projects. Download yours, erase them, and go on.")
        if self._rationed and len(list(self._homes.glob("*/[!.]*"))) >= PROJECTS_IN_ALL:
            raise ProjectError("This server is full. Try again later, or run spectro on your own computer.")
        return recent.free_folder(name, home)

    def require_space(self, caller: Caller, incoming: int = 0) -> None:
        if not self._rationed:
            return
        if shutil.disk_usage(self.files).free < _FREE_BYTES + incoming:
            raise ProjectError("This server's disk is full. Try again later.")
        if incoming + _size(self.files / caller.key) + _size(self._homes / caller.key) > BYTES_EACH:
            raise ProjectError(f"A visitor can keep {limits.size(BYTES_EACH)} here. Erase your data, and go on.")

    def claim_page(self, caller: Caller, page: str) -> bool:
        """Gradio keeps a page's state and results under a name that the page chose. The first to use it keeps it."""
        with self._lock:
            return self._pages.setdefault(page, caller.key) == caller.key

    def note_visit(self, caller: Caller) -> None:
        with self._lock:
            now = time.time()
            self._seen[caller.key] = self._seen.get(caller.key, (now,))[0], now

    def erase(self, key: str, close: Callable[[Path], None]) -> None:
        """`close` gets the folder of their projects first."""
        close(self._homes / key)
        for parent in (self._homes, self.files):
            shutil.rmtree(parent / key, ignore_errors=True)
        with self._lock:
            self._seen.pop(key, None)

    def sweep(self, close: Callable[[Path], None], now: float) -> None:
        """Erase those who have left, and the uploads and downloads of the guests, who never all leave."""
        with self._lock:
            gone = {
                key
                for key, (first, last) in self._seen.items()
                if now - last > IDLE_HOURS * 3600 or now - first > LONGEST_HOURS * 3600
            }
            self._pages = {page: key for page, key in self._pages.items() if key not in gone}
        for key in gone:
            self.erase(key, close)
        for path in [*self.files.glob(f"{GUEST}/*"), *self.files.glob("tmp*")]:
            with suppress(OSError):
                if now - path.stat().st_mtime > _FILES_KEPT_S:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()


def _size(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(OSError):
            total += path.stat().st_size
    return total
