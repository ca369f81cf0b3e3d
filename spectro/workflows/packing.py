"""A whole project into a zip or a private repo, and back. What comes back may have been edited by anyone."""

import shutil
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path

from spectro import limits
from spectro.corpus.archives import unzip
from spectro.corpus.cutting import Arrangement
from spectro.corpus.index import require_length
from spectro.encoders.catalogue import QUICK_PRESETS
from spectro.errors import ProjectError, SourceError
from spectro.files import PACKED_PROJECT, saving, staged
from spectro.hub import mirror
from spectro.hub.commit import open_repo
from spectro.hub_access import Token
from spectro.store import portable
from spectro.store.database import Database
from spectro.store.settings import AUDIO_FOLDER, Settings
from spectro.store.store import Store
from spectro.workflows.labels import LabelReader
from spectro.workflows.opening import READING, Choices, refuse_existing


def pack(store: Store, path: Path) -> None:
    store.require_audio()
    with saving(path), staged(path) as draft, zipfile.ZipFile(draft, "w", strict_timestamps=False) as archive:
        archive.writestr(PACKED_PROJECT, portable.heading_of(store).model_dump_json(indent=2))
        archive.writestr(portable.CORPUS, portable.corpus_json(store), zipfile.ZIP_DEFLATED)
        archive.writestr(f"{portable.LOG}/000000.jsonl", portable.log_lines(store.events()), zipfile.ZIP_DEFLATED)
        for name, file in chain(portable.audio_files(store), portable.files_under(store, "models")):
            archive.write(file, name)


def unpack(path: Path, folder: Path, *, trusted: bool = True) -> None:
    """Unless it is `trusted`, its models are left out, and its encoder is one of spectro's own."""
    if not path.is_file():
        raise SourceError(f"{path} does not exist. Name a packed project, or a team's repo as user/name.")
    with _scratch_beside(folder) as scratch:
        unzip(path, Path(scratch), wanted=None)
        _assemble(Path(scratch), folder, path.name, trusted=trusted)


def push_project(store: Store, name: str, *, progress: Callable[[float], None]) -> str:
    """Returns the repo's name."""
    repo = open_repo(name, "dataset", public=False, token=None, tag=mirror.TAG)
    with tempfile.TemporaryDirectory() as copies:
        mirror.Mirror(repo, Path(copies)).push(store, lambda files: progress(min(files / len(store.recordings), 1)))
    return repo.name


def pull_project(name: str, folder: Path, *, token: Token) -> None:
    with _scratch_beside(folder) as scratch:
        source = mirror.existing_mirror(name, Path(scratch), token=token)
        parts = [file for file in source.repo.files if file.startswith(f"{mirror.PARTS}/")]
        source.pull(set(source.repo.files) - set(parts))
        for part in parts:
            [path] = source.pull([part])
            unzip(path, Path(scratch), wanted=None)
            path.unlink()
        _assemble(Path(scratch), folder, name, trusted=True)


def _scratch_beside(folder: Path) -> "tempfile.TemporaryDirectory[str]":
    refuse_existing(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(prefix=".spectro-", dir=folder.parent)


def _assemble(unpacked: Path, folder: Path, source: str, *, trusted: bool) -> None:
    if not all((unpacked / name).is_file() for name in (PACKED_PROJECT, portable.CORPUS)):
        raise SourceError(f"{source} is not a downloaded project. Open it as a source of recordings instead.")
    try:
        with saving(folder), staged(folder) as draft:
            draft.mkdir()
            _write(unpacked, draft, source, trusted=trusted)
            for name in (AUDIO_FOLDER, *(("models", "cache") if trusted else ())):
                if (unpacked / name).is_dir():
                    shutil.move(unpacked / name, draft / name)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ProjectError(f"{source} is damaged, and cannot be opened ({str(error)[:200]}).") from error


def _write(unpacked: Path, draft: Path, source: str, *, trusted: bool) -> None:
    settings = _checked(portable.read_heading(unpacked, source).settings, trusted=trusted)
    listed, most = portable.read_corpus(unpacked), limits.current
    lengths_s = [clip.duration_s for clip in listed.clips if not clip.problem]
    require_length(sum(lengths_s))
    if len(listed.clips) > most.clips or not all(0 < length_s <= most.clip_s for length_s in lengths_s):
        raise SourceError(f"{source} is past the limit of {most.clips:,} clips, of up to {most.clip_s:.0f} s each.")
    with closing(Database(draft, create=True)) as database, database.transaction():
        database.write_settings(settings)
        database.write_corpus(listed.recordings, listed.clips)
        for event in portable.read_log(unpacked.glob(f"{portable.LOG}/*.jsonl")):
            database.write_event(event)
    with closing(Store(draft)) as store:
        store.span(store.playable[0])
        if not 2 <= len(LabelReader(store).read().class_ids) <= most.classes:
            raise SourceError(f"{source} does not have from 2 to {most.classes} classes.")


def _checked(settings: Settings, *, trusted: bool) -> Settings:
    """Nothing in them may point at a file of this machine."""
    Choices(
        arrangement=Arrangement(**settings.arrangement),
        **{name: getattr(settings, name) for name in ("seed", "strategy", "learner", "speed", "retrain_every")},
    )
    return replace(
        settings,
        root=AUDIO_FOLDER,
        reading={name: settings.reading[name] for name in READING if name in settings.reading},
        encoder=settings.encoder if trusted or settings.encoder in QUICK_PRESETS else Settings.encoder,
    )
