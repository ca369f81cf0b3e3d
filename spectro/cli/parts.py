"""The options and helpers that commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import spectro
from spectro.errors import ProjectError

Folder = Annotated[Path, Argument(metavar="PROJECT", help="The project's folder.")]
SourceText = Annotated[str, Argument(metavar="SOURCE", help="A folder, a table, a zip or a Hub dataset id.")]
Classes = Annotated[str, Option(help="Class names, with commas between them.")]
Pattern = Annotated[str | None, Option(help="Fields in the file names, such as {speaker}_{take}.")]
Group = Annotated[str | None, Option(help="The field whose clips a split keeps together.")]
LabelFrom = Annotated[str | None, Option(help="Take labels from this field, or from 'folder'.")]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="ROLE=NAME", help="The column for file, start_s, duration_s, end_s or label."),
]
Limit = Annotated[int | None, Option(help="Take only the first rows.")]
Learner = Annotated[str, Option(help="What ranks the clips: fast, or cnn.")]
RetrainEvery = Annotated[int, Option(help="Labels between retrainings of the CNN.")]
Trust = Annotated[str, Option(help="Existing labels: check, known or ignore.")]
Tier = Annotated[str | None, Option(help="Of a TextGrid or an ELAN file.")]
MultiLabel = Annotated[bool, Option("--multi-label", help="A clip can have several labels.")]
Format = Annotated[str | None, Option(help="csv, tsv, xlsx, parquet, raven, audacity, textgrid, elan or birdnet.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
RayAddress = Annotated[str | None, Option("--ray", metavar="ADDRESS", help="Do the work on this Ray cluster.")]


def pairs(texts: list[str] | None, option: str) -> dict[str, Any]:
    if wrong := [text for text in texts or () if "=" not in text]:
        raise ProjectError(f"{option} takes NAME=VALUE, not {wrong[0]!r}.")
    return dict(text.split("=", 1) for text in texts or ())


def embedded(folder: Path, ray: str | None = None) -> "spectro.Project":
    project = spectro.open(folder)
    with progress_bar("Listening to the corpus") as advance:
        project.embed(lambda done, total: advance(done / total), ray=ray)
    return project


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    with typer.progressbar(length=1000, label=title, file=sys.stderr) as bar:
        yield lambda share: bar.update(round(1000 * share) - bar.pos)
