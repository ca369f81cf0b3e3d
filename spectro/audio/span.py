"""Where a sound lies. This has a module of its own so that naming one does not load the decoders."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Span:
    """A stretch of a recording. Without a duration it runs to the end."""

    path: Path
    start_s: float = 0.0
    duration_s: float | None = None
