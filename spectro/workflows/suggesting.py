"""A model from elsewhere gives a project its first suggestions."""

from collections.abc import Callable

import numpy as np

from spectro.corpus.index import Corpus
from spectro.errors import ModelError
from spectro.models.classifier import Example
from spectro.models.model import Model
from spectro.store.store import Store
from spectro.workflows.editing import import_into

_CHUNK = 1024


def suggest(store: Store, model: Model, progress: Callable[[int, int], None]) -> int:
    """They are stored as a model's labels, among the classes that both have. Returns how many clips got one."""
    store.require_audio()
    with store.reading() as ledger:
        names = [ledger.classes.get(ledger.class_called(name) or "", "") for name in model.classes]
        known = ", ".join(ledger.classes.values())
    answers = [tuple(dict.fromkeys(names[number] for number in members)) for members in model.config.outcomes.members]
    if not any(names):
        raise ModelError(
            f"The model's classes ({', '.join(model.classes[:8])}) are not among the project's ({known}). "
            "Rename or add classes first."
        )
    found = Corpus([])
    for start in range(0, len(store.playable), _CHUNK):
        clips = list(store.playable[start : start + _CHUNK])
        scores = model.classifier.probabilities([Example(store.span(clip), clip.fields) for clip in clips])
        for clip, row in zip(clips, scores, strict=True):
            if row.any() and all(answer := answers[int(np.argmax(row))]):
                found.model_labels[clip.id] = answer
        progress(start + len(clips), len(store.playable))
    import_into(store, found, "check")
    return len(found.model_labels)
