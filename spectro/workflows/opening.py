"""From a source to a project: first a draft, which can be previewed and leaves no trace, and then the folder."""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from spectro.audio.decode import Sound, read
from spectro.audio.span import Span
from spectro.clips import Recording
from spectro.corpus import demo
from spectro.corpus.columns import find_column
from spectro.corpus.cutting import Arrangement
from spectro.corpus.index import Corpus, arrange, find_field, measure
from spectro.corpus.listing import Progress, SourceOptions
from spectro.corpus.sources import Source, name_of, read_source
from spectro.encoders.catalogue import canonical
from spectro.errors import AudioError, ProjectError, SourceError
from spectro.files import as_path, saving, staged
from spectro.store import recent
from spectro.store.database import FILE_NAME, Database
from spectro.store.events import Answered, LabelsImported, new_id
from spectro.store.settings import AUDIO_FOLDER, Settings
from spectro.store.store import Store
from spectro.workflows import auditing, classes
from spectro.workflows.queue import check_strategy

_log = logging.getLogger("spectro")
_SPEED_SAMPLE = 48
READING = ("columns", "annotations", "tier")
"""The source options that a project keeps, for recordings that are added later."""


@dataclass(frozen=True)
class Choices:
    """What `spectro.create` takes beside the source. docs/python.md explains each."""

    classes: Sequence[str] | None = None
    arrangement: Arrangement = field(default_factory=Arrangement)
    labels: str = "check"
    group: str | None = None
    expected: str | None = None
    max_error: float | None = None
    seed: int = 0
    encoder: str = "default"
    strategy: str = "diverse"
    learner: str = "fast"
    speed: float | None = None
    retrain_every: int = 50

    def __post_init__(self) -> None:
        check_strategy(self.strategy)
        check_trust(self.labels)
        how = self.arrangement
        rules = {
            "classes must be a list of names": not isinstance(self.classes, str),
            "learner must be fast or cnn": self.learner in ("fast", "cnn"),
            "seed must be 0 or more": self.seed >= 0,
            "speed must be between 1/128 and 128": self.speed is None or 1 / 128 <= self.speed <= 128,
            "channel counts from 1": how.channel is None or how.channel >= 1,
            "retrain_every must be 1 or more": self.retrain_every >= 1,
            "window_s and hop_s must be over 0": all(value is None or value > 0 for value in (how.window_s, how.hop_s)),
        }
        if broken := [rule for rule, holds in rules.items() if not holds]:
            raise ProjectError(f"The setting {broken[0]}.")


class Draft:
    """A source that has been read. Audio that had to be fetched or unpacked waits in a temporary folder."""

    def __init__(
        self,
        source: Source,
        options: SourceOptions,
        progress: Progress = lambda done, total: None,
        *,
        near: Path,
        names: Mapping[str, Recording] | None = None,
    ) -> None:
        """Recordings in `names` have been measured before."""
        if options.limit is not None and options.limit < 1:
            raise SourceError("The row limit must be 1 or more.")
        parent = next(folder for folder in (near, *near.parents) if folder.is_dir())
        try:
            self._staging = tempfile.TemporaryDirectory(prefix=".spectro-", dir=parent)
        except OSError as error:
            raise ProjectError(f"Nothing can be saved in {parent} ({error.strerror}). Choose another place.") from error
        self._audio = Path(self._staging.name, AUDIO_FOLDER)
        self._audio.mkdir()
        self._options = options
        try:
            self.listing = read_source(source, options, self._audio, progress)
            del self.listing.entries[options.limit or len(self.listing.entries) :]
            known = {entry.file: names[entry.file] for entry in self.listing.entries if names and entry.file in names}
            for entry in self.listing.entries:
                if entry.file in known and not entry.location:
                    entry.location, entry.problem = known[entry.file].location, None
            unknown = [entry for entry in self.listing.entries if entry.file not in known]
            self.recordings = known | measure(replace(self.listing, entries=unknown), progress)
        except BaseException:
            self.discard()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.discard()

    @property
    def holds_audio(self) -> bool:
        return self.listing.root == self._audio

    def rename(self, names: Mapping[str, str]) -> None:
        self.recordings = {names[file]: replace(found, file=names[file]) for file, found in self.recordings.items()}
        for entry in self.listing.entries:
            entry.file = names[entry.file]

    def discard(self) -> None:
        self._staging.cleanup()

    def corpus(self, how: Arrangement) -> Corpus:
        return arrange(self.listing, self.recordings, how)

    def create(self, folder: Path, choices: Choices) -> Corpus:
        """The folder appears whole, or not at all."""
        refuse_existing(folder)
        corpus = self.corpus(choices.arrangement)
        require_clips(corpus)
        if choices.labels == "ignore":
            corpus.labels, corpus.model_labels, corpus.statuses = {}, {}, {}
        names = _class_names(choices.classes, corpus)
        settings = Settings(
            id=new_id(),
            root=AUDIO_FOLDER if self.holds_audio else str(self.listing.root),
            origin=self.listing.origin,
            reading={name: getattr(self._options, name) for name in READING},
            arrangement=asdict(choices.arrangement),
            fields=corpus.fields,
            group=find_field(choices.group, corpus.fields, "group"),
            expected=find_field(choices.expected, corpus.fields, "expected"),
            split=find_column("split", corpus.fields),
            seed=choices.seed,
            encoder=canonical(choices.encoder),
            strategy=choices.strategy,
            learner=choices.learner,
            speed=choices.speed or self.speed(corpus, choices.arrangement.channel),
            channel=choices.arrangement.channel,
            retrain_every=choices.retrain_every,
        )
        with saving(folder), staged(folder) as draft:
            draft.mkdir()
            _write(draft, settings, corpus, names, choices)
            if self.holds_audio:
                shutil.move(self._audio, draft / AUDIO_FOLDER)
        return corpus

    def speed(self, corpus: Corpus, channel: int | None = None) -> float:
        from spectro.audio.band import choose_speed

        playable = [clip for clip in corpus.clips if not clip.problem]

        def sounds() -> Iterator[Sound]:
            for index in np.random.default_rng(0).permutation(len(playable))[:_SPEED_SAMPLE]:
                clip = playable[index]
                path = self.listing.root / self.recordings[clip.file].location
                with suppress(AudioError):
                    yield read(Span(path, clip.start_s, min(clip.duration_s, 10.0)), channel=channel)

        return choose_speed(sounds())


