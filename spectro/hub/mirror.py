"""A team's project in a private dataset repo.

A log file is never changed, only added or folded into a whole one. So two servers that overlap during a restart
cannot overwrite each other's labels.
"""

import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import huggingface_hub

from model_card.markdown import render
from spectro.errors import HubError
from spectro.files import PACKED_PROJECT
from spectro.hub.commit import Content, Repo
from spectro.hub_access import Token
from spectro.store import portable
from spectro.store.events import ClipsAdded, Event, new_id
from spectro.store.store import Store

TAG = "spectro-project"
PARTS = "parts"
PART_BYTES = 500 * 10**6
FOLD_AT = 100
"""So many log files are replaced by one."""


class Mirror:
    def __init__(self, repo: Repo, folder: Path) -> None:
        """`folder` holds the copies of the repo's files."""
        self.repo, self._folder = repo, folder
        self._read: set[str] = set()
        self._on_hub: set[str] = set()
        self.revision = 0
        """So many of the project's events are known to be on the Hub."""

    def pull(self, names: Iterable[str]) -> list[Path]:
        repo, wanted = self.repo, list(names)
        if wanted:
            repo.call(
                lambda: repo.api.snapshot_download(
                    repo.name,
                    repo_type="dataset",
                    revision=repo.revision,
                    allow_patterns=wanted,
                    local_dir=self._folder,
                )
            )
        return [self._folder / name for name in wanted]

    def push(self, store: Store, progress: Callable[[int], None] = lambda recordings: None) -> None:
        """Take in the events that only the repo has, and then send in one commit all that it lacks."""
        self.repo.refresh()
        theirs, ours = self._heading(store), portable.heading_of(store)
        logs = [name for name in self.repo.files if name.startswith(f"{portable.LOG}/")]
        self._take_in(store, [name for name in logs if name not in self._read])
        events = store.events(after=self.revision)
        if any(isinstance(event, ClipsAdded) and event.total > ours.clips for event in events):
            raise HubError("Recordings were being added.")  # The log must not get ahead of the corpus.
        files: dict[str, Content] = {}
        replacing, unsent = [], [event for event in events if event.id not in self._on_hub]
        if unsent and len(logs) >= FOLD_AT:
            files[_log_name(0)], replacing = portable.log_lines(store.events()[: self.revision + len(events)]), logs
        elif unsent:
            last = max((int(Path(name).name.split("-")[0]) for name in logs), default=0)
            files[_log_name(last + 1)] = portable.log_lines(unsent)
        written = set(files)
        if not theirs or theirs.model_copy(update={"name": ours.name}) != ours:
            files[PACKED_PROJECT] = ours.model_dump_json(indent=2).encode()
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=store.folder) as scratch:
            if not theirs or theirs.clips < ours.clips:
                files |= self._corpus(store, theirs.recordings if theirs else 0, Path(scratch), progress)
            if files:
                self.repo.commit(files, replacing=replacing, message=f"Save {len(unsent):,} events")
        self._read |= written
        self._on_hub |= {event.id for event in unsent}
        self.revision += len(events)

    def _heading(self, store: Store) -> portable.Heading | None:
        if PACKED_PROJECT not in self.repo.files:
            return None
        self.pull([PACKED_PROJECT])
        found = portable.read_heading(self._folder, self.repo.name)
        if found.settings.id != store.settings.id:
            raise HubError(f"{self.repo.name} holds another project, so nothing was sent. Choose another name.")
        if found.clips > len(store.clips):
            raise HubError(f"{self.repo.name} has recordings that this copy lacks. Restore the project from it.")
        return found

    def _take_in(self, store: Store, logs: list[str]) -> None:
        events: list[Event] = portable.read_log(self.pull(logs))
        if missing := [event for event in events if not store.has_event(event.id)]:
            with store.writing():
                for event in missing:
                    if not store.has_event(event.id):  # A page may have sent it again meanwhile.
                        store.append(event)
        self._read |= set(logs)
        self._on_hub |= {event.id for event in events}

    def _corpus(self, store: Store, start: int, scratch: Path, progress: Callable[[int], None]) -> dict[str, Content]:
        """With the first recordings go their embeddings, so that a restart need not compute them."""
        store.require_audio()
        card = render("team.md", tag=TAG, repo=self.repo.name)
        files: dict[str, Content] = {portable.CORPUS: portable.corpus_json(store), "README.md": card.encode()}
        contents = chain(
            portable.audio_files(store, start=start), () if start else portable.files_under(store, "cache")
        )
        for number, path in enumerate(_zipped(contents, scratch, progress)):
            name = f"{PARTS}/{start:07d}-{number:04d}.zip"
            files[name] = self.repo.send_ahead(name, path)
        return files


def existing_mirror(name: str, folder: Path, *, token: Token) -> Mirror:
    repo = Repo(huggingface_hub.HfApi(token=token), name, "dataset")
    repo.refresh()
    if PACKED_PROJECT not in repo.files:
        raise HubError(f"{name} holds no team's project. A published dataset is opened as a source instead.")
    return Mirror(repo, folder)


def _log_name(number: int) -> str:
    return f"{portable.LOG}/{number:06d}-{new_id()[:8]}.jsonl"


def _zipped(contents: Iterator[tuple[str, Path]], folder: Path, progress: Callable[[int], None]) -> Iterator[Path]:
    """Thousands of small files would be slow to send and to fetch."""
    done, entry = 0, next(contents, None)
    while entry:
        path, size = folder / f"{done}.zip", 0
        with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
            while entry and size < PART_BYTES:
                archive.write(entry[1], entry[0])
                size, entry = size + entry[1].stat().st_size, next(contents, None)
                progress(done := done + 1)
        yield path
