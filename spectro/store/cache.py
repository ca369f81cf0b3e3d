"""Arrays that can be made again. A file that is missing or damaged is simply not there."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import xxhash

from spectro.files import staged

Arrays = dict[str, np.ndarray[Any, Any]]
_DIGEST_BYTES = 8


class Cache:
    def __init__(self, project: Path, key: str) -> None:
        self.folder = project / "cache" / key

    def read(self, name: str) -> Arrays | None:
        try:
            with (self.folder / f"{name}.arrays").open("rb") as file:
                digest, content = file.read(_DIGEST_BYTES), file.read()
        except OSError:
            return None
        return safetensors.numpy.load(content) if digest == xxhash.xxh3_64_digest(content) else None

    def write(self, name: str, arrays: Arrays) -> None:
        content = safetensors.numpy.save({key: np.ascontiguousarray(value) for key, value in arrays.items()})
        with staged(self.folder / f"{name}.arrays", durable=False) as draft, draft.open("wb") as file:
            file.writelines([xxhash.xxh3_64_digest(content), content])

    def drop(self, folder: str = "") -> None:
        shutil.rmtree(self.folder / folder, ignore_errors=True)
