"""Where clips begin and end: at annotations, in windows, at detected sounds, or in the gaps between annotations."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from spectro import limits
from spectro.audio.span import Span
from spectro.audio.windows import window_starts
from spectro.clips import Recording
from spectro.corpus.listing import Entry
from spectro.errors import SourceError

Cut = tuple[float, float, str | None]
"""A start, a duration, and why it cannot be a clip if it cannot."""

_SHORTEST_S = 0.01
_LEAST_BACKGROUND = 3


@dataclass(frozen=True)
class Arrangement:
    """How entries become clips. It is kept with a project, so its names are part of the format."""

    pattern: str | None = None
    label_from: str | None = None
    window_s: float | None = None
    hop_s: float | None = None
    detect: bool = False
    gap_s: float | None = None
    background: str | None = None
    multi_label: bool = False
    channel: int | None = None
    whole: bool = False
    """Whether stretches of any length are taken, because they only carry labels."""


def cuts(entry: Entry, recording: Recording, root: Path, how: Arrangement) -> list[Cut]:
    rest_s = recording.duration_s - entry.start_s
    length_s = rest_s if entry.duration_s is None else min(entry.duration_s, rest_s)
    problem = entry.problem or recording.problem
    if not problem and rest_s <= 0:
        problem = f"it starts at {entry.start_s:g} s, past the end of its recording ({recording.duration_s:g} s)"
    elif not problem and length_s < (_SHORTEST_S if entry.duration_s is None else 1 / recording.rate):
        problem = f"it lasts only {length_s * 1000:.1f} ms" if length_s > 0 else "it does not end after it starts"
    stretches = [(entry.start_s, length_s)]
    if not problem and how.detect:
        from spectro.audio.detect import detect_sounds

        span = Span(root / recording.location, entry.start_s, length_s)
        stretches = detect_sounds(
            span, recording.fingerprint, rate=recording.rate, channel=how.channel, gap_s=how.gap_s
        )
        problem = None if stretches else "no sound was detected in it"
    longest_s = min(max((length for _, length in stretches), default=0), how.window_s or np.inf)
    if not problem and longest_s > limits.current.clip_s and not how.whole:
        problem = f"it lasts {longest_s:,.0f} s and a clip may last {limits.current.clip_s:.0f} s; set a window length"
    if problem:
        return [
            (
                entry.start_s,
                max(entry.duration_s or length_s, 0.0),
                f"{problem} ({entry.place})" if entry.place else problem,
            )
        ]
    if length_s / (how.hop_s or how.window_s or length_s) > limits.current.clips:
        raise SourceError(
            f"{entry.file} would give more than {limits.current.clips:,} clips. Use a longer window or hop."
        )
    return [
        (round(start_s + offset_s, 6), round(size_s, 6), None)
        for start_s, length_s in stretches
        for size_s in [min(how.window_s or length_s, length_s)]
        for offset_s in window_starts(length_s, size_s, how.hop_s or size_s)
    ]


def with_background(entries: list[Entry], recordings: dict[str, Recording], how: Arrangement) -> list[Entry]:
    """Add clips from the gaps of each annotated recording: as many as it has annotations, and as long as is usual."""
    if not how.background:
        return entries
    annotated = defaultdict(list)
    for entry in entries:
        if entry.duration_s is not None or entry.nothing_here:
            annotated[entry.file].append(entry)
    lengths_s = [entry.duration_s for entry in entries if entry.duration_s]
    if not annotated or not (lengths_s or how.window_s):
        raise SourceError("Background clips come from the gaps between annotations, and the source has no times.")
    size_s, random = how.window_s or round(float(np.median(lengths_s)), 3), np.random.default_rng(0)
    kept = [entry for entry in entries if not entry.nothing_here or recordings[entry.file].problem]
    for file, own in annotated.items():
        taken = sorted((entry.start_s, entry.start_s + (entry.duration_s or 0)) for entry in own)
        free_from, slots = 0.0, list[float]()
        for start_s, end_s in [*taken, (recordings[file].duration_s, 0.0)]:
            room_s = min(start_s, recordings[file].duration_s) - free_from
            count = int(max(room_s, 0) // size_s)
            slots += (free_from + (room_s - count * size_s) / 2 + size_s * np.arange(count)).tolist()
            free_from = max(free_from, end_s)
        shared = {
            name: value
            for name, value in own[0].fields.items()
            if len(own) > 1 and all(e.fields.get(name) == value for e in own)
        }
        model = replace(
            own[0], duration_s=size_s, labels=(how.background,), fields=shared, problem=None, place="", status=""
        )
        kept += [
            replace(model, start_s=float(start_s))
            for start_s in sorted(random.permutation(slots)[: max(len(own), _LEAST_BACKGROUND)])
        ]
    return kept
