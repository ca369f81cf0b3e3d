"""The one object that the app, the command line and scripts use. Slow imports wait until they are needed."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from spectro.corpus.listing import SourceOptions
from spectro.files import as_path
from spectro.hub_access import Token
from spectro.store.events import new_id
from spectro.store.store import Store
from spectro.workflows import auditing, classes, exploring, results, team
from spectro.workflows.certificate import Certificate
from spectro.workflows.outlook import Outlook, outlook
from spectro.workflows.queue import Focus
from spectro.workflows.review import Clip, Review
from spectro.workflows.script import Script
from spectro.workflows.session import Session

if TYPE_CHECKING:
    import pandas as pd

    from model_card.facts import Estimate
    from spectro.corpus.sources import Source
    from spectro.models.model import Model
    from spectro.workflows.dataset_release import Release
    from spectro.workflows.reporting import Report

PathLike = str | os.PathLike[str]


def create(
    folder: PathLike,
    source: "Source",
    *,
    classes: Sequence[str] | None = None,
    pattern: str | None = None,
    group: str | None = None,
    max_error: float | None = None,
    seed: int = 0,
    labels: str = "check",
    label_from: str | None = None,
    expected: str | None = None,
    columns: Mapping[str, str] | None = None,
    audio_folder: PathLike | None = None,
    subset: str | None = None,
    split: str | None = None,
    limit: int | None = None,
    window_s: float | None = None,
    hop_s: float | None = None,
    detect: bool = False,
    gap_s: float | None = None,
    annotations: bool = False,
    tier: str | None = None,
    background: str | None = None,
    multi_label: bool = False,
    channel: int | None = None,
    speed: float | None = None,
    encoder: str = "default",
    strategy: str = "diverse",
    learner: str = "fast",
    retrain_every: int = 50,
    suggest_from: PathLike | None = None,
) -> "Project":
    """Make a project in a new folder. docs/python.md explains each option."""
    from spectro.corpus.cutting import Arrangement
    from spectro.workflows import opening

    model = None
    if suggest_from:
        from spectro.models.model import load_model

        model = load_model(suggest_from)
        classes = classes or model.classes
    options = SourceOptions(
        dict(columns or {}), as_path(audio_folder) if audio_folder else None, subset, split, limit, annotations, tier
    )
    choices = opening.Choices(
        classes=classes,
        arrangement=Arrangement(pattern, label_from, window_s, hop_s, detect, gap_s, background, multi_label, channel),
        labels=labels,
        group=group,
        expected=expected,
        max_error=max_error,
        seed=seed,
        encoder=encoder,
        strategy=strategy,
        learner=learner,
        speed=speed,
        retrain_every=retrain_every,
    )
    opening.create(as_path(folder), source, options, choices)
    project = Project(folder)
    if model:
        project.suggest(model)
    return project


def open(folder: PathLike) -> "Project":
    return Project(folder)


def restore(folder: PathLike, source: PathLike, *, token: Token = None) -> "Project":
    """Make a project in a new folder from a zip that `pack` wrote, or from a team's repo on the Hub."""
    from spectro.corpus.sources import hub_repo
    from spectro.workflows import packing

    if repo := hub_repo(os.fspath(source)):
        packing.pull_project(repo, as_path(folder), token=token)
    else:
        packing.unpack(as_path(source), as_path(folder))
    return Project(folder)


