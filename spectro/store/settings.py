"""What was chosen when a project was made. The field names are part of the project format."""

from dataclasses import dataclass, field
from typing import Any

AUDIO_FOLDER = "audio"
"""In a project, for the audio that has no lasting place of its own."""


@dataclass(frozen=True)
class Settings:
    id: str
    root: str
    """The folder that recordings are found from: absolute, or relative to the project for audio kept inside it."""
    origin: dict[str, str] = field(default_factory=dict)
    """Where the audio came from: `kind`, and for a Hub dataset `repo`, `revision` and `license`."""
    reading: dict[str, Any] = field(default_factory=dict)
    arrangement: dict[str, Any] = field(default_factory=dict)
    """How the source was read and cut, so that later recordings are treated alike."""
    fields: list[str] = field(default_factory=list)
    group: str | None = None
    expected: str | None = None
    split: str | None = None
    """The field in which `test` marks the user's own test set."""
    seed: int = 0
    encoder: str = "default"
    strategy: str = "diverse"
    learner: str = "fast"
    speed: float = 1.0
    channel: int | None = None
    retrain_every: int = 50
    card: dict[str, str] = field(default_factory=dict)
    """The user's own words for the model card."""
    published: dict[str, str] = field(default_factory=dict)
    """The repos that the `model` and the `dataset` were last pushed to."""
    repos: list[str] = field(default_factory=list)
    """Every repo that was pushed to, as `kind/user/name`."""
