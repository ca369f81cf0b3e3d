"""What a corpus is made of. Sources produce these records and the store keeps them."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import xxhash

_BLOCKS, _BLOCK_BYTES = 256, 2**14


@dataclass(frozen=True, slots=True)
class Recording:
    """A file. `file` is its name in tables (relative, POSIX, NFC) and `location` its path from the source's root."""

    file: str
    location: str
    fingerprint: str = ""
    duration_s: float = 0.0
    rate: int = 0
    channels: int = 0
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class ClipRecord:
    """A stretch of the recording `file` that gets a label. With a `problem` it is listed, but never played."""

    id: str
    file: str
    start_s: float
    duration_s: float
    fields: dict[str, str] = field(default_factory=dict)
    problem: str | None = None


def clip_id(file: str, start_s: float, duration_s: float) -> str:
    """An id that is the same on any machine, from the clip's place in its source to the microsecond."""
    return hashlib.sha256(f"{file}\n{start_s:.6f}\n{duration_s:.6f}".encode()).hexdigest()[:16]


def fingerprint(path: Path) -> str:
    """A hash of a file's size and content: all of it up to 4 MiB, and beyond that 256 evenly spread blocks.

    Small files are taken whole because edited stimuli can differ in a few milliseconds only.
    """
    size = path.stat().st_size
    digest = xxhash.xxh3_128(str(size).encode())
    with path.open("rb") as file:
        if size <= _BLOCKS * _BLOCK_BYTES:
            digest.update(file.read())
        else:
            for block in range(_BLOCKS):
                file.seek(block * (size - _BLOCK_BYTES) // (_BLOCKS - 1))
                digest.update(file.read(_BLOCK_BYTES))
    return digest.hexdigest()