class Project:
    """Calls that need the model's opinion wait for the embeddings, and no CNN trains unasked."""

    def __init__(self, folder: PathLike) -> None:
        self._changing = threading.Lock()
        self._load(as_path(folder))

    def _load(self, folder: Path) -> None:
        self._store = Store(folder)
        self._review = Review(self._store)
        self._script = Script(self._review)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Every answer is on disk already; this only lets go of the file."""
        if self._script.session:
            self._script.session.close()
        self._store.close()

    def live(self) -> Session:
        """For the app: from now on, re-rank, embed and retrain in the background."""
        with self._changing:
            self._script.session = self._script.session or Session(self._review)
            return self._script.session

    @property
    def folder(self) -> Path:
        return self._store.folder

    @property
    def classes(self) -> list[str]:
        return list(self._review.labels().class_names)

    def embed(self, progress: Callable[[int, int], None] = lambda done, total: None, *, ray: str | None = None) -> None:
        """Do now what the first `next_clip` would wait for. `ray` is the address of a cluster to do it on."""
        self._script.embed(progress, ray=ray)

    def next_clip(
        self,
        *,
        reviewer: str = "",
        order: str | None = None,
        confidence: tuple[float, float] | None = None,
        where: tuple[str, str] | None = None,
        predicted: str | None = None,
        flag: str | None = None,
        like: Clip | PathLike | None = None,
        seek: str | None = None,
    ) -> Clip | None:
        """None once the labels are certified, or nothing is left to review."""
        return self._script.next_clip(
            reviewer, Focus(order, confidence, where, predicted, flag, self._script.example(like), seek)
        )

    def label(self, clip: Clip | str, label: str | Sequence[str], *, reviewer: str = "") -> None:
        self._script.answer(clip, "label", reviewer, label)

    def skip(self, clip: Clip | str, *, reviewer: str = "") -> None:
        """The clip returns once, last, and is then unsure."""
        self._script.answer(clip, "skip", reviewer)

    def mark_broken(self, clip: Clip | str, *, reviewer: str = "") -> None:
        self._script.answer(clip, "broken", reviewer)

    def mark_unsure(self, clip: Clip | str, *, reviewer: str = "") -> None:
        self._script.answer(clip, "unsure", reviewer)

    def undo(self, *, reviewer: str = "") -> Clip | None:
        """Take back the reviewer's last answer, and return its clip."""
        return self._script.undo(reviewer)

    def set_overlap(self, share: float, *, reviewers: int = 2) -> None:
        """Give this share of the clips that are heard to several reviewers, blind."""
        team.choose_overlap(self._store, share, reviewers)

    def agreement(self) -> team.Agreement:
        return team.agreement(self._store)

    def decide(self, clip: Clip | str, label: str | Sequence[str], *, reviewer: str = "") -> None:
        """Give the label that stands whatever the reviewers said. `next_clip(order="disputes")` has the open ones."""
        self._script.answer(clip, "label", reviewer, label, decides=True)

    def add_class(self, name: str) -> None:
        classes.add_class(self._store, name)

    def rename_class(self, name: str, new_name: str) -> None:
        classes.rename_class(self._store, name, new_name)

    def merge_classes(self, name: str, into: str) -> None:
        classes.merge_classes(self._store, name, into)

    def set_max_error(self, max_error: float) -> None:
        """Aim for another bound. A certificate stands until a tighter one is earned."""
        auditing.choose_bound(self._store, max_error)

    def start_audit(self) -> None:
        """Freeze the labels and audit them now, without waiting until they look good enough."""
        self._script.ranked().start_audit()

    def stop_audit(self) -> None:
        auditing.stop(self._store)

    def relocate(self, folder: PathLike) -> None:
        """Say where the recordings have been moved to."""
        from spectro.workflows import editing

        editing.relocate(self._store, as_path(folder))
        self._review.readable = ~self._review.labels().uncovered
        if self._script.session and not self._review.embeddings:
            self._script.session.embed_again(builtin=False)

    def add(self, source: "Source", *, labels: str = "check") -> int:
        """Add a source's recordings, cut as the first were. Returns how many clips are new."""
        from spectro.workflows import editing

        if count := editing.add_recordings(self._store, source, labels=labels):
            with self._changing:
                self.close()
                self._load(self.folder)
        return count

    def import_labels(
        self, source: "Source", *, labels: str = "check", tier: str | None = None, multi_label: bool = False
    ) -> int:
        """Take labels from a table, an annotation file or a folder of them. Returns how many clips got one."""
        from spectro.workflows import editing

        options = SourceOptions(annotations=True, tier=tier)
        return editing.import_labels(self._store, source, options, labels=labels, multi_label=multi_label)

    def suggest(
        self, model: "PathLike | Model", progress: Callable[[int, int], None] = lambda done, total: None
    ) -> int:
        """Let a saved or Hub model suggest labels. They count as a model's. Returns how many clips got one."""
        from spectro.models.model import Model, load_model
        from spectro.workflows.suggesting import suggest

        return suggest(self._store, model if isinstance(model, Model) else load_model(model), progress)

    def exclude(self, field: str, value: str, *, undo: bool = False) -> int:
        """Leave the clips with this value out of review, training and publishing. Returns how many there are."""
        from spectro.workflows import editing

        return editing.exclude(self._store, field, value, excluded=not undo)

    def similar(self, like: Clip | PathLike | None = None, *, seek: str | None = None, count: int = 12) -> list[Clip]:
        """The unjudged clips most like a clip, a recording from elsewhere, or those labelled `seek`."""
        self._script.embed()
        review, example = self._script.ranked(), self._script.example(like)
        return self._script.mending(lambda: exploring.candidates(review, like=example, seek=seek, count=count))

    def confirm(self, label: str, clips: Sequence[Clip], *, rejected: Sequence[Clip] = (), reviewer: str = "") -> None:
        """Say at once that `clips` are of a class and `rejected` are not. An audit still draws from them."""
        confirmed, refused = ([clip.id for clip in group] for group in (clips, rejected))
        exploring.judge(self._store, label, confirmed=confirmed, rejected=refused, reviewer=reviewer, event_id=new_id())

    def flags(self) -> "pd.DataFrame":
        """The clips that are silent, clipped, cut off at an edge, or duplicates."""
        self._script.embed()
        return results.flag_table(self._review)

    @property
    def certificate(self) -> Certificate | None:
        return results.certificate(self._review)

    def status(self) -> Outlook:
        """Where the work stands. This never waits for embeddings; without them it has no estimates."""
        return outlook(self._script.ranked_if_cached())

    def problems(self) -> list[tuple[str, str]]:
        """The file and the cause for each clip that cannot be read."""
        return results.problems(self._review)

    def table(self, *, reviewers: bool = False) -> "pd.DataFrame":
        """One row for each clip, and with `reviewers` a column for each one's own answers."""
        return results.label_table(self._script.ranked_for_results(), reviewers=reviewers)

    def export(self, path: PathLike, *, format: str | None = None, reviewers: bool = False) -> None:
        """Write the labels as a table, as annotation files, or as audio in a folder for each class."""
        results.export(self._script.ranked_for_results(), as_path(path), format, reviewers=reviewers)

    def train(
        self, recipe: PathLike = "compact", *, progress: Callable[[float, float | None], None] | None = None
    ) -> "Model":
        """Train a model and keep it as the project's next round.

        `recipe` is a name, a TOML file, or several joined by `+`. `progress` gets the share done and the loss, and
        cancels the training by raising.
        """
        from spectro.workflows.training import train_round

        report = progress or (lambda share, loss: None)
        return self._script.mending(lambda: train_round(self._review, os.fspath(recipe), self._script.embed, report))

    def training_time_s(self, recipe: PathLike = "compact") -> float:
        """About how long `train` will take on this machine, from timing a few steps."""
        from spectro.workflows.training import estimate_s

        return estimate_s(self._review, os.fspath(recipe))

    def compare(
        self, recipes: Sequence[PathLike], *, folds: int = 5, progress: Callable[[float], None] | None = None
    ) -> dict[str, "Estimate"]:
        """Each recipe's accuracy in grouped cross-validation."""
        from spectro.workflows.comparison import compare

        return compare(
            self._review,
            [os.fspath(recipe) for recipe in recipes],
            folds=folds,
            progress=progress or (lambda share: None),
        )

    def model(self, *, rescored: bool = True) -> "Model":
        """The last round's model. Its scores take in the labels given since, which one that only predicts can skip."""
        from spectro.workflows.publishing import current_model

        return current_model(self._review, rescored=rescored)

    def report(self) -> "Report":
        """The last round's results, with the plot that compares all rounds."""
        from spectro.workflows.reporting import report

        return report(self._review)

    def write_pictures(self, folder: PathLike, *, kind: PathLike = "mel") -> int:
        """Save each clip's spectrogram as a PNG file, and return how many. `kind` is a kind of picture or a recipe."""
        from spectro.workflows.picture_files import write_pictures

        return write_pictures(self._review, as_path(folder), os.fspath(kind))

    def describe_model(
        self,
        *,
        title: str | None = None,
        intended_use: str | None = None,
        limitations: str | None = None,
        license: str | None = None,
        positive_class: str | None = None,
    ) -> None:
        """Set the user's own parts of the model card. They are kept for every later save and push."""
        from spectro.workflows.provenance import write_card_text

        write_card_text(
            self._review,
            title=title,
            intended_use=intended_use,
            limitations=limitations,
            license=license,
            positive_class=positive_class,
        )

    def push_model(self, repo: str, *, public: bool = False, replace: bool = False, token: Token = None) -> str:
        """Push the last round's weights, configuration and card in one commit. Returns the repo's address."""
        from spectro.workflows.publishing import push_model

        return push_model(self._review, repo, public=public, token=token, replace=replace)

    def release(
        self,
        *,
        public: bool = False,
        audio: bool = True,
        fields: Sequence[str] = (),
        names: bool = False,
        license: str = "",
        credit: str = "",
    ) -> "Release":
        """The dataset as it would be published. Of `file` and the user's fields, only `fields` go along."""
        from spectro.workflows.dataset_release import Release, Terms

        return Release(self._script.ranked_for_results(), Terms(public, audio, fields, names, license, credit))

    def push_dataset(
        self,
        repo: str,
        *,
        replace: bool = False,
        token: Token = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
        **terms: Any,
    ) -> str:
        """Push a `release`, whose options it takes, in one commit. Returns the repo's address."""
        return self.release(**terms).push(repo, token=token, replace=replace, progress=progress)

    def pack(self, path: PathLike) -> None:
        """Write the whole project, with its recordings and models, as one zip that `spectro.restore` opens."""
        from spectro.workflows.packing import pack

        pack(self._store, as_path(path))
