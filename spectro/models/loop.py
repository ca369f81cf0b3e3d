"""The one training loop for all networks."""

import copy
import math
import time
from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np
import torch
from torch.nn import functional

from spectro.arrays import Floats
from spectro.errors import ModelError
from spectro.hardware import fast_precision
from spectro.models import augment
from spectro.models.classifier import Config, Lesson, Progress
from spectro.models.pictures import Frames
from spectro.models.recipe import Schedule
from spectro.models.scorer import Scorer
from spectro.models.splits import split_by_group

_PEOPLE_REPEATS = 3
"""Beside a teacher's labels, one from a person is seen this many times an epoch."""

_OPTIMISERS: dict[str, Callable[[Iterable[torch.Tensor], Schedule], torch.optim.Optimizer]] = {
    "adamw": lambda weights, s: torch.optim.AdamW(weights, s.learning_rate, weight_decay=s.weight_decay, fused=True),
    "adam": lambda weights, s: torch.optim.Adam(weights, s.learning_rate, weight_decay=s.weight_decay, fused=True),
    "sgd": lambda weights, s: torch.optim.SGD(weights, s.learning_rate, s.momentum, weight_decay=s.weight_decay),
}


def planned_steps(schedule: Schedule, examples: int) -> int:
    steps = max(schedule.epochs * math.ceil(examples / schedule.batch_size), schedule.min_steps)
    return min(steps, schedule.max_steps or steps)


def train_network(scorer: Scorer, config: Config, clips: list[Frames], lesson: Lesson, progress: Progress) -> None:
    """Leaves the scorer with its best weights by validation, or its last ones where there is no validation."""
    schedule, random = config.recipe.schedule, np.random.default_rng(lesson.seed)
    held = split_by_group(lesson.groups, seed=lesson.seed + 1, share=schedule.validation_share)
    validation = np.flatnonzero(held & lesson.from_people)
    if len(np.unique(lesson.targets[~held].argmax(1))) < len(np.unique(lesson.targets.argmax(1))) or not len(
        validation
    ):
        held, validation = np.zeros_like(held), validation[:0]  # Too few labels to spare any.
    repeats = np.where(lesson.from_people & ~lesson.from_people.all(), _PEOPLE_REPEATS, 1)
    rows = np.repeat(np.arange(len(clips)), repeats * ~held)
    if config.recipe.input.standardise:
        sample = scorer.test_pictures(
            [_random_window(scorer, clips[row], random) for row in random.permutation(rows)[:128]]
        )
        scorer.pictures.spread, scorer.pictures.mean = (
            part[0] for part in torch.std_mean(sample, (0, 2, 3), keepdim=True)
        )
        scorer.pictures.spread.clamp_(min=1e-3)
    stepper = _Stepper(scorer, config, _class_weights(config, lesson.targets[rows] @ config.outcomes.membership))
    total, step = planned_steps(schedule, len(rows)), 0
    cycle = (
        torch.optim.lr_scheduler.OneCycleLR(stepper.optimiser, schedule.learning_rate, total + 1)
        if schedule.policy == "one-cycle"
        else None
    )
    # Its patience counts the bad epochs that it lets pass.
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
        stepper.optimiser, factor=0.5, patience=schedule.halve_after - 1
    )
    best, best_weights, stale = (-1.0, 0.0), None, 0
    while step < total and not 0 < schedule.stop_after <= stale:
        batches = np.array_split(random.permutation(rows), math.ceil(len(rows) / schedule.batch_size))
        for batch in islice(batches, total - step):
            loss = stepper.step([_random_window(scorer, clips[row], random) for row in batch], lesson.targets[batch])
            if not math.isfinite(loss):
                raise ModelError("Training diverged: the loss is no longer a number. Lower schedule.learning_rate.")
            if cycle:
                cycle.step()
            progress((step := step + 1) / total, loss)
        scorer.eval()
        if len(validation):
            accuracy, validation_loss = _validate(
                scorer.probabilities([clips[row] for row in validation]), lesson.targets[validation]
            )
            if schedule.policy == "plateau":
                plateau.step(validation_loss)
            stale = 0 if accuracy > best[0] else stale + 1
            if (accuracy, -validation_loss) > best:
                best, best_weights = (accuracy, -validation_loss), copy.deepcopy(scorer.state_dict())
    if best_weights:
        scorer.load_state_dict(best_weights)


