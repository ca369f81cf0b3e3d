"""How often a corpus with too many errors is certified: python -m benchmarks.certificate [RUNS]

Every run goes through the real review loop and a real project on disk. Only the embeddings are made up.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

from spectro.arrays import Floats, Ints
from spectro.audio.decode import Sound
from spectro.corpus.cutting import Arrangement
from spectro.corpus.listing import SourceOptions
from spectro.store.store import Store
from spectro.workflows import auditing, opening, results
from spectro.workflows.embedding import Embeddings
from spectro.workflows.queue import Focus
from spectro.workflows.review import Clip, Review
from spectro.workflows.script import Script

CLIPS = 300
BUDGET = 30


def blank_project(folder: Path, *, clips: int, classes: int) -> Path:
    """Windows of one recording of noise."""
    folder.mkdir()
    noise = np.random.default_rng(0).normal(0, 0.1, 800 * clips).astype(np.float32)
    (folder / "noise.wav").write_bytes(Sound(noise, 8000).encode())
    choices = opening.Choices([f"class {number}" for number in range(classes)], Arrangement(window_s=0.1), speed=1.0)
    opening.create(folder / "project", folder / "noise.wav", SourceOptions(), choices)
    return folder / "project"


def made_up_embeddings(apparent: Ints, *, spread: float, random: np.random.Generator) -> Embeddings:
    """A cloud around each apparent class."""
    points: Floats = random.normal(size=(apparent.max() + 1, 16))[apparent] + spread * random.normal(
        size=(len(apparent), 16)
    )
    views = (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)[:, None]
    clips = len(apparent)
    signals, none = np.tile([-6.0, 30.0, 0, -40], (clips, 1)), np.zeros(clips, bool)
    return Embeddings(views, np.zeros(clips), signals, np.arange(clips), failed=none, away=none)


class Trial:
    """A copy of a blank project, with a reviewer who knows the truth."""

    def __init__(self, blank: Path, truth: Ints, embeddings: Embeddings, seed: int) -> None:
        folder = blank.with_name("trial")
        shutil.rmtree(folder, ignore_errors=True)
        self.store = Store(shutil.copytree(blank, folder))
        self.store.change_settings(seed=seed)
        self.review, self.truth, self.random = Review(self.store), truth, np.random.default_rng([seed, 7])
        self.review.use(embeddings)
        self.script = Script(self.review)

    def draw(self, reviewer: str = "") -> Clip | None:
        return self.script.next_clip(reviewer, Focus())

    def answer(self, clip: Clip, reviewer: str = "") -> None:
        self.script.answer(clip, "label", reviewer, f"class {self.truth[self.store.rows[clip.id]]}")

    def step(self) -> None:
        if clip := self.draw():
            self.answer(clip)

    def errors(self) -> int:
        delivered = self.review.rerank().delivered(self.review.labels())
        return int(((delivered >= 0) & (delivered != self.truth)).sum())

    def auditing(self) -> bool:
        with self.store.reading() as ledger:
            return ledger.audit is not None


def _several_reviewers(trial: Trial) -> None:
    """Three at once, and those with easy clips answer first."""
    held = [(clip, name) for name in "abc" if (clip := trial.draw(name))]
    frozen = trial.review.rerank().predicted
    for clip, name in sorted(held, key=lambda pair: frozen[row := trial.store.rows[pair[0].id]] != trial.truth[row]):
        trial.answer(clip, name)


def _skips_and_undo(trial: Trial) -> None:
    """Skips or takes back exactly the answers that went against the model, hoping for another draw."""
    if not (clip := trial.draw()):
        return
    row = trial.store.rows[clip.id]
    differs = trial.review.rerank().predicted[row] != trial.truth[row]
    if differs and trial.random.random() < 0.5:
        trial.script.answer(clip, "skip", "")
        return
    trial.answer(clip)
    if differs and trial.random.random() < 0.7:
        trial.script.undo("")


@dataclass(frozen=True)
class Scenario:
    step: Callable[[Trial], None] = Trial.step
    hidden_errors: bool = True
    """Whether the model is sure of its wrong labels. If not, its errors lie where classes overlap."""
    audits: int = 1
    quit_after: int | None = None


SCENARIOS = {
    "a good model": Scenario(hidden_errors=False),
    "a confidently wrong model": Scenario(),
    "repeated audits": Scenario(audits=4),
    "quitting and starting again": Scenario(audits=6, quit_after=8),
    "several reviewers": Scenario(_several_reviewers),
    "skips and undo": Scenario(_skips_and_undo),
}


def passes_wrongly(blank: Path, scenario: Scenario, seed: int) -> bool:
    """Before each audit, the bound is set so that the corpus has exactly one error too many."""
    random = np.random.default_rng(seed)
    truth = apparent = random.integers(2, size=CLIPS)
    if scenario.hidden_errors:
        truth = apparent ^ (random.permutation(CLIPS) < BUDGET + 3)
    trial = Trial(
        blank, truth, made_up_embeddings(apparent, spread=0.1 if scenario.hidden_errors else 2.2, random=random), seed
    )
    try:
        for row in random.permutation(CLIPS)[:30]:
            trial.script.answer(trial.store.playable[row].id, "label", "", f"class {truth[row]}")
        for _ in range(scenario.audits):
            if (errors := trial.errors()) < 2:
                return False
            auditing.choose_bound(trial.store, (errors - 0.5) / int((trial.review.labels().human >= -1).sum()))
            trial.review.start_audit()
            for _ in range(scenario.quit_after or CLIPS):
                if trial.auditing():
                    scenario.step(trial)
            auditing.stop(trial.store)
            if certificate := results.certificate(trial.review):
                return trial.errors() > certificate.max_wrong
        return False
    finally:
        trial.store.close()


def main(runs: int) -> None:
    print(f"| Scenario | Wrong certificates in {runs:,} runs | 95% interval |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        blank = blank_project(Path(folder, "blank"), clips=CLIPS, classes=2)
        for number, (name, scenario) in enumerate(SCENARIOS.items()):
            wrong = sum(passes_wrongly(blank, scenario, number * runs + seed) for seed in range(runs))
            low, high = binomtest(wrong, runs).proportion_ci()
            print(f"| {name} | {wrong / runs:.1%} | {low:.1%} to {high:.1%} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
