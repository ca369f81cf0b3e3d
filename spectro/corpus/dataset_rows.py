"""Datasets that hold their audio in a column, read through `datasets`. The audio is written out as files."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Any, TypeAlias

import datasets
import numpy as np
import soundfile

from spectro import limits
from spectro.corpus import columns
from spectro.corpus.cells import as_text
from spectro.corpus.folders import Finder
from spectro.corpus.listing import Entry, Listing, Progress, SourceOptions
from spectro.errors import SourceError

Split: TypeAlias = datasets.Dataset | datasets.IterableDataset


def choose_splits(names: list[str], chosen: str | None, source: str) -> list[str]:
    if chosen and chosen not in names:
        raise SourceError(f"{source} has no split {chosen!r}. It has: {', '.join(names) or 'none'}.")
    return [chosen] if chosen else names


def audio_columns(features: Mapping[str, Any]) -> list[str]:
    def holds_audio(feature: object) -> bool:
        plain = isinstance(feature, dict) and ("bytes" in feature or {"array", "sampling_rate"} <= feature.keys())
        return plain or isinstance(feature, datasets.Audio)

    return [name for name, feature in features.items() if holds_audio(feature)]


def read_splits(
    splits: Mapping[str, Split], options: SourceOptions, into: Path, progress: Progress, *, origin: dict[str, str]
) -> Listing:
    """Only a dataset that the user made (`origin["kind"]` is `dataset`) may name files on this machine."""
    source = origin.get("repo", "The dataset")
    listing = Listing(into, [], origin)
    taken: set[str] = set()
    finder, size = Finder(options.audio_folder, confined=True) if options.audio_folder else None, 0
    for part, name in enumerate(choose_splits(list(splits), options.split, source)):
        features = splits[name].features or {}
        labels_only = columns.written_by_spectro(features) and not audio_columns(features)
        roles = {"label": "label"} if labels_only else _roles(features, options, source)
        listing.root = finder.root if labels_only and finder else into
        listed = getattr(features.get(roles.get("label", "")), "feature", None)
        if isinstance(label := listed or features.get(roles.get("label", "")), datasets.ClassLabel):
            listing.classes = [as_text(name) for name in label.names]
        room = None if options.limit is None else options.limit - len(listing.entries)
        for number, row in enumerate(islice(_rows(splits[name]), room)):
            texts = {
                column: _text(value, features[column]) for column, value in row.items() if _is_plain(features[column])
            }
            if labels_only:
                entry = _without_audio(row, finder)
            else:
                entry = _save_audio(row[roles["file"]], into, f"{part}/{number:07d}", local=origin["kind"] == "dataset")
                size += (into / entry.location).stat().st_size if entry.location else 0
                if columns.written_by_spectro(texts):
                    entry.file = texts.get("file") or entry.file
                if entry.file in taken:
                    entry.file = f"{name}/{number}/{entry.file}"
                taken.add(entry.file)
            if size > limits.current.audio_bytes or len(listing.entries) >= limits.current.clips:
                most = f"{limits.size(limits.current.audio_bytes)} in {limits.current.clips:,} rows"
                raise SourceError(f"{source} is too large: at most {most} can be taken. Set a lower row limit.")
            listing.entries.append(columns.describe(entry, texts, roles))
            if listed:
                entry.labels = tuple(_text(value, listed) for value in row[roles["label"]] or ())
            if len(splits) > 1:
                entry.fields["split"] = name
            progress(len(listing.entries), options.limit)
    return listing


def _without_audio(row: Mapping[str, Any], finder: Finder | None) -> Entry:
    """A row that spectro published as a label alone."""
    if finder and row.get("file"):
        return replace(finder.find(row["file"]), start_s=row.get("start_s", 0.0), duration_s=row.get("duration_s"))
    problem = "the dataset has labels only. Import it into the project that it came from"
    return Entry(row["clip_id"], None, problem=problem + ", or name the audio folder" * ("file" in row))


def _roles(features: Mapping[str, Any], options: SourceOptions, source: str) -> dict[str, str]:
    named = dict(zip(["file"], audio_columns(features), strict=False)) | options.columns
    roles = columns.find_roles(list(features), named)
    columns.require_named(roles, named, list(features), source)
    if "file" not in roles:
        raise SourceError(f"{source} has no audio column. It has: {', '.join(features)}.")
    return {role: roles[role] for role in ("file", "label") if role in roles}


def _rows(split: Split) -> Iterator[dict[str, Any]]:
    # As Arrow, the audio stays encoded: decoding it in `datasets` would need torchcodec.
    for batch in split.with_format("arrow").iter(batch_size=16):
        yield from batch.to_pylist()


def _is_plain(feature: object) -> bool:
    return isinstance(feature, datasets.ClassLabel) or (
        isinstance(feature, datasets.Value) and "binary" not in feature.dtype
    )


def _text(value: Any, feature: object) -> str:
    if isinstance(feature, datasets.ClassLabel):
        value = None if value is None or value < 0 else feature.int2str(value)
    return as_text(value)


def _save_audio(cell: Any, into: Path, stem: str, *, local: bool) -> Entry:
    audio: dict[str, Any] = {"path": cell} if isinstance(cell, str) else cell if isinstance(cell, dict) else {}
    written = PureWindowsPath(audio.get("path") or f"{stem}.wav")  # Takes both kinds of slash.
    suffix = written.suffix if re.fullmatch(r"\.\w{1,5}", written.suffix) and not audio.get("array") else ".wav"
    entry, target = Entry(written.name, stem + suffix), into / (stem + suffix)
    target.parent.mkdir(exist_ok=True)
    if audio.get("bytes") is not None:
        target.write_bytes(audio["bytes"])
    elif audio.get("array"):
        soundfile.write(target, np.array(audio["array"], np.float32).T, audio["sampling_rate"], subtype="FLOAT")
    elif local and Path(audio.get("path") or "").is_file():
        entry.location = str(Path(audio["path"]).resolve())
    else:
        entry.location, entry.problem = None, "the dataset holds no audio for this row"
    return entry
