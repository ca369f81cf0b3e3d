"""A listing to a corpus: recordings are measured, entries become clips, and names become fields."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from statistics import median

from spectro import limits
from spectro.audio.decode import probe
from spectro.clips import ClipRecord, Recording, clip_id, fingerprint
from spectro.corpus.columns import OWN_COLUMNS, find_column
from spectro.corpus.cutting import Arrangement, cuts, with_background
from spectro.corpus.listing import Entry, Listing, Progress
from spectro.corpus.patterns import fields_in
from spectro.errors import AudioError, SourceError

Names = tuple[str, ...]
_LONG_CLIP_S = 60


@dataclass
class Corpus:
    """`labels`, `model_labels` and `statuses` are by clip id."""

    recordings: list[Recording]
    clips: list[ClipRecord] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    labels: dict[str, Names] = field(default_factory=dict)
    model_labels: dict[str, Names] = field(default_factory=dict)
    statuses: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def only(self, clips: set[str]) -> "Corpus":
        """With the labels of these clips alone."""
        return replace(
            self,
            labels={key: self.labels[key] for key in clips & self.labels.keys()},
            model_labels={key: self.model_labels[key] for key in clips & self.model_labels.keys()},
            statuses={key: self.statuses[key] for key in clips & self.statuses.keys()},
        )


def measure(listing: Listing, progress: Progress) -> dict[str, Recording]:
    """Open each recording once. One that fails is kept, with the cause."""
    entries = {entry.file: entry for entry in sorted(listing.entries, key=lambda entry: bool(entry.location))}
    if len(entries) > limits.current.clips:
        raise SourceError(
            f"The source has {len(entries):,} recordings, and a project at most {limits.current.clips:,}."
        )
    recordings, sound_s = {}, 0.0
    for done, entry in enumerate(entries.values(), 1):
        recordings[entry.file] = _measure(listing.root, entry)
        require_length(sound_s := sound_s + recordings[entry.file].duration_s)
        progress(done, len(entries))
    return recordings


def arrange(listing: Listing, recordings: dict[str, Recording], how: Arrangement) -> Corpus:
    listing = replace(listing, entries=with_background(listing.entries, recordings, how))
    corpus = Corpus(list(recordings.values()), notes=list(listing.notes))
    rows = _fields(listing, how, corpus.notes)
    names = list(dict.fromkeys(name for row in rows for name in row))
    own_column = how.label_from is None or (how.label_from == "label" and "label" not in names)
    label_field = None if own_column else find_field(how.label_from, names, "label_from")
    renamed = {name: f"source_{name}" if name in OWN_COLUMNS else name for name in names if name != label_field}
    corpus.fields = list(renamed.values())
    clips: dict[str, ClipRecord] = {}
    disputed, found = {}, set[str]()
    for entry, row in zip(listing.entries, rows, strict=True):
        given = _label_names(entry, row.get(label_field, "") if label_field else None, how)
        found.update(given)
        by_model = entry.by_model and not label_field
        labels = corpus.model_labels if by_model else corpus.labels
        fields = {new: row.get(name, "") for name, new in renamed.items()}
        for start_s, duration_s, problem in cuts(entry, recordings[entry.file], listing.root, how):
            key = clip_id(entry.file, start_s, duration_s)
            clips.setdefault(key, ClipRecord(key, entry.file, start_s, duration_s, fields, problem))
            if given and set(earlier := labels.setdefault(key, given)) != set(given):
                if how.multi_label or entry.combines:
                    labels[key] = tuple(dict.fromkeys(earlier + given))
                elif not by_model:  # Of a model's guesses, the first is its best.
                    disputed[key] = entry.file
            if entry.status and not problem:
                corpus.statuses[key] = entry.status
        if len(clips) > limits.current.clips:
            raise SourceError(
                f"The source gives more than {limits.current.clips:,} clips. Open a part of it, or use a longer hop."
            )
    corpus.clips = list(clips.values())
    lengths_s = [clip.duration_s for clip in corpus.clips if not clip.problem]
    require_length(sum(lengths_s))
    ordered = [] if label_field else listing.classes
    corpus.classes = ordered + sorted(found - set(ordered), key=_natural)
    corpus.labels = {key: label for key, label in corpus.labels.items() if key not in disputed}
    if disputed:
        corpus.notes.append(
            f"Listed with two different labels, and so left unlabelled: {some(list(disputed.values()))}. "
            "If a clip can have several labels, say so."
        )
    if not (corpus.labels or how.whole or how.window_s) and lengths_s and median(lengths_s) > _LONG_CLIP_S:
        corpus.notes.append(
            "Most clips last over a minute, and each gets one label. To label the sounds inside them, cut the "
            "recordings into windows, or at detected sounds."
        )
    copies = Counter(recording.fingerprint for recording in corpus.recordings if not recording.problem)
    if twins := [recording.file for recording in corpus.recordings if copies[recording.fingerprint] > 1]:
        corpus.notes.append(f"The same recording is there under several names: {some(twins)}.")
    return corpus


def require_length(sound_s: float) -> None:
    if sound_s > limits.current.sound_s:
        raise SourceError(
            f"A project may hold {limits.current.sound_s / 3600:g} hours of sound here. Open a part of it."
        )


def find_field(name: str | None, fields: list[str], option: str) -> str | None:
    if name and not find_column(name, fields):
        raise SourceError(
            f"{option} is {name!r}, but there is no such field. There are: {', '.join(fields) or 'none'}."
        )
    return find_column(name, fields) if name else None


def _measure(root: Path, entry: Entry) -> Recording:
    if entry.location is None:
        return Recording(entry.file, "", problem=entry.problem)
    try:
        own = fingerprint(path := root / entry.location)  # First, since it brings a short file in with one read.
        info = probe(path)
    except OSError as error:
        return Recording(entry.file, entry.location, problem=f"it cannot be opened ({error.strerror})")
    except AudioError as error:
        return Recording(entry.file, entry.location, problem=error.cause)
    return Recording(entry.file, entry.location, own, info.duration_s, info.rate, info.channels)


def _label_names(entry: Entry, from_field: str | None, how: Arrangement) -> Names:
    if from_field is None and len(entry.labels) != 1:
        return entry.labels
    text = entry.labels[0] if from_field is None else from_field
    if how.label_from == "folder":
        text = PurePosixPath(text).name
    return tuple(filter(None, map(str.strip, re.split("[;,|]", text) if how.multi_label else [text])))


def _fields(listing: Listing, how: Arrangement, notes: list[str]) -> list[dict[str, str]]:
    rows = [dict(entry.fields) for entry in listing.entries]
    folders = [entry.file.rpartition("/")[0] for entry in listing.entries]
    if how.label_from == "folder" or (listing.origin["kind"] != "table" and len(set(folders)) > 1):
        for row, folder in zip(rows, folders, strict=True):
            row.setdefault("folder", folder)
    if how.pattern:
        matches = fields_in([entry.file for entry in listing.entries], how.pattern)
        misfits = [entry.file for entry, match in zip(listing.entries, matches, strict=True) if match is None]
        if rows and len(misfits) == len(rows):
            raise SourceError(f"The pattern {how.pattern} fits no file name. The first is {misfits[0]}.")
        if misfits:
            notes.append(f"The pattern does not fit, so its fields are empty for: {some(misfits)}.")
        rows = [row | (match or {}) for row, match in zip(rows, matches, strict=True)]
    return rows


def _natural(name: str) -> tuple[str, str]:
    """Sorts `2` before `10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name


def some(names: list[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4:,} more" if len(names) > 4 else "")
