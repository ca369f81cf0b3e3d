"""Grouped cross-validation: which recipe suits this corpus."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from model_card.facts import Estimate
from spectro.errors import ModelError
from spectro.models import fitting
from spectro.models.classifier import Lesson, Memo
from spectro.report.intervals import weighted_share
from spectro.workflows.holdout import groups_of
from spectro.workflows.review import Review
from spectro.workflows.training import one_hot, prepare


def compare(
    review: Review, recipes: Sequence[str | Path], *, folds: int, progress: Callable[[float], None]
) -> dict[str, Estimate]:
    """Accuracy on people's labels, by recipe. The held-out clips take no part, so they can still test the winner."""
    from sklearn.model_selection import StratifiedGroupKFold

    if not recipes:
        raise ModelError("Name the recipes to compare.")
    tasks, results = [prepare(review, recipe) for recipe in recipes], {}
    labels, seed = tasks[0].labels, review.store.settings.seed
    targets = one_hot(labels.given[tasks[0].rows], len(labels.outcomes))
    lesson = Lesson(tasks[0].examples, targets, tasks[0].taught, groups_of(review.store, tasks[0].rows), seed).only(
        tasks[0].taught
    )
    truth = lesson.targets.argmax(1)
    folds = min(folds, len(set(lesson.groups)), int(np.bincount(truth).max()))
    if folds < 2:
        raise ModelError(
            "Cross-validation needs two or more folds, and labels in two or more groups outside the held-out clips."
        )
    splits = list(StratifiedGroupKFold(folds, shuffle=True, random_state=seed).split(truth, truth, lesson.groups))
    for number, (recipe, task) in enumerate(zip(recipes, tasks, strict=True)):
        memo, right = Memo(), np.zeros(len(truth), bool)
        for fold, (train, test) in enumerate(splits):

            def report(share: float, loss: float | None, done: int = number * folds + fold) -> None:
                progress((done + share) / (len(tasks) * folds))

            classifier, _ = fitting.fit(task.config, lesson.only(np.isin(np.arange(len(truth)), train)), report, memo)
            right[test] = (
                classifier.probabilities([lesson.examples[row] for row in test], memo).argmax(1) == truth[test]
            )
        if estimate := weighted_share(right, np.ones(len(right))):
            name = task.config.recipe.name
            results[str(recipe) if name in results else name] = estimate
    return results