def create(folder: Path, source: Source, options: SourceOptions, choices: Choices) -> None:
    refuse_existing(folder)
    with Draft(source, options, near=folder.parent) as draft:
        corpus = draft.create(folder, choices)
    if unreadable := [clip for clip in corpus.clips if clip.problem]:
        first = unreadable[0]
        _log.warning(
            "%d of %d clips cannot be read. The first is %s: %s.",
            len(unreadable),
            len(corpus.clips),
            first.file,
            first.problem,
        )
    for note in corpus.notes:
        _log.warning("%s", note)


def create_demo(folder: Path) -> None:
    create(folder, demo.Demo(), SourceOptions(), Choices(max_error=demo.MAX_ERROR, speed=1.0))


def project_for(target: str, class_names: str) -> Path | None:
    """What `spectro app TARGET` opens: a project, or with class names a source's project, made if it is not there."""
    path, names = as_path(target), classes.split_names(class_names)
    if (path / FILE_NAME).is_file():
        return path
    if not names:
        return None
    for folder in recent.projects().values():
        with suppress(ProjectError), closing(Database(folder)) as database:
            if database.settings().root == str(path) and set(names) <= {
                getattr(event, "name", None) for event in database.events(after=0)
            }:
                return folder
    create(folder := recent.free_folder(name_of(path)), target, SourceOptions(), Choices(classes=names))
    return folder


def refuse_existing(folder: Path) -> None:
    if os.path.exists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise ProjectError(f"{folder} already exists. Open it, or choose another name for the new project.")


def require_clips(corpus: Corpus) -> None:
    if not corpus.clips:
        raise SourceError("The source holds no recordings. spectro reads WAV, FLAC, MP3, m4a, Ogg, AIFF and more.")
    if all(clip.problem for clip in corpus.clips):
        first = corpus.clips[0]
        raise SourceError(
            f"None of the {len(corpus.clips):,} clips can be used. The first is {first.file}: {first.problem}."
        )


def _class_names(named: Sequence[str] | None, corpus: Corpus) -> list[str]:
    names = corpus.classes if named is None or not len(named) else [classes.clean_name(name) for name in named]
    if strays := sorted({name for own in (corpus.labels | corpus.model_labels).values() for name in own} - set(names)):
        raise SourceError(
            f"The source has labels that are not among the classes: {', '.join(strays[:8])}. "
            "Add them (classes can be merged later), or ignore the existing labels."
        )
    if len(names) < 2:
        hint = (
            f" The source has only {names[0]!r}; a background class can come from its gaps."
            if names == corpus.classes != []
            else ""
        )
        raise ProjectError(f"Name at least two classes, or take them from a column or from the folders.{hint}")
    return names


def _write(folder: Path, settings: Settings, corpus: Corpus, names: list[str], choices: Choices) -> None:
    database = Database(folder, create=True)
    with database.transaction():
        database.write_settings(settings)
        database.write_corpus(corpus.recordings, corpus.clips)
    database.close()
    store = Store(folder)
    try:
        with store.writing():
            for name in names:
                classes.add_class(store, name)
            store_labels(store, corpus, choices.labels)
            if choices.max_error is not None:
                auditing.choose_bound(store, choices.max_error)
    finally:
        store.close()


def check_trust(labels: str) -> None:
    if labels not in ("check", "known", "ignore"):
        raise ProjectError(f"labels is {labels!r}. It must be check, known or ignore.")


def store_labels(store: Store, corpus: Corpus, trust: str) -> None:
    with store.writing() as ledger:
        for labels, by_model in ((corpus.labels, False), (corpus.model_labels, True)):
            if ids := {clip: [ledger.names_ever[name] for name in names] for clip, names in labels.items()}:
                auditing.interrupt(
                    store,
                    LabelsImported(labels=ids, trust="model" if by_model else "known" if trust == "known" else "check"),
                )
        for clip, status in corpus.statuses.items():
            store.append(Answered(clip=clip, answer="broken" if status == "broken" else "unsure", reason="imported"))
