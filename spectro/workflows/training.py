"""Training a project's next round."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from model_card.facts import ModelFacts
from spectro.active.linear import learner_for
from spectro.arrays import Floats, Ints, Mask
from spectro.errors import ModelError
from spectro.files import saving, staged
from spectro.models import fitting
from spectro.models.classifier import Config, Example, Lesson, Memo, Progress
from spectro.models.model import Model
from spectro.models.recipe import Recipe, load_recipe
from spectro.report import wording
from spectro.workflows import evaluation, results, rounds
from spectro.workflows.embedding import Embeddings, hearing_of
from spectro.workflows.holdout import groups_of
from spectro.workflows.labels import Labels
from spectro.workflows.provenance import card_text, provenance
from spectro.workflows.ranking import rank
from spectro.workflows.review import Review

_LOSS_POINTS = 100
_REPORT_S = 10.0


@dataclass(frozen=True)
class Task:
    config: Config
    rows: Ints
    """The clips that it learns from or predicts. `examples` and the masks have a place for each of these."""
    examples: list[Example]
    labels: Labels
    taught: Mask
    """The clips on the training side that people labelled."""
    untaught: Mask
    """The clips on the training side for which a teacher is asked."""


def prepare(review: Review, recipe: str | Path | Recipe) -> Task:
    store, labels, recipe = review.store, review.labels(), load_recipe(recipe)
    store.require_audio()
    if missing := [name for name in recipe.fields if name not in store.settings.fields]:
        raise ModelError(
            f"The {recipe.name} recipe needs a field {missing[0]!r}, and this project has none of that name."
        )
    if not rounds.can_train(review.split, labels):
        raise ModelError(rounds.TOO_FEW_LABELS)
    results.verify_recordings(review)
    rows = np.flatnonzero(review.sampled | (labels.given >= 0))
    examples = [Example(span, clip.fields) for clip, span in store.with_spans(store.playable.at(rows))]
    own = [examples[place] for place in np.flatnonzero(review.split.train[rows])]
    config = fitting.configure(
        recipe,
        own,
        classes=labels.class_names,
        outcomes=labels.outcomes,
        hearing=hearing_of(store),
        encoder=store.settings.encoder,
    )
    has_teacher = recipe.learns_from_teacher and store.settings.learner == "fast"
    usable = review.split.train & review.readable
    people = usable & (labels.given >= 0)
    return Task(config, rows, examples, labels, people[rows], (usable & labels.open & ~people & has_teacher)[rows])


def estimate_s(review: Review, recipe: str | Path | Recipe) -> float:
    task = prepare(review, recipe)
    return _REPORT_S + fitting.estimate_s(task.config, task.examples, taught=int((task.taught | task.untaught).sum()))


def train_round(
    review: Review, recipe: str | Path | Recipe, embed: Callable[[], Embeddings], progress: Progress
) -> Model:
    """Nothing of a held-out clip's label reaches the model or its teacher."""
    store, task, memo, losses = review.store, prepare(review, recipe), Memo(), []
    labels = task.labels
    targets = one_hot(labels.given[task.rows], len(labels.outcomes))
    untaught = task.untaught
    if untaught.any():
        opinions, trusted = _ask_teacher(review, labels, embed())
        untaught = untaught & trusted[task.rows]
        targets[untaught] = opinions[task.rows[untaught]]

    def record(share: float, loss: float | None) -> None:
        if loss is not None:
            losses.append(loss)
        progress(share, loss)

    everything = Lesson(task.examples, targets, task.taught, groups_of(store, task.rows), store.settings.seed)
    classifier, lesson = fitting.fit(task.config, everything.only(task.taught | untaught), record, memo)
    predicted = classifier.probabilities(task.examples, memo)
    probabilities, used = (
        np.zeros((len(labels.given), predicted.shape[1]), np.float32),
        np.zeros(len(labels.given), bool),
    )
    probabilities[task.rows] = predicted
    used[task.rows] = np.isin([id(example) for example in task.examples], [id(example) for example in lesson.examples])
    judged = evaluation.judge(review, labels, probabilities)
    maps = evaluation.mean_explanations(classifier, task.examples, predicted, memo)
    recipe = task.config.recipe.without_local_paths()
    facts = ModelFacts(
        classes=labels.class_names,
        recipe=recipe.name,
        input=wording.describe_input(task.config),
        architecture=classifier.describe(),
        training=wording.describe_training(recipe, seed=lesson.seed, steps=len(losses)),
        fields=recipe.fields,
        class_counts=labels.class_counts(lesson.targets.argmax(1)),
        multi_label=bool(labels.outcomes.combinations),
        labels=provenance(review, labels, used),
        split=review.split.method,
        held_out=int(review.split.test.sum()),
        scores=judged.scores,
        warnings=judged.warnings,
        region_shares={
            name: float(np.mean([found.shares[name] for found in maps])) for name in (maps[0].shares if maps else ())
        },
        losses=thinned(losses),
        text=card_text(store),
    )
    model = Model(classifier, facts, judged.plots | evaluation.training_plots(facts.losses, maps))
    with saving(store.folder / "models"), staged(rounds.next_folder(store)) as folder:
        model.save(folder)
        rounds.write_notes(folder, labels, recipe.name, probabilities)
    review.round = rounds.latest_round(store)
    return model


def _ask_teacher(review: Review, labels: Labels, embeddings: Embeddings) -> tuple[Floats, Mask]:
    """A fast learner that never saw the held-out labels: its probabilities, and the clips that it takes for sound."""
    learner = learner_for(embeddings.views, embeddings.order)
    teacher = rank(learner, embeddings, labels, teach=review.split.train, chance=review.chance)
    return teacher.probabilities, teacher.scored & (teacher.fit.brokenness < teacher.fit.scores.max(1))


def retrain_if_due(review: Review, embed: Callable[[], Embeddings]) -> None:
    if rounds.is_due(review.store, lambda: review.split, review.labels(), review.round):
        train_round(review, "compact", embed, lambda share, loss: None)


def one_hot(labels: Ints, classes: int) -> Floats:
    return (labels[:, None] == np.arange(classes)).astype(np.float32)


def thinned(losses: Sequence[float]) -> list[float]:
    return (
        [round(float(part.mean()), 4) for part in np.array_split(losses, min(_LOSS_POINTS, len(losses)))]
        if losses
        else []
    )
