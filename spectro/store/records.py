"""A project's clips and recordings as sequences and mappings. They stay in SQLite, so opening takes no time."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, overload

import numpy as np

from spectro.arrays import Ints
from spectro.clips import ClipRecord, Recording
from spectro.store.database import Database

_PAGE = 20_000
_REMEMBERED = 20_000


class Clips(Sequence[ClipRecord]):
    """The clips at some positions of the table, in order."""

    def __init__(self, database: Database, positions: Ints) -> None:
        self._database, self._positions = database, positions
        self._at = lru_cache(_REMEMBERED)(lambda position: database.clips([position])[0])

    def __len__(self) -> int:
        return len(self._positions)

    @overload
    def __getitem__(self, index: int | np.integer) -> ClipRecord: ...
    @overload
    def __getitem__(self, index: slice) -> "Clips": ...
    def __getitem__(self, index: int | np.integer | slice) -> "ClipRecord | Clips":
        found = self._positions[index]
        return Clips(self._database, found) if isinstance(found, np.ndarray) else self._at(int(found))

    def __iter__(self) -> Iterator[ClipRecord]:
        for page in self._pages():
            yield from self._database.clips(page)

    def at(self, rows: Ints) -> "Clips":
        """`rows` must be in rising order."""
        return Clips(self._database, self._positions[rows])

    def column(self, name: str, *, field: bool = False) -> list[Any]:
        """For every clip, one value of its own, of its recording, or with `field` of the user's."""
        return list(chain.from_iterable(self._database.column(name, page, field=field) for page in self._pages()))

    def _pages(self) -> Iterator[list[int]]:
        """A reader holds up whoever saves a label, so the table is read a little at a time."""
        return (self._positions[start : start + _PAGE].tolist() for start in range(0, len(self), _PAGE))


class Rows(Mapping[str, int]):
    """Clip id to its row in `clips`."""

    def __init__(self, database: Database, positions: Ints) -> None:
        self._database, self._positions = database, positions
        self._known: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._positions)

    def __iter__(self) -> Iterator[str]:
        return iter(Clips(self._database, self._positions).column("id"))

    def __getitem__(self, clip_id: str) -> int:
        if (row := self._known.get(clip_id)) is None:
            position = self._database.position_of(clip_id) if isinstance(clip_id, str) else 0
            row = int(self._positions.searchsorted(position))
            if row == len(self) or self._positions[row] != position:
                raise KeyError(clip_id)
            self._known[clip_id] = row
        return row

    def of(self, clip_ids: Collection[str]) -> Ints:
        """Many at once, with -1 for an id that has no row."""
        if len(clip_ids) < len(self) // 8 + 1:
            return np.array([self.get(clip_id, -1) for clip_id in clip_ids], int)
        (ids, order), wanted = self._sorted, np.array(list(clip_ids), "S16")
        places = ids.searchsorted(wanted).clip(max=len(ids) - 1)
        return np.where(ids[places] == wanted, order[places], -1)

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, Ints]:
        ids = np.array(list(self), "S16")
        return ids[order := ids.argsort()], order


class Recordings(Mapping[str, Recording]):
    """By name, in the order in which they were added."""

    def __init__(self, database: Database) -> None:
        self._database, self._count = database, database.count("recordings")
        self._named = lru_cache(_REMEMBERED)(database.recording)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, file: str) -> Recording:
        if (found := self._named(file)) is None:
            raise KeyError(file)
        return found

    def __iter__(self) -> Iterator[str]:
        return (recording.file for recording in self.all())

    def all(self, start: int = 0) -> Iterator[Recording]:
        for first in range(start, self._count, _PAGE):
            yield from self._database.recordings(first + 1, min(first + _PAGE, self._count))
