"""From a recipe and a lesson to a trained classifier."""

import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from spectro.audio.activity import find_activity
from spectro.audio.batches import decode_batches
from spectro.audio.span import Hearing
from spectro.encoders.catalogue import canonical
from spectro.models.classifier import Classifier, Config, Example, Lesson, Memo, Progress
from spectro.models.cnn import Cnn
from spectro.models.kinds import build
from spectro.models.loop import planned_steps, seconds_per_step
from spectro.models.recipe import Recipe
from spectro.outcomes import Outcomes

_SHORTEST_WINDOW_S, _LONGEST_WINDOW_S = 0.25, 10.0
_FOCUSED_FRAMES = 128
_MAX_EXAMPLES = {"network": 50_000, "svm": 6000, "transfer": 6000, "ensemble": 6000}
_MAX_FRAME_BYTES = 2**30


def configure(
    recipe: Recipe,
    examples: Sequence[Example],
    *,
    classes: list[str],
    outcomes: Outcomes,
    hearing: Hearing,
    encoder: str,
) -> Config:
    """Fill in what a recipe leaves to the corpus: the window's length and the encoder."""
    lengths_s = [example.span.duration_s or 0.0 for example in examples]
    typical_s = float(np.quantile(lengths_s, 0.9))

    def completed(recipe: Recipe) -> Recipe:
        changes: dict[str, Any] = {"members": tuple(map(completed, recipe.members))}
        if recipe.kind == "transfer":
            changes["encoder"] = canonical(recipe.encoder) if recipe.encoder else encoder
        if recipe.kind == "network" and not recipe.input.window_s:
            heard_s = _active_s(examples, hearing) if recipe.input.focus else typical_s / hearing.speed
            sizes: dict[str, float] = {"window_s": round(min(max(heard_s, _SHORTEST_WINDOW_S), _LONGEST_WINDOW_S), 2)}
            if recipe.input.focus:  # Long sounds get coarser frames and are cut up, so that training stays quick.
                frames = sizes["window_s"] * recipe.input.rate / recipe.input.hop_size
                sizes["hop_size"] = hop = recipe.input.hop_size * min(math.ceil(frames / _FOCUSED_FRAMES), 2)
                sizes["window_s"] = min(sizes["window_s"], _FOCUSED_FRAMES * hop / recipe.input.rate)
            changes["input"] = recipe.input.model_copy(update=sizes)
        return recipe.model_copy(update=changes)

    return Config(
        classes=classes,
        combinations=outcomes.combinations,
        recipe=completed(recipe),
        speed=hearing.speed,
        channel=hearing.channel,
        typical_clip_s=typical_s,
        longest_clip_s=max(lengths_s),
    )


def fit(config: Config, lesson: Lesson, progress: Progress, memo: Memo) -> tuple[Classifier[Any], Lesson]:
    """The classifier, and the part of the lesson that it was given. The caller's random state is left alone."""
    lesson = _affordable(config, lesson if config.recipe.learns_from_teacher else lesson.only(lesson.from_people))
    with torch.random.fork_rng():
        torch.manual_seed(lesson.seed)
        classifier = build(config)
        classifier.fit(lesson, progress, memo)
    return classifier, lesson


def estimate_s(config: Config, examples: Sequence[Example], *, taught: int) -> float:
    """About how long it takes here to train on `taught` clips, with no early stop, and predict all `examples`."""
    if config.recipe.members:
        return sum(
            estimate_s(config.model_copy(update={"recipe": member}), examples, taught=taught)
            for member in config.recipe.members
        )
    with torch.random.fork_rng():
        classifier, sample = build(config), examples[:: max(len(examples) // 8, 1)]
        classifier.prepared(sample[:1], Memo(0))  # The first one pays for imports.
        start = time.perf_counter()
        items = [item for item in classifier.prepared(sample, Memo(0)) if item is not None]
        seconds = (time.perf_counter() - start) / len(sample) * len(examples)
        if isinstance(classifier, Cnn) and items:
            schedule = config.recipe.schedule
            steps = planned_steps(schedule, round(taught * (1 - schedule.validation_share)))
            # Predicting a batch costs about a third of training on it.
            steps += round((len(examples) / schedule.batch_size + steps * schedule.validation_share) / 3)
            seconds += steps * seconds_per_step(classifier.scorer, config, items[0])
    return seconds


def _active_s(examples: Sequence[Example], hearing: Hearing) -> float:
    spans = [example.span for example in examples[:: max(len(examples) // 100, 1)]]
    found = [find_activity(clip.samples) for batch in decode_batches(spans, hearing) for clip in batch]
    return float(np.quantile([activity.stop - activity.start for activity in found], 0.9)) / hearing.rate


def _affordable(config: Config, lesson: Lesson) -> Lesson:
    """A seeded sample that fits in memory, with people's labels first."""
    recipe = config.recipe
    order = np.random.default_rng(lesson.seed).permutation(len(lesson.examples))
    order = order[np.argsort(~lesson.from_people[order], kind="stable")][: _MAX_EXAMPLES[recipe.kind]]
    if recipe.kind == "network":
        heard_s = np.array([lesson.examples[row].span.duration_s for row in order]) / config.speed
        frames = np.maximum(heard_s, recipe.input.window_s) * recipe.input.rate / recipe.input.hop_size
        order = order[np.cumsum(frames) * 2 * (recipe.input.mel_bands or recipe.input.fft_size / 2) <= _MAX_FRAME_BYTES]
    return lesson.only(np.isin(np.arange(len(lesson.examples)), order))
