"""Recordings together with the files that describe them: in a folder, an upload, a zip or a Hub repo."""

import posixpath
from pathlib import Path

from spectro.corpus.annotations import ANNOTATION_SUFFIXES, read_annotations
from spectro.corpus.archives import unzip
from spectro.corpus.folders import Finder, entry_at, walk
from spectro.corpus.listing import Entry, Listing, SourceOptions
from spectro.corpus.tables import NoFileColumnError


def read_bundle(root: Path, options: SourceOptions) -> Listing:
    """`root` is spectro's own copy, and what it holds cannot name files outside it."""
    archives, taken = walk(root, [".zip"]), 0
    for name in archives:
        into = (root / name).parent if len(archives) == 1 else (root / name).with_suffix("")
        into.mkdir(exist_ok=True)
        taken += unzip(root / name, into, taken=taken)
        (root / name).unlink()
    if options.audio_folder and not walk(root):
        return read_described(root, options, Finder(options.audio_folder, confined=True), kind="table")
    return read_described(root, options, Finder(root, confined=True), kind="upload")


def read_described(folder: Path, options: SourceOptions, finder: Finder, *, kind: str) -> Listing:
    """Every table and annotation file in `folder`. Recordings in it that none of them names are listed too."""
    entries: list[Entry] = []
    notes: list[str] = []
    for name in walk(folder, ANNOTATION_SUFFIXES):
        try:
            entries += read_annotations(folder / name, options, finder, notes, beside=posixpath.dirname(name))
        except NoFileColumnError:
            notes.append(f"{name} was not used, because it names neither recordings nor times.")
    named = {entry.location for entry in entries}
    entries += [entry_at(location) for location in walk(folder) if location not in named and finder.root == folder]
    return Listing(finder.root, entries, {"kind": kind}, notes=notes)
