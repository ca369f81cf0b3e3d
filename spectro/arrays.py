"""Names for the array types in signatures, and for dictionaries of arrays."""

from collections.abc import Mapping
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Mask = NDArray[np.bool_]


class Views(Protocol):
    """(clips, views, size): an array, or something that reads the rows that it is asked for."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __len__(self) -> int: ...
    def __getitem__(self, rows: Ints, /) -> Floats: ...


_Array = TypeVar("_Array")


def under(prefix: str, arrays: Mapping[str, _Array]) -> dict[str, _Array]:
    """The arrays whose names begin with `prefix`, without it."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
