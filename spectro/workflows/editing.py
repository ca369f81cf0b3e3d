"""Changing what a project holds: more recordings, imported labels, exclusions, and a moved source."""

import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from spectro import limits
from spectro.arrays import Floats
from spectro.clips import ClipRecord, Recording, fingerprint
from spectro.corpus.cutting import Arrangement
from spectro.corpus.index import Corpus, find_field, require_length, some
from spectro.corpus.listing import SourceOptions
from spectro.corpus.sources import Source
from spectro.errors import ProjectError, SourceError
from spectro.store.events import ClipsAdded, ClipsExcluded, new_id
from spectro.store.settings import AUDIO_FOLDER
from spectro.store.store import Store
from spectro.workflows import auditing, classes
from spectro.workflows.opening import Draft, check_trust, require_clips, store_labels


def add_recordings(store: Store, source: Source, *, labels: str) -> int:
    """Cut as the first source was, and pass over what is there already. Returns how many clips are new.

    The store must be opened again afterwards.
    """
    check_trust(labels)
    settings, root = store.settings, store.folder / store.settings.root
    with Draft(source, SourceOptions(**settings.reading), near=store.folder) as draft:
        batch = new_id()[:6]
        names = _names_for(store, draft.recordings, elsewhere=draft.listing.root != root, prefix=batch)
        draft.rename(names)
        how = Arrangement(**settings.arrangement)
        has_times = any(entry.duration_s for entry in draft.listing.entries)
        corpus = draft.corpus(how if has_times else replace(how, background=None))
        require_clips(corpus)
        base = store.folder / AUDIO_FOLDER / f"added-{batch}" if draft.holds_audio else draft.listing.root
        inside = base.is_relative_to(root)
        recordings = [
            replace(found, location=((base.relative_to(root) if inside else base) / found.location).as_posix())
            for found in corpus.recordings
            if found.file not in store.recordings
        ]
        usable = {found.file for found in (*recordings, *(own for own in store.recordings.all() if not own.problem))}
        present = set(store.clips.column("id"))
        clips = [clip for clip in corpus.clips if clip.id not in present and clip.file in usable]
        if not clips:
            return 0
        if len(store.clips) + len(clips) > limits.current.clips:
            raise SourceError(f"With these {len(clips):,}, the project would have over {limits.current.clips:,} clips.")
        require_length(sum(store.playable.column("duration_s")) + sum(clip.duration_s for clip in clips))
        if draft.holds_audio:
            base.parent.mkdir(exist_ok=True)
            shutil.move(draft.listing.root, base)
            if not inside:
                recordings = [replace(found, location=store.own_location(Path(found.location))) for found in recordings]
    with store.writing():
        store.add_clips(recordings, clips, fields=corpus.fields)
        if labels != "ignore":
            import_into(store, corpus.only({clip.id for clip in clips}), labels)
        auditing.interrupt(store, ClipsAdded(total=len(store.clips) + len(clips)))
    return len(clips)


