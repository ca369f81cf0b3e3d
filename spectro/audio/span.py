"""Where a sound lies and how it is heard. Naming these does not load the decoders."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Span:
    """A stretch of a recording. Without a duration it runs to the end."""

    path: Path
    start_s: float = 0.0
    duration_s: float | None = None


@dataclass(frozen=True)
class Hearing:
    """How a clip becomes the samples that a network is given. `speed` fits the corpus's band to `rate`."""

    rate: int = 16_000
    speed: float = 1.0
    channel: int | None = None
