"""The models that a project has trained. Each round is a model folder with two files more."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import safetensors.numpy

from spectro.arrays import Floats
from spectro.models.splits import Split
from spectro.store.store import Store
from spectro.workflows.labels import Labels

TOO_FEW_LABELS = "Training needs labels in at least two classes, outside the held-out clips. Label more clips first."

_NOTES = "round.json"
_PREDICTIONS = "predictions.safetensors"


@dataclass(frozen=True)
class Round:
    number: int
    folder: Path
    class_ids: list[str]
    answers: int
    """How many clips had been answered when it was trained."""
    recipe: str
    revision: int
    """The length of the log then."""
    _memo: dict[tuple[int, ...], Floats] = field(default_factory=dict, compare=False)

    def probabilities(self, store: Store) -> Floats:
        """(clips, classes), for the classes as they are now."""
        with store.reading() as ledger:
            numbers, classes = ledger.class_numbers(), len(ledger.classes)
        columns = [numbers[class_id] for class_id in self.class_ids]
        if (key := (classes, *columns)) not in self._memo:
            saved = safetensors.numpy.load_file(self.folder / _PREDICTIONS)["probabilities"]
            self._memo[key] = saved @ np.eye(classes, dtype=np.float32)[columns]
        return self._memo[key]


def all_rounds(store: Store) -> list[Round]:
    notes = sorted(store.folder.glob(f"models/[0-9]*/{_NOTES}"), key=lambda path: int(path.parent.name))
    return [Round(int(path.parent.name), path.parent, **json.loads(path.read_bytes())) for path in notes]


def latest_round(store: Store) -> Round | None:
    return next(reversed(all_rounds(store)), None)


def can_train(split: Split, labels: Labels) -> bool:
    return len(np.unique(labels.given[split.train & (labels.given >= 0)])) > 1


def is_due(store: Store, split: Split, labels: Labels, last: Round | None) -> bool:
    return len(labels.answered) >= (last.answers if last else 0) + store.settings.retrain_every and can_train(
        split, labels
    )


def next_folder(store: Store) -> Path:
    last = latest_round(store)
    return store.folder / "models" / f"{last.number + 1 if last else 1:04d}"


def write_notes(folder: Path, labels: Labels, recipe: str, probabilities: Floats) -> None:
    (folder / _NOTES).write_text(
        json.dumps(
            {
                "class_ids": labels.class_ids,
                "answers": len(labels.answered),
                "recipe": recipe,
                "revision": labels.revision,
            }
        )
    )
    safetensors.numpy.save_file({"probabilities": probabilities}, folder / _PREDICTIONS)
