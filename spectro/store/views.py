"""The clips' views in one file that only grows. Rows are read as they are asked for, and checked as they are read."""

import os
import weakref
from pathlib import Path

import numpy as np

from spectro.arrays import Floats, Ints
from spectro.errors import CacheError

_FULL_SCALE = 32_767  # Views have a length of 1, so fixed point is finer than fp16, and much quicker to convert.


def append_views(path: Path, views: Floats, *, at: int) -> Ints:
    """Write them from slot `at` on, over what a stopped run left there. Returns their checksums."""
    values = np.rint(views.reshape(len(views), -1) * _FULL_SCALE).astype(np.int16)
    path.touch()
    with path.open("r+b") as file:
        file.seek(at * values[0].nbytes)
        file.write(values.tobytes())
    return _checksums(values)


class StoredViews:
    """(clips, views, size). A clip whose slot is -1 has zeros."""

    def __init__(self, path: Path, slots: Ints, sums: Ints, shape: tuple[int, ...]) -> None:
        self._slots, self._sums, self.shape = slots, sums, (len(slots), *shape)
        self._stored = int(slots.max(initial=-1)) + 1, int(np.prod(shape))
        self._file = path.open("rb")  # Kept, so that deleting the cache does not disturb whoever has it open.
        weakref.finalize(self, self._file.close)
        self._require_whole()

    def __len__(self) -> int:
        return len(self._slots)

    def __getitem__(self, rows: Ints) -> Floats:
        slots = self._slots[rows]
        if not (present := slots >= 0).any():
            return np.zeros((len(rows), *self.shape[1:]), np.float32)
        self._require_whole()
        # Mapped for this call alone, or else all that was ever read would count as the app's memory.
        values = np.memmap(self._file, np.int16, "r", shape=self._stored).take(slots.clip(min=0), axis=0)
        if (_checksums(values) != self._sums[rows])[present].any():
            raise CacheError
        values[~present] = 0
        return np.multiply(values, np.float32(1 / _FULL_SCALE), subok=False).reshape(len(rows), *self.shape[1:])

    def _require_whole(self) -> None:
        if os.fstat(self._file.fileno()).st_size < 2 * self._stored[0] * self._stored[1]:
            raise CacheError


def _checksums(values: Ints) -> Ints:
    """The 1 keeps a block of zeros from passing."""
    return np.asarray(values.view(np.uint32).sum(1, dtype=np.uint32) + np.uint32(1))
