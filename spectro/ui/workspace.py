"""The projects that the app has open. A page names its project by a key in its address."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

import gradio as gr

from spectro.errors import ProjectError
from spectro.project import Project
from spectro.store import recent
from spectro.ui.access.callers import GUEST, Caller, caller_of
from spectro.ui.access.hosting import Hosting
from spectro.ui.access.rooms import Rooms
from spectro.workflows.desk import Desk
from spectro.workflows.session import Session

if TYPE_CHECKING:
    from spectro.models.model import Model
    from spectro.workflows.syncing import Sync


class Opened:
    def __init__(self, project: Project, sync: "Sync | None" = None) -> None:
        self.project, self._sync = project, sync
        self._desk = Desk(project.live(), sync)

    @property
    def session(self) -> Session:
        return self.project.live()

    @property
    def desk(self) -> Desk:
        """Adding recordings gives a project a new session."""
        if self._desk.session is not self.session:
            self._desk = Desk(self.session, self._sync)
        return self._desk

    def close(self) -> None:
        self.project.close()
        if self._sync:
            self._sync.close()


class Workspace:
    def __init__(self, hosting: Hosting, rooms: Rooms) -> None:
        self.hosting, self.rooms = hosting, rooms
        self.default = ""
        """The key of the project that a page gets if it names none."""
        self.model: Model | None = None
        """The one that a demo shows."""
        self._open: dict[tuple[Path | None, str], Opened] = {}
        """By the home that lists it, and its key there. A team's has no home."""
        self._lock = threading.Lock()

    def start_with(self, folder: Path, sync: "Sync | None" = None) -> None:
        if self.hosting.own:
            self.default = self._add(recent.home(), folder)
        else:
            self.default = "team"
            self._open[None, self.default] = Opened(Project(folder), sync)

    def add(self, caller: Caller, folder: Path) -> str:
        return self._add(self.rooms.home_of(caller), folder)

    def listed(self, caller: Caller) -> dict[str, Path]:
        return {} if caller.key == GUEST else recent.projects(self.rooms.home_of(caller))

    def get(self, caller: Caller, key: str) -> Opened:
        """A key is only ever looked up in the caller's own list."""
        if self.hosting.use == "team":
            if not (opened := self._open.get((None, self.default))):
                raise ProjectError("The server is stopping. Your answers are kept in this browser.")
            return opened
        if not key:
            raise ProjectError("Open a project first.")
        if ((home := self.rooms.home_of(caller)), key) not in self._open:
            if not (folder := self.listed(caller).get(key)):
                gone = "is no longer where it was" if caller.owner else "is not yours, or has been erased"
                raise ProjectError(f"This project {gone}. Open it again.")
            self._add(home, folder)
        return self._open[home, key]

    def key_of(self, request: gr.Request) -> str:
        return str(request.query_params.get("project") or self.default)

    def of(self, request: gr.Request) -> Opened:
        return self.get(caller_of(request), self.key_of(request))

    def led(self, request: gr.Request) -> Opened:
        """For what changes the project as a whole, takes it away, or shows other reviewers' answers."""
        opened = self.of(request)
        caller_of(request).seat.require_lead()
        return opened

    def new_folder(self, request: gr.Request) -> Path:
        """For a download."""
        return self.rooms.new_folder(caller_of(request))

    def close(self, home: Path | None = None) -> None:
        """All projects, or those of one home."""
        with self._lock:
            closing = [self._open.pop(place) for place in list(self._open) if home in (None, place[0])]
        for opened in closing:
            opened.close()

    def _add(self, home: Path, folder: Path) -> str:
        with self._lock:
            project = Project(folder)
            key = recent.remember(project.folder, home)
            if (home, key) in self._open:
                project.close()
            else:
                self._open[home, key] = Opened(project)
            return key