def import_labels(store: Store, source: Source, options: SourceOptions, *, labels: str, multi_label: bool) -> int:
    """Give each clip the labels whose stretch covers half of it, or that it covers half of. Returns how many."""
    check_trust(labels)
    options = replace(options, audio_folder=options.audio_folder or store.folder / store.settings.root)
    with Draft(source, options, near=store.folder, names=store.recordings) as draft:
        by_id = [entry for entry in draft.listing.entries if entry.clip_id in store.rows]
        found = draft.corpus(Arrangement(multi_label=multi_label, whole=True))
    by_print = {recording.fingerprint: recording.file for recording in store.recordings.all() if recording.fingerprint}
    files = {
        own.file: own.file if own.file in store.recordings else by_print.get(own.fingerprint)
        for own in found.recordings
    }
    stretches: dict[str | None, list[ClipRecord]] = defaultdict(list)
    for stretch in found.clips:
        if not stretch.problem:
            stretches[files[stretch.file]].append(stretch)
    times = {file: np.array([(one.start_s, one.duration_s) for one in own]).T for file, own in stretches.items()}
    matched = Corpus([])
    for clip in (clip for clip in store.playable if clip.file in times):
        near = [stretches[clip.file][index].id for index in np.flatnonzero(_overlap(clip, *times[clip.file]) >= 0.5)]
        for given, into in ((found.labels, matched.labels), (found.model_labels, matched.model_labels)):
            sets = {given[key] for key in ([clip.id] if clip.id in near else near) if key in given}
            if len(sets) == 1 or (sets and multi_label):
                into[clip.id] = tuple(sorted({name for names in sets for name in names}))
    for entry in by_id:  # Written from this very project, and perhaps published without sound or file names.
        for labels_by_clip in (matched.labels, matched.model_labels):
            labels_by_clip.pop(entry.clip_id, None)
        if names := tuple(filter(None, entry.labels)):
            (matched.model_labels if entry.by_model else matched.labels)[entry.clip_id] = names
    if not (count := len(matched.labels | matched.model_labels)):
        problem = next((f" The first is {clip.file}: {clip.problem}." for clip in found.clips if clip.problem), "")
        raise SourceError(
            f"None of the source's {len(found.clips):,} rows gives a label to a clip of this project.{problem}"
        )
    import_into(store, matched, labels)
    return count


def exclude(store: Store, field: str, value: str, *, excluded: bool) -> int:
    """Leave out, or take back, all clips with a field's value. Returns how many there are."""
    name = find_field(field, ["file", *store.settings.fields], "The field") or ""
    values = store.playable.column(name, field=name != "file")
    clips = [clip for clip, own in zip(store.rows, values, strict=True) if own == value]
    if not clips:
        raise ProjectError(f"No clip has {value!r} as its {name}. There are: {some(sorted(set(values)))}.")
    with store.writing() as ledger:
        if changed := [clip for clip in clips if (clip in ledger.excluded) != excluded]:
            auditing.interrupt(store, ClipsExcluded(clips=changed, excluded=excluded))
    return len(clips)


def relocate(store: Store, folder: Path) -> None:
    """Point a project at its recordings' new folder, after checking that they are the same ones."""
    own = [found for found in store.recordings.all() if not found.problem and store.is_under_root(found)]
    for recording in own[:: max(len(own) // 20, 1)]:
        if not (path := folder / recording.location).is_file() or fingerprint(path) != recording.fingerprint:
            raise ProjectError(
                f"{folder} does not hold this project's {recording.location}. Name the folder that it was made from."
            )
    store.change_settings(root=str(folder))


def import_into(store: Store, corpus: Corpus, trust: str) -> None:
    """Store a corpus's labels, and add the classes that they need."""
    with store.writing() as ledger:
        names = {name for given in (corpus.labels, corpus.model_labels) for own in given.values() for name in own}
        for name in sorted(names - ledger.names_ever.keys()):
            classes.add_class(store, name)
        store_labels(store, corpus, trust)


def _names_for(store: Store, found: dict[str, Recording], *, elsewhere: bool, prefix: str) -> dict[str, str]:
    """A recording that is there already keeps its name, and one that only shares a name gets its own."""
    known = {
        own.fingerprint: own.file
        for own in store.recordings.all()
        if own.fingerprint and (elsewhere or own.file not in found)
    }
    names = {}
    for file, recording in found.items():
        namesake = store.recordings.get(file)
        if namesake and namesake.fingerprint == recording.fingerprint:
            names[file] = file
        else:
            names[file] = known.get(recording.fingerprint) or (f"{prefix}/{file}" if namesake else file)
    return names


def _overlap(clip: ClipRecord, starts_s: Floats, durations_s: Floats) -> Floats:
    """With each of some stretches, as a share of the shorter of the two."""
    shared = np.minimum(clip.start_s + clip.duration_s, starts_s + durations_s) - np.maximum(clip.start_s, starts_s)
    return shared / np.minimum(clip.duration_s, durations_s)
