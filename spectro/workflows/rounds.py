"""The models that a project has trained. Each round is a model folder with two files more."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import safetensors.numpy

from spectro.arrays import Floats
from spectro.models.splits import Split
from spectro.outcomes import Outcomes
from spectro.store.store import Store
from spectro.workflows.labels import Labels, members_of

TOO_FEW_LABELS = "Training needs labels in at least two classes, outside the held-out clips. Label more clips first."

_NOTES = "round.json"
_PREDICTIONS = "predictions.safetensors"


@dataclass(frozen=True)
class Round:
    """`clips`, `answers` and `revision` (the length of the log) are as they were when it was trained."""

    number: int
    folder: Path
    recipe: str
    outcomes: list[list[str]]
    """The class ids of each column of its predictions."""
    clips: int
    answers: int
    revision: int
    _memo: dict[Outcomes, Floats] = field(default_factory=dict, compare=False)

    @property
    def class_ids(self) -> list[str]:
        return [ids[0] for ids in self.outcomes if len(ids) == 1]

    def probabilities(self, labels: Labels) -> Floats:
        """(clips, outcomes), for the classes as they are now. Clips that were added since get zeros."""
        if labels.outcomes not in self._memo:
            moved = np.zeros((len(self.outcomes), len(labels.outcomes)), np.float32)
            for column, ids in enumerate(self.outcomes):
                if (number := labels.outcomes.numbers.get(members_of(ids, labels.numbers))) is not None:
                    moved[column, number] = 1
            saved = safetensors.numpy.load_file(self.folder / _PREDICTIONS)["probabilities"]
            self._memo.clear()
            self._memo[labels.outcomes] = np.pad(saved @ moved, ((0, len(labels.human) - self.clips), (0, 0)))
        return self._memo[labels.outcomes]


def all_rounds(store: Store) -> list[Round]:
    notes = sorted(store.folder.glob(f"models/[0-9]*/{_NOTES}"), key=lambda path: int(path.parent.name))
    return [Round(int(path.parent.name), path.parent, **json.loads(path.read_bytes())) for path in notes]


def latest_round(store: Store) -> Round | None:
    return next(reversed(all_rounds(store)), None)


def can_train(split: Split, labels: Labels) -> bool:
    return len(np.unique(labels.given[split.train & (labels.given >= 0)])) > 1


def is_due(store: Store, split: Callable[[], Split], labels: Labels, last: Round | None) -> bool:
    new = len(labels.answered) - (last.answers if last else 0)
    return new >= store.settings.retrain_every and can_train(split(), labels)


def next_folder(store: Store) -> Path:
    last = latest_round(store)
    return store.folder / "models" / f"{last.number + 1 if last else 1:04d}"


def write_notes(folder: Path, labels: Labels, recipe: str, probabilities: Floats) -> None:
    notes = {
        "recipe": recipe,
        "outcomes": [labels.ids_of(label) for label in range(len(labels.outcomes))],
        "clips": len(probabilities),
        "answers": len(labels.answered),
        "revision": labels.revision,
    }
    (folder / _NOTES).write_text(json.dumps(notes))
    (folder / _PREDICTIONS).write_bytes(safetensors.numpy.save({"probabilities": probabilities}))
