"""Arrays that can be made again. A file that is missing or damaged is simply not there."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from spectro.files import staged

Arrays = dict[str, np.ndarray[Any, Any]]


class Cache:
    def __init__(self, project: Path, key: str) -> None:
        self._folder = project / "cache" / key

    def read(self, name: str) -> Arrays | None:
        try:
            return safetensors.numpy.load_file(self._folder / f"{name}.safetensors")
        except (OSError, safetensors.SafetensorError):
            return None

    def write(self, name: str, arrays: Arrays) -> None:
        with staged(self._folder / f"{name}.safetensors") as draft:
            draft.write_bytes(
                safetensors.numpy.save({key: np.ascontiguousarray(value) for key, value in arrays.items()})
            )

    def drop(self, folder: str) -> None:
        shutil.rmtree(self._folder / folder, ignore_errors=True)
