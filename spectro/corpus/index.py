"""A listing to a corpus: recordings are measured, entries become clips, and names become fields."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import parse

from spectro.audio.decode import probe
from spectro.audio.windows import window_starts
from spectro.clips import ClipRecord, Recording, clip_id, fingerprint
from spectro.corpus.columns import OWN_COLUMNS, find_column
from spectro.corpus.listing import Entry, Listing, Progress
from spectro.errors import AudioError, SourceError
from spectro.limits import MAX_CLIP_S, MAX_CLIPS

_SHORTEST_S = 0.01


@dataclass(frozen=True)
class Arrangement:
    pattern: str | None = None
    label_from: str | None = None
    window_s: float | None = None
    hop_s: float | None = None


@dataclass
class Corpus:
    recordings: list[Recording]
    clips: list[ClipRecord] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    model_labels: dict[str, str] = field(default_factory=dict)
    statuses: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def measure(listing: Listing, progress: Progress) -> dict[str, Recording]:
    """Open each recording once. One that fails is kept, with the cause."""
    entries = {entry.file: entry for entry in sorted(listing.entries, key=lambda entry: bool(entry.location))}
    recordings = {}
    for done, entry in enumerate(entries.values(), 1):
        recordings[entry.file] = _measure(listing.root, entry)
        progress(done, len(entries))
    return recordings


def _measure(root: Path, entry: Entry) -> Recording:
    if entry.location is None:
        return Recording(entry.file, "", problem=entry.problem)
    try:
        info = probe(root / entry.location)
    except AudioError as error:
        return Recording(entry.file, entry.location, problem=error.cause)
    return Recording(
        entry.file, entry.location, fingerprint(root / entry.location), info.duration_s, info.rate, info.channels
    )


def arrange(listing: Listing, recordings: dict[str, Recording], how: Arrangement) -> Corpus:
    corpus = Corpus(list(recordings.values()), notes=list(listing.notes))
    rows = _fields(listing, how, corpus.notes)
    names = list(dict.fromkeys(name for row in rows for name in row))
    label_field = find_field(how.label_from, names, "label_from") if how.label_from not in (None, "label") else None
    if how.label_from == "label" and "label" in names:
        label_field = "label"
    renamed = {name: f"source_{name}" if name in OWN_COLUMNS else name for name in names if name != label_field}
    corpus.fields = list(renamed.values())
    clips: dict[str, ClipRecord] = {}
    disputed, found = {}, set()
    for entry, row in zip(listing.entries, rows, strict=True):
        label = row.get(label_field, "") if label_field else entry.label
        if how.label_from == "folder":
            label = PurePosixPath(label).name
        fields = {new: row.get(name, "") for name, new in renamed.items()}
        for start_s, duration_s, problem in _cuts(entry, recordings[entry.file], how):
            key = clip_id(entry.file, start_s, duration_s)
            clips.setdefault(key, ClipRecord(key, entry.file, start_s, duration_s, fields, problem))
            labels = corpus.model_labels if entry.by_model and not label_field else corpus.labels
            found.add(label)
            if label and labels.setdefault(key, label) != label:
                disputed[key] = entry.file
            if entry.status and not problem:
                corpus.statuses[key] = entry.status
        if len(clips) > MAX_CLIPS:
            raise SourceError(
                f"The source gives more than {MAX_CLIPS:,} clips. Open a part of it, or use a longer hop."
            )
    corpus.clips = list(clips.values())
    corpus.classes = (not label_field and listing.classes) or sorted(found - {""}, key=_natural)
    corpus.labels = {key: label for key, label in corpus.labels.items() if key not in disputed}
    if disputed:
        corpus.notes.append(
            f"Listed with two different labels, and so left unlabelled: {_some(list(disputed.values()))}."
        )
    copies = Counter(recording.fingerprint for recording in corpus.recordings if not recording.problem)
    if twins := [recording.file for recording in corpus.recordings if copies[recording.fingerprint] > 1]:
        corpus.notes.append(f"The same recording is there under several names: {_some(twins)}.")
    return corpus


def find_field(name: str | None, fields: list[str], option: str) -> str | None:
    if name and not find_column(name, fields):
        raise SourceError(
            f"{option} is {name!r}, but there is no such field. There are: {', '.join(fields) or 'none'}."
        )
    return find_column(name, fields) if name else None


def _fields(listing: Listing, how: Arrangement, notes: list[str]) -> list[dict[str, str]]:
    rows = [dict(entry.fields) for entry in listing.entries]
    folders = [entry.file.rpartition("/")[0] for entry in listing.entries]
    if how.label_from == "folder" or (listing.origin["kind"] != "table" and len(set(folders)) > 1):
        for row, folder in zip(rows, folders, strict=True):
            row.setdefault("folder", folder)
    if how.pattern:
        matches = [_match(how.pattern, entry.file) for entry in listing.entries]
        misfits = [entry.file for entry, match in zip(listing.entries, matches, strict=True) if match is None]
        if len(misfits) == len(rows):
            raise SourceError(f"The pattern {how.pattern} fits no file name. The first is {misfits[0]}.")
        if misfits:
            notes.append(f"The pattern does not fit, so its fields are empty for: {_some(misfits)}.")
        rows = [row | (match or {}) for row, match in zip(rows, matches, strict=True)]
    return rows


def _match(pattern: str, file: str) -> dict[str, str] | None:
    """A pattern with slashes takes as many folders. The suffix may be left out."""
    tail = "/".join(file.split("/")[-pattern.count("/") - 1 :])
    try:
        match = parse.parse(pattern, tail.rpartition(".")[0]) or parse.parse(pattern, tail)
    except (ValueError, KeyError, NotImplementedError, re.error) as error:
        raise SourceError(f"The pattern {pattern} cannot be read. Write it like {{speaker}}_{{take}}.") from error
    return match and {name: tail[slice(*match.spans[name])] for name in match.named}


def _cuts(entry: Entry, recording: Recording, how: Arrangement) -> Iterator[tuple[float, float, str | None]]:
    rest_s = recording.duration_s - entry.start_s
    length_s = rest_s if entry.duration_s is None else min(entry.duration_s, rest_s)
    problem = entry.problem or recording.problem
    if not problem and rest_s <= 0:
        problem = f"it starts at {entry.start_s:g} s, past the end of its recording ({recording.duration_s:g} s)"
    elif not problem and length_s < (_SHORTEST_S if entry.duration_s is None else 1 / recording.rate):
        problem = f"it lasts only {length_s * 1000:.1f} ms" if length_s > 0 else "it does not end after it starts"
    elif not problem and min(length_s, how.window_s or length_s) > MAX_CLIP_S:
        problem = f"it lasts {length_s / 60:.0f} minutes and a clip may last {MAX_CLIP_S / 60:.0f}; set a window length"
    if problem:
        yield (
            entry.start_s,
            max(entry.duration_s or length_s, 0.0),
            f"{problem} ({entry.place})" if entry.place else problem,
        )
        return
    size_s = min(how.window_s or length_s, length_s)
    if length_s / (how.hop_s or size_s) > MAX_CLIPS:
        raise SourceError(f"{entry.file} would give more than {MAX_CLIPS:,} clips. Use a longer window or hop.")
    for offset_s in window_starts(length_s, size_s, how.hop_s or size_s):
        yield round(entry.start_s + offset_s, 6), round(size_s, 6), None


def _natural(name: str) -> tuple[str, str]:
    """Sorts `2` before `10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name


def _some(names: list[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4:,} more" if len(names) > 4 else "")