def seconds_per_step(scorer: Scorer, config: Config, clip: Frames) -> float:
    """Timed on this machine. It spoils the scorer's weights."""
    classes, size = len(config.classes), config.recipe.schedule.batch_size
    stepper = _Stepper(scorer, config, np.ones(classes))
    tried = size if np.prod(scorer.pictures.shape[1:]) < 20_000 else min(size, 2)
    times: list[float] = []
    while len(times) < 2 or (len(times) < 8 and sum(times) < 1):
        start = time.perf_counter()
        stepper.step([scorer.pictures.window(clip, 0)] * tried, np.eye(len(config.outcomes))[[0] * tried])
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:])) * size / tried


class _Stepper:
    def __init__(self, scorer: Scorer, config: Config, class_weights: Floats) -> None:
        self._scorer, self._recipe = scorer, config.recipe
        self._class_weights = torch.tensor(class_weights, dtype=torch.float32, device=scorer.device)
        self.optimiser = _OPTIMISERS[config.recipe.schedule.optimiser](scorer.parameters(), config.recipe.schedule)

    def step(self, windows: list[torch.Tensor], soft_targets: Floats) -> float:
        scorer, pictures, how = self._scorer.train(), self._scorer.pictures, self._recipe.augment
        batch = pictures.add_noise(
            torch.stack(windows).to(scorer.device).float(), torch.randint(2**30, (len(windows),))
        )
        batch[:, : pictures.bands] = augment.distort(batch[:, : pictures.bands], how)
        batch, targets = augment.mix(
            batch,
            torch.tensor(soft_targets @ scorer.outcomes.membership, dtype=torch.float32, device=scorer.device),
            how,
        )

        def mask_early(number: int, values: torch.Tensor) -> torch.Tensor:
            return augment.mixture_masking(values, how.mixture_masking if number < 2 else 0)

        finished = mask_early(0, pictures.finish(batch)).contiguous(memory_format=torch.channels_last)
        with fast_precision(scorer.device):
            logits = scorer.network(finished, mask_early).float()
        if self._recipe.schedule.loss == "cross-entropy" and not scorer.outcomes.combinations:
            losses = functional.cross_entropy(logits, targets, reduction="none")
        else:
            losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none").mean(1)
        loss = (losses * (targets @ self._class_weights) / targets.sum(1)).mean()
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return loss.item()


def _random_window(scorer: Scorer, clip: Frames, random: np.random.Generator) -> torch.Tensor:
    return scorer.pictures.window(clip, int(random.integers(clip.values.shape[1] - scorer.pictures.window_frames + 1)))


def _validate(probabilities: Floats, targets: Floats) -> tuple[float, float]:
    accuracy = (probabilities.argmax(1) == targets.argmax(1)).mean()
    return float(accuracy), float(-(targets * np.log(probabilities + 1e-9)).sum(1).mean())


def _class_weights(config: Config, targets: Floats) -> Floats:
    """A list is in the order of the classes, and classes past its end weigh 1."""
    chosen, classes = config.recipe.schedule.class_weights, config.classes
    if isinstance(chosen, str):
        return len(targets) / len(classes) / np.maximum(targets.sum(0), 1)
    if isinstance(chosen, dict):
        if strays := chosen.keys() - set(classes):
            raise ModelError(
                f"schedule.class_weights names {min(strays)!r}, but the classes are: {', '.join(classes)}."
            )
        return np.array([chosen.get(name, 1.0) for name in classes])
    return np.array([*chosen, *[1.0] * len(classes)][: len(classes)])
