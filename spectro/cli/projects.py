"""Making, changing and exporting a project."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import spectro
from spectro.cli.parts import (
    Classes,
    Columns,
    Folder,
    Format,
    Group,
    LabelFrom,
    Learner,
    Limit,
    MultiLabel,
    Pattern,
    RayAddress,
    RetrainEvery,
    SourceText,
    Tier,
    Trust,
    embedded,
    pairs,
    progress_bar,
)


def create(
    folder: Folder,
    source: SourceText,
    classes: Classes = "",
    pattern: Pattern = None,
    group: Group = None,
    max_error: Annotated[float | None, Option(help="The share of wrong labels to certify. [default: 0.02]")] = None,
    labels: Trust = "check",
    label_from: LabelFrom = None,
    expected: Annotated[str | None, Option(help="The field that holds the expected answer.")] = None,
    columns: Columns = None,
    audio_folder: Annotated[Path | None, Option(help="Where a table's recordings are, if not beside it.")] = None,
    subset: str | None = None,
    split: str | None = None,
    limit: Limit = None,
    window_s: Annotated[float | None, Option(help="Cut recordings into windows of this length.")] = None,
    hop_s: float | None = None,
    detect: Annotated[bool, Option("--detect", help="Cut recordings at detected sounds.")] = False,
    gap_s: Annotated[float | None, Option(help="Detected sounds closer than this are one.")] = None,
    annotations: Annotated[bool, Option("--annotations", help="Read the folder's annotation files.")] = False,
    tier: Tier = None,
    background: Annotated[str | None, Option(help="The class of clips drawn between annotations.")] = None,
    multi_label: MultiLabel = False,
    channel: Annotated[int | None, Option(help="Counting from 1. [default: all that carry sound]")] = None,
    speed: Annotated[
        float | None, Option(help="How fast the model hears the clips. [default: from the corpus]")
    ] = None,
    encoder: Annotated[str, Option(help="default, speech, builtin, a Hub model or a folder.")] = "default",
    strategy: str = "diverse",
    learner: Learner = "fast",
    retrain_every: RetrainEvery = 50,
    suggest_from: Annotated[str | None, Option(help="A saved or Hub model that gives the first suggestions.")] = None,
    seed: int = 0,
) -> None:
    """Make a project."""
    options = dict(locals())  # They have the names of `spectro.create`'s.
    from spectro.workflows.classes import split_names

    options.update(classes=split_names(classes), columns=pairs(columns, "--column"))
    project = spectro.create(**options)
    print(f"Made {project.folder}, with {project.status().clips:,} clips and the classes {', '.join(project.classes)}.")


def add(folder: Folder, source: SourceText, labels: Trust = "check") -> None:
    """Add recordings to a project."""
    print(f"{spectro.open(folder).add(source, labels=labels):,} new clips were added.")


def import_labels(
    folder: Folder, source: SourceText, labels: Trust = "check", tier: Tier = None, multi_label: MultiLabel = False
) -> None:
    """Take labels from a table or from annotation files."""
    count = spectro.open(folder).import_labels(source, labels=labels, tier=tier, multi_label=multi_label)
    print(f"{count:,} clips got a label.")


def exclude(folder: Folder, field: str, value: str, undo: Annotated[bool, Option("--undo")] = False) -> None:
    """Leave out the clips that have a value in a field. One participant's, for example."""
    print(f"{spectro.open(folder).exclude(field, value, undo=undo):,} clips are {'back' if undo else 'excluded'}.")


def relocate(folder: Folder, recordings: Path) -> None:
    """Say where a project's recordings have been moved to."""
    spectro.open(folder).relocate(recordings)
    print(f"The recordings are now read from {recordings}.")


def export(
    folder: Folder,
    out: Path,
    format: Format = None,
    reviewers: Annotated[bool, Option("--reviewers", help="Add a column for each reviewer's own answers.")] = False,
) -> None:
    """Write the labels. The suffix picks the format; --format folders writes audio in a folder for each class."""
    project = spectro.open(folder)
    project.export(out, format=format, reviewers=reviewers)
    print(f"Wrote {out}. {project.certificate.claim if project.certificate else 'The labels are not certified.'}")


def embed(folder: Folder, ray: RayAddress = None) -> None:
    """Let the encoders hear all clips now. Review then has its ranking from the start."""
    embedded(folder, ray).close()


def suggest(folder: Folder, model: Annotated[str, Argument(help="A saved model or a Hub repo.")]) -> None:
    """Let a model from elsewhere suggest labels."""
    with progress_bar("Predicting") as advance:
        count = spectro.open(folder).suggest(model, lambda done, total: advance(done / total))
    print(f"{count:,} clips got a suggestion.")


def pack(folder: Folder, out: Path) -> None:
    """Write the whole project, with its recordings, as one zip."""
    spectro.open(folder).pack(out)
    print(f"Wrote {out}.")


def restore(folder: Folder, source: Annotated[str, Argument(help="A packed project, or a team's repo.")]) -> None:
    """Make a project from a packed one, or from a team's repo."""
    found = spectro.restore(folder, source).status()
    print(f"Made {folder}: {found.answered:,} of {found.clips:,} clips heard.")
