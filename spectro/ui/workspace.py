"""The projects that the app has open. A page names its project by a key in its address."""

import threading
from pathlib import Path

import gradio as gr

from spectro.errors import ProjectError
from spectro.project import Project
from spectro.store import recent
from spectro.workflows.desk import Desk
from spectro.workflows.session import Session


class Opened:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._desk = Desk(project.live())

    @property
    def session(self) -> Session:
        return self.project.live()

    @property
    def desk(self) -> Desk:
        """Adding recordings gives a project a new session."""
        if self._desk.session is not self.session:
            self._desk = Desk(self.session)
        return self._desk


class Workspace:
    def __init__(self) -> None:
        self.default = ""
        """The key of the project that a page gets if it names none."""
        self._open: dict[str, Opened] = {}
        self._lock = threading.Lock()

    def add(self, folder: Path) -> str:
        with self._lock:
            project = Project(folder)
            key = recent.remember(project.folder)
            if key in self._open:
                project.close()
            else:
                self._open[key] = Opened(project)
            return key

    def get(self, key: str) -> Opened:
        if key not in self._open:
            if not (folder := recent.projects().get(key)):
                raise ProjectError(
                    "This project is no longer where it was. Open it again." if key else "Open a project first."
                )
            self.add(folder)
        return self._open[key]

    def key_of(self, request: gr.Request) -> str:
        return str(request.query_params.get("project") or self.default)

    def of(self, request: gr.Request) -> Opened:
        return self.get(self.key_of(request))

    def close(self) -> None:
        for opened in self._open.values():
            opened.project.close()
