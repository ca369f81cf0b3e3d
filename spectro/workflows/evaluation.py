"""Judging predictions against the labels that people gave to held-out clips."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from model_card.facts import ClassScores, Estimate, Scores
from spectro.arrays import Floats
from spectro.models.classifier import Classifier, Example, Memo
from spectro.models.explain import Explanation, explain, explained_network
from spectro.report import plots
from spectro.report.intervals import sample_weights, weighted_share
from spectro.report.shortcuts import shortcut_warnings
from spectro.workflows import rounds
from spectro.workflows.labels import NONE, RANDOM_REASONS, Labels
from spectro.workflows.review import Review

_EXPLAINED_CLIPS = 60
_EXPLAINED_PIXELS = 3_000_000


@dataclass(frozen=True)
class Judgement:
    scores: Scores | None
    warnings: list[str]
    plots: dict[str, bytes] = field(default_factory=dict)


def held_out_weights(review: Review, labels: Labels) -> Floats | None:
    drawn = np.zeros(len(labels.given), bool)
    drawn[labels.drawn_for(RANDOM_REASONS)] = True
    tested = review.split.test & review.sampled & (labels.given >= NONE)
    return sample_weights(tested, labels.given >= 0, drawn & (labels.imported < 0))


def judge(review: Review, labels: Labels, probabilities: Floats) -> Judgement:
    if (weights := held_out_weights(review, labels)) is None:
        return Judgement(None, _shortcuts(review, labels, None))
    from spectro.report.metrics import measure  # Importing evaluate takes seconds.

    rows, names = np.flatnonzero(weights), labels.class_names
    found = measure(probabilities[rows], labels.given[rows], weights[rows], labels.outcomes.membership)
    matrix = np.array(found["confusion"])
    shown = np.flatnonzero((matrix.sum(0) + matrix.sum(1) > 0) | (np.arange(len(matrix)) < len(names)))
    found["confusion"] = matrix[np.ix_(shown, shown)].tolist()
    per_class = ("precision", "recall", "specificity", "f1", "auc")
    scores = Scores(
        **{key: found[key] for key in ("accuracy", "macro", "weighted", "confusion", "calibration_error")},
        classes=[
            ClassScores(name=name, **{key: found[key][number] for key in per_class})
            for number, name in enumerate(names)
        ],
        groups=sorted(group_accuracy(review, labels, probabilities).values(), key=lambda estimate: estimate.value),
        sampled=bool(weights.max() > 1),
    )
    drawn = {
        "confusion": plots.confusion(scores.confusion, [labels.names[label] for label in shown]),
        "roc": plots.roc(found["roc"], found["auc"], names),
        "calibration": plots.calibration(found["reliability"]),
    }
    return Judgement(scores, _shortcuts(review, labels, scores.accuracy.value), drawn)


def group_accuracy(review: Review, labels: Labels, probabilities: Floats) -> dict[str, Estimate]:
    weights, field = held_out_weights(review, labels), review.store.settings.group
    if weights is None or not field:
        return {}
    (values, codes), right = review.store.codes(field), probabilities.argmax(1) == labels.given
    found = {values[code]: weighted_share(right, weights * (codes == code)) for code in np.unique(codes[weights > 0])}
    return {value: estimate for value, estimate in found.items() if estimate}


def round_accuracy(review: Review) -> dict[int, Estimate]:
    """Every round on the same clips: the held-out ones, with the labels that they have now."""
    labels = review.labels()
    if (weights := held_out_weights(review, labels)) is None:
        return {}
    found = {
        done.number: weighted_share(done.probabilities(labels).argmax(1) == labels.given, weights)
        for done in rounds.all_rounds(review.store)
        if done.clips == len(weights)  # Adding clips may change the test set.
    }
    return {number: estimate for number, estimate in found.items() if estimate}


def mean_explanations(
    classifier: Classifier[Any], examples: Sequence[Example], probabilities: Floats, memo: Memo
) -> list[Explanation]:
    """For each class, the mean over some clips that are given to it, of the window with the most heat."""
    if (cnn := explained_network(classifier)) is None:
        return []
    pictures, names = cnn.scorer.pictures, classifier.config.classes
    affordable = min(_EXPLAINED_CLIPS, _EXPLAINED_PIXELS // (pictures.shape[1] * pictures.shape[2]))
    predicted, means = (
        np.where(probabilities.any(1), (probabilities @ cnn.config.outcomes.membership).argmax(1), NONE),
        [],
    )
    for number in np.unique(predicted[predicted >= 0]):
        rows = np.random.default_rng(0).permutation(np.flatnonzero(predicted == number))[
            : max(affordable // len(names), 2)
        ]
        found = [explain(cnn, examples[row], names[number], memo) for row in rows]
        starts = [np.convolve(one.heat.sum(0), np.ones(pictures.window_frames), "valid").argmax() for one in found]
        picture, heat = np.mean(
            [
                np.stack([one.picture, one.heat])[..., at : at + pictures.window_frames]
                for one, at in zip(found, starts, strict=True)
            ],
            axis=0,
        )
        shares = {name: float(np.mean([one.shares[name] for one in found])) for name in found[0].shares}
        times_s = found[0].times_s[: pictures.window_frames] - found[0].times_s[0]
        means.append(
            replace(found[0], picture=picture, heat=heat / max(heat.max(), 1e-9), times_s=times_s, shares=shares)
        )
    return means


def training_plots(losses: Sequence[float], maps: Sequence[Explanation]) -> dict[str, bytes]:
    drawn = {"loss": plots.loss(losses)} if losses else {}
    return drawn | ({"class-maps": plots.class_maps(maps)} if maps and "spectrogram" in maps[0].shares else {})


def _shortcuts(review: Review, labels: Labels, accuracy: float | None) -> list[str]:
    store, settings, rows = review.store, review.store.settings, np.flatnonzero(labels.given >= 0)
    clips = list(store.playable.at(rows))
    columns = {
        "The sample rate": [str(store.recordings[clip.file].rate) for clip in clips],
        "The duration": [f"{clip.duration_s:.3f}" for clip in clips],
    }
    for name in settings.fields:
        if name not in (settings.group, settings.expected):
            columns[f"The field {name}"] = [clip.fields.get(name, "") for clip in clips]
    return shortcut_warnings(columns, labels.given[rows], accuracy=accuracy)
