"""Files that arrived together, in an upload, a zip or a Hub repo: recordings, and perhaps tables about them."""

import posixpath
from contextlib import suppress
from pathlib import Path

from spectro.corpus.archives import unzip
from spectro.corpus.cells import READERS
from spectro.corpus.folders import Finder, entry_at, walk
from spectro.corpus.listing import Entry, Listing, SourceOptions
from spectro.corpus.tables import NoFileColumnError, read_table, table_entries


def read_bundle(root: Path, options: SourceOptions) -> Listing:
    """`root` is spectro's own copy. Every recording in it is listed, whether or not a table names it."""
    archives = walk(root, [".zip"])
    for name in archives:
        into = (root / name).parent if len(archives) == 1 else (root / name).with_suffix("")
        into.mkdir(exist_ok=True)
        unzip(root / name, into)
        (root / name).unlink()
    finder = Finder(root, confined=True)
    entries: list[Entry] = []
    notes = []
    for name in walk(root, READERS):
        with suppress(NoFileColumnError):
            entries += table_entries(read_table(root / name, options.columns), finder, beside=posixpath.dirname(name))
            continue
        notes.append(f"{name} was not used, because it has no column that names recordings.")
    named = {entry.location for entry in entries}
    entries += [entry_at(location) for location in walk(root) if location not in named]
    return Listing(root, entries, {"kind": "upload"}, notes=notes)
