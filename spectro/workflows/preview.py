"""What a source holds, before a project is made of it."""

from collections import Counter
from dataclasses import dataclass

from spectro.corpus.annotations import ANNOTATION_SUFFIXES
from spectro.corpus.cutting import Arrangement
from spectro.corpus.folders import walk
from spectro.corpus.index import Corpus
from spectro.workflows.opening import Draft, require_clips

_SAMPLE_ROWS = 5


@dataclass(frozen=True)
class Preview:
    corpus: Corpus
    facts: dict[str, str]
    notes: list[str]
    problems: list[tuple[str, str]]
    header: list[str]
    rows: list[list[str]]


def preview(draft: Draft, how: Arrangement) -> Preview:
    corpus = draft.corpus(how)
    require_clips(corpus)
    clips = [clip for clip in corpus.clips if not clip.problem]
    lengths_s = [clip.duration_s for clip in clips]
    rates = Counter(recording.rate for recording in corpus.recordings if not recording.problem)
    facts = {
        "Clips": f"{len(clips):,}",
        "Sound in all": duration(sum(clip.duration_s for clip in clips)),
        "Length": " to ".join(dict.fromkeys(map(duration, (min(lengths_s), max(lengths_s))))),
        "Sample rates": ", ".join(f"{rate / 1000:g}" for rate, _ in rates.most_common(4))
        + " kHz"
        + " and more" * (len(rates) > 4),
        "Labelled already": f"{len(corpus.labels):,}"
        + f" (and {len(corpus.model_labels):,} by a model)" * bool(corpus.model_labels),
        "Unreadable": f"{len(corpus.clips) - len(clips):,}",
    }
    notes = list(corpus.notes)
    if (speed := draft.speed(corpus)) != 1:
        notes.append(
            f"These sounds are very {'low' if speed > 1 else 'high'}, so the model hears them at {speed:g} times speed."
        )
    if draft.listing.origin["kind"] == "folder" and (tables := walk(draft.listing.root, ANNOTATION_SUFFIXES)):
        notes.append(
            f"The folder also holds {tables[0]}, which is not used. Open that, or tick “Read the annotation files”."
        )
    sample = clips[:: max(len(clips) // _SAMPLE_ROWS, 1)][:_SAMPLE_ROWS]
    rows = [
        [clip.file, duration(clip.duration_s), *clip.fields.values(), "; ".join(corpus.labels.get(clip.id, ()))]
        for clip in sample
    ]
    problems = [(clip.file, clip.problem) for clip in corpus.clips if clip.problem]
    return Preview(corpus, facts, notes, problems, ["file", "length", *corpus.fields, "label"], rows)


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
