"""What spectro refuses. docs/sources.md and docs/hosting.md list the same figures."""

import math
from dataclasses import dataclass

MAX_CLASS_NAME = 200


@dataclass(frozen=True)
class Limits:
    classes: int = 500
    clips: int = 2_000_000
    clip_s: float = 600.0
    sound_s: float = math.inf
    """Of all of a project's recordings together, and again of all its clips."""
    predicted_s: float = math.inf
    """Of a recording that the app predicts."""
    table_bytes: int = 10**9
    upload_bytes: int = 20 * 10**9
    audio_bytes: int = 200 * 10**9
    """What is unpacked or downloaded for one source."""
    job_s: float = math.inf


VISITORS = Limits(
    classes=50,
    clips=5000,
    clip_s=30.0,
    sound_s=3 * 3600.0,
    predicted_s=600.0,
    table_bytes=20 * 10**6,
    upload_bytes=300 * 10**6,
    audio_bytes=600 * 10**6,
    job_s=300.0,
)

current = Limits()
"""In force for the whole process. A server that is open to anyone sets it to `VISITORS` when it starts."""


def size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"
