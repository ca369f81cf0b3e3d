"""Running background jobs one after another in a low-priority worker process."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from spectro import limits

UNASKED = "--unasked"
"""The last argument of a training that spectro starts by itself."""
_PACKAGE_HOME = str(Path(__file__).parents[2])
_PLACES = {"embed": threading.Semaphore(2), "train": threading.Semaphore(1)}
"""However many projects are open, these bound the memory that workers take."""


@dataclass
class Job:
    kind: Literal["embed", "train", "compare"]
    arguments: tuple[str, ...] = ()
    state: Literal["waiting", "running", "done", "failed", "cancelled"] = "waiting"
    share: float = 0.0
    clips: int = 0
    losses: list[float] = field(default_factory=list)
    result: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    cause: str = ""
    """The name of the error's type."""
    first_report: tuple[float, float] | None = None
    ended: threading.Event = field(default_factory=threading.Event)
    process: subprocess.Popen[str] | None = None

    @property
    def active(self) -> bool:
        return self.state in ("waiting", "running")

    @property
    def seconds_left(self) -> float | None:
        if not self.first_report or self.share <= self.first_report[1]:
            return None
        since, share = self.first_report
        return (time.monotonic() - since) / (self.share - share) * (1 - self.share)

    def overrun(self) -> None:
        self.error = f"It was stopped after {limits.current.job_s / 60:g} minutes, which is the limit on this server."
        if self.process:
            self.process.kill()

    def cancel(self) -> None:
        """All that a job writes appears whole or not at all, so it can simply be killed."""
        if self.active:
            self.state = "cancelled"
            if self.process:
                self.process.kill()


@contextmanager
def _turn(job: Job) -> Iterator[None]:
    """Wait for a free place, or until the job is cancelled."""
    place, held = _PLACES["embed" if job.kind == "embed" else "train"], False
    while job.active and not held:
        held = place.acquire(timeout=0.2)
    try:
        yield
    finally:
        if held:
            place.release()


class Jobs:
    def __init__(self, project: Path, on_report: Callable[[Job], None]) -> None:
        self._project, self._on_report = project, on_report
        self._runner = ThreadPoolExecutor(1, "spectro-jobs")
        self.latest: dict[str, Job] = {}

    def submit(self, job: Job) -> None:
        """It takes the place of any job of its kind."""
        if earlier := self.latest.get(job.kind):
            earlier.cancel()
        self.latest[job.kind] = job
        self._runner.submit(self._run, job)

    def close(self) -> None:
        for job in self.latest.values():
            job.cancel()
        self._runner.shutdown()

    def _run(self, job: Job) -> None:
        try:
            with _turn(job):
                if job.active:
                    job.state = "running"
                    self._follow(job)
        except Exception as error:
            job.error = str(error)
        if job.active:
            job.state = "failed" if job.error else "done"
        job.ended.set()

    def _take(self, job: Job, message: dict[str, Any]) -> None:
        if (loss := message.pop("loss", None)) is not None:
            job.losses.append(loss)
        vars(job).update(message)
        job.first_report = job.first_report or (time.monotonic(), job.share)
        if "clips" in message:
            self._on_report(job)

    def _follow(self, job: Job) -> None:
        # -P keeps the user's working folder, which may hold any .py file, off the worker's path.
        command = [sys.executable, "-P", "-m", "spectro.workflows.worker", str(self._project), job.kind, *job.arguments]
        # A thread that spins while it waits for a partner of low priority only wastes the core.
        environment = {"GOMP_SPINCOUNT": "10000"} | dict(os.environ)
        # On a Space the package is not installed, but lies beside app.py.
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), _PACKAGE_HOME]))
        priority = getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0)
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment, creationflags=priority
        ) as process:
            job.process = process
            if not job.active:
                process.kill()
            deadline = threading.Timer(min(limits.current.job_s, threading.TIMEOUT_MAX), job.overrun)
            deadline.daemon = True
            deadline.start()
            try:
                for line in process.stdout or ():
                    self._take(job, json.loads(line))
            finally:
                deadline.cancel()
            if process.wait():
                job.error = (
                    job.error
                    or f"The worker stopped unexpectedly (exit code {process.returncode}). The terminal may say why."
                )
        self._on_report(job)
