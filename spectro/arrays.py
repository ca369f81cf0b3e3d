"""Names for the array types in signatures, and for dictionaries of arrays."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Mask = NDArray[np.bool_]

_Array = TypeVar("_Array")


def under(prefix: str, arrays: Mapping[str, _Array]) -> dict[str, _Array]:
    """The arrays whose names begin with `prefix`, without it."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
