"""Recordings in a folder, and finding the one that a table means."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath

from spectro.audio.decode import AUDIO_SUFFIXES
from spectro.corpus.listing import Entry
from spectro.errors import SourceError

_LITTER = {"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir"}


def is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name in _LITTER


def walk(root: Path, suffixes: Collection[str] = AUDIO_SUFFIXES) -> list[str]:
    """Sorted POSIX paths from `root`. Linked folders are followed, each once."""

    def refuse(error: OSError) -> None:
        raise SourceError(f"{error.filename} cannot be read ({error.strerror}).")

    found, seen = [], set()
    for folder, subfolders, names in os.walk(root, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not is_litter(name))
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)
        found += [
            prefix + name for name in names if os.path.splitext(name)[1].lower() in suffixes and not is_litter(name)
        ]
    return sorted(found)


def entry_at(location: str) -> Entry:
    name = unicodedata.normalize("NFC", location.encode(errors="replace").decode())
    if not location.isprintable() and "?" in name:
        return Entry(ascii(location)[1:-1], None, problem="its name is not valid Unicode; rename it")
    return Entry(name, location)


class Finder:
    """Matches a path as someone wrote it, perhaps on another computer, to a recording under `root`.

    A table that came in a zip or from the Hub is `confined`: it cannot name files elsewhere on this machine.
    If `root` is a recording, every name means that one.
    """

    def __init__(self, root: Path, *, confined: bool) -> None:
        self._single = root.name if root.is_file() else None
        self.root, self._confined = root.parent if self._single else root, confined

    def find(self, written: str, *, beside: str = "", exact: bool = True) -> Entry:
        """Without `exact`, `written` is only matched against recordings' names, never taken as a path."""
        if self._single:
            return entry_at(self._single)
        path = PurePosixPath(beside, written.replace("\\", "/"))
        outside = path.is_absolute() or ".." in path.parts or ":" in str(path)
        if exact and not (self._confined and outside) and os.path.isfile(self.root / path):
            if not path.is_absolute() and not Path(path).is_absolute():
                return entry_at(str(path))
            inside = Path(path).is_relative_to(self.root)
            return entry_at(Path(path).relative_to(self.root).as_posix() if inside else str(path))
        parts = _folded(str(path))
        candidates = self._by_name.get(parts[-1], []) if parts else []
        depths = [_shared_folders(parts, _folded(found)) for found in candidates]
        best = [found for found, depth in zip(candidates, depths, strict=True) if depth == max(depths)]
        if len(best) == 1 and not self._contradicts(parts, best[0], outside):
            return entry_at(best[0])
        problem = f"several files fit it ({best[0]}, {best[1]})" if len(best) > 1 else "the file was not found"
        return Entry(path.name if outside else str(path), None, problem=problem)

    def _contradicts(self, parts: list[str], found: str, outside: bool) -> bool:
        """`02/take1.wav` is missing if there is a folder `02`; it is not `01/take1.wav`."""
        if len(parts) < 2 or _folded(found)[-2:-1] == parts[-2:-1]:
            return False
        return parts[-2] in self._folder_names or (not outside and "/" in found)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for location in walk(self.root):
            name = _folded(location)[-1]
            index[name].append(location)
            index[os.path.splitext(name)[0]].append(location)
        return index

    @cached_property
    def _folder_names(self) -> set[str]:
        return {part for found in self._by_name.values() for location in found for part in _folded(location)[:-1]}


def _shared_folders(first: list[str], second: list[str]) -> int:
    """How many folders two paths have in common, counting up from the file."""
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first[-2::-1], second[-2::-1], strict=False))))


def _folded(path: str) -> list[str]:
    return [part for part in unicodedata.normalize("NFC", path).casefold().split("/") if part]
