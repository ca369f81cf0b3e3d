"""Replaying a labelled corpus through the review loop, with its labels hidden from everything but the reviewer."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from spectro.active.calibration import calibration_error
from spectro.active.learner import BROKEN
from spectro.arrays import Ints
from spectro.corpus.listing import SourceOptions
from spectro.corpus.sources import Source
from spectro.encoders.catalogue import canonical
from spectro.errors import SourceError
from spectro.store.store import Store
from spectro.workflows import results
from spectro.workflows.opening import Choices, Draft, require_clips
from spectro.workflows.outlook import outlook
from spectro.workflows.queue import Focus, check_strategy
from spectro.workflows.review import Review
from spectro.workflows.script import Script


@dataclass(frozen=True)
class Trial:
    strategies: Sequence[str] = ("diverse", "random")
    encoders: Sequence[str] = ("default",)
    seeds: Sequence[int] = range(5)
    max_labels: int = 2000
    slips: float = 0.0
    """The share of answers in which the reviewer gives a wrong class."""
    broken_label: str | None = None
    """The label that the reviewer marks as broken."""


@dataclass
class Run:
    encoder: str
    strategy: str
    seed: int
    accuracy: list[float] = field(default_factory=list)
    """After each answer: the share of the corpus whose delivered label is right, the given ones included."""
    calibration_error: list[float] = field(default_factory=list)
    """After each answer, on the clips not yet reviewed."""
    labels_to_target: int | None = None
    labels_to_certificate: int | None = None
    labels_to_offer: int | None = None
    """When a looser bound was first offered."""
    audits: int = 0
    broken_at_first_audit: int | None = None
    """Broken clips that had not come up by then."""


def simulate(source: Source, options: SourceOptions, choices: Choices, trial: Trial) -> Iterator[Run]:
    """Each run ends with the certificate, or at `max_labels`. The target is an accuracy of 1 - `max_error`."""
    for strategy in trial.strategies:
        check_strategy(strategy)
    with tempfile.TemporaryDirectory(prefix="spectro-") as scratch:
        with Draft(source, options, near=Path(scratch)) as draft:
            corpus = draft.corpus(choices.arrangement)
            require_clips(corpus)
            names = [name for name in choices.classes or corpus.classes if name != trial.broken_label]
            numbers: dict[tuple[str, ...], int] = {(name,): number for number, name in enumerate(names)}
            numbers[trial.broken_label or "",] = BROKEN
            playable = [clip for clip in corpus.clips if not clip.problem]
            if missing := [clip.file for clip in playable if corpus.labels.get(clip.id, ()) not in numbers]:
                raise SourceError(
                    f"A simulation needs one label on every clip, and a model's does not count. {len(missing):,} have "
                    f"none or several, such as {missing[0]}."
                )
            blank = Path(scratch, "blank")
            draft.create(blank, replace(choices, classes=names, labels="ignore"))
        truth = np.array([numbers[corpus.labels[clip.id]] for clip in playable])
        for encoder in trial.encoders:
            embeddings = None
            for strategy in trial.strategies:
                for seed in trial.seeds:
                    store = _fresh_copy(blank, Path(scratch, "run"), encoder=encoder, strategy=strategy, seed=seed)
                    review = Review(store)
                    if embeddings:
                        review.use(embeddings)
                    run = replay(review, truth, trial)
                    embeddings = review.embeddings
                    store.close()
                    yield replace(run, encoder=encoder)


def replay(review: Review, truth: Ints, trial: Trial) -> Run:
    store, script = review.store, Script(review)
    run = Run(store.settings.encoder, store.settings.strategy, store.settings.seed)
    random = np.random.default_rng([run.seed, 2])
    names = review.labels().class_names
    while (clip := script.next_clip("", Focus())) and len(run.accuracy) < trial.max_labels:
        if clip.reason == "audit" and run.broken_at_first_audit is None:
            run.broken_at_first_audit = int((review.labels().open & (truth == BROKEN)).sum())
        answer = truth[store.rows[clip.id]]
        if answer == BROKEN:
            script.answer(clip, "broken", "")
        else:
            slip = random.integers(1, len(names)) if random.random() < trial.slips else 0
            script.answer(clip, "label", "", names[(answer + slip) % len(names)])
        ranking = script.ranked().rerank()
        unreviewed = ranking.labels.open
        run.accuracy.append(float((ranking.delivered(ranking.labels) == truth).mean()))
        run.calibration_error.append(
            calibration_error(ranking.confidence[unreviewed], (ranking.predicted == truth)[unreviewed])
        )
        standing = outlook(review)
        if run.labels_to_target is None and run.accuracy[-1] >= 1 - standing.max_error - 1e-9:
            run.labels_to_target = len(run.accuracy)
        if run.labels_to_offer is None and standing.offer:
            run.labels_to_offer = len(run.accuracy)
    with store.reading() as ledger:
        run.audits = len(ledger.audits) + bool(ledger.audit)
    run.labels_to_certificate = len(run.accuracy) if results.certificate(review) else None
    return run


def _fresh_copy(blank: Path, folder: Path, *, encoder: str, strategy: str, seed: int) -> Store:
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(blank, folder, ignore=shutil.ignore_patterns("audio"))
    store = Store(folder)
    store.change_settings(
        root=str(blank / store.settings.root), encoder=canonical(encoder), strategy=strategy, seed=seed
    )
    return store
