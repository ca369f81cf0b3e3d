"""The command line. Each command imports what it needs, so that --help is instant."""

import io
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import spectro
from spectro.errors import ProjectError, SpectroError

commands = typer.Typer(
    help="Label thousands of recordings by listening to a few, and know how many errors remain.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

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


def main(arguments: list[str] | None = None) -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding.lower() != "utf-8":
        sys.stdout.reconfigure(encoding="utf-8")  # A pipe on Windows would otherwise fail on a name like pʰ.
    try:
        commands(arguments, prog_name="spectro")
    except (SpectroError, OSError) as error:
        sys.exit(f"spectro: {error}")


@commands.command()
def app(
    target: Annotated[str, Argument(metavar="[SOURCE or PROJECT]")] = "",
    classes: Annotated[str, Option(help="With a source: make its project at once, with these classes.")] = "",
    model: Annotated[str, Option(help="The model for the Predict tab and endpoint: a folder or a Hub repo.")] = "",
    port: int | None = None,
    browser: Annotated[bool, Option(help="Open a browser.")] = True,
) -> None:
    """Start the app."""
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    from spectro.workflows.opening import project_for

    project = project_for(target, classes) if target else None
    from spectro.ui.app import serve

    serve(project=project, source="" if project else target, model=model, port=port, browser=browser)


@commands.command()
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
    seed: int = 0,
) -> None:
    """Make a project."""
    options = dict(locals())  # They have the names of `spectro.create`'s.
    from spectro.workflows.classes import split_names

    options.update(classes=split_names(classes), columns=_pairs(columns, "--column"))
    project = spectro.create(**options)
    print(f"Made {project.folder}, with {project.status().clips:,} clips and the classes {', '.join(project.classes)}.")


@commands.command()
def status(folder: Folder, as_json: AsJson = False) -> None:
    """Say where the work stands, with the certificate if there is one."""
    project = spectro.open(folder)
    found, problems = project.status(), project.problems()
    if as_json:
        print(json.dumps(asdict(found) | {"classes": project.classes, "problems": problems}, indent=2))
        return
    print(f"{project.folder.name}: {found.answered:,} of {found.clips:,} clips heard. Stage: {found.phase}.")
    print(
        f"Classes: {', '.join(project.classes)}", *found.lines, *([found.offer.text] if found.offer else []), sep="\n"
    )
    if certificate := found.certificate:
        print(*(f"  {bound.name}: {bound.clips:,} clips; {bound.meaning}" for bound in certificate.classes), sep="\n")
        print(f"For a methods section: {certificate.methods}")
    else:
        print("Not certified.")
    for file, cause in problems[:20]:
        print(f"Unreadable: {file}: {cause}")
    if len(problems) > 20:
        print(f"{len(problems) - 20:,} more are unreadable; --json lists them all.")


@commands.command()
def label(
    folder: Folder,
    reviewer: str = "",
    like: Annotated[str | None, Option(help="First the clips most like this recording or clip id.")] = None,
    seek: Annotated[str | None, Option(help="First the clips likeliest to be of this class.")] = None,
    flag: Annotated[str | None, Option(help="Only silent, clipped, cut-off or duplicate clips.")] = None,
) -> None:
    """Review without a browser, for a script or another player.

    Each clip is printed as a line of JSON. Answer with a line: a class (or several, with tabs between them),
    :skip, :broken, :unsure or :undo.
    """
    project = _embedded(folder)
    special: dict[str, Callable[..., None]] = {
        ":skip": project.skip,
        ":broken": project.mark_broken,
        ":unsure": project.mark_unsure,
    }
    while clip := project.next_clip(reviewer=reviewer, like=like, seek=seek, flag=flag):
        print(json.dumps(asdict(clip), default=str), flush=True)
        if not (line := sys.stdin.readline()):
            return
        if (answer := line.strip()) == ":undo":
            project.undo(reviewer=reviewer)
        elif answer in special:
            special[answer](clip, reviewer=reviewer)
        else:
            project.label(clip, answer.split("\t"), reviewer=reviewer)


@commands.command()
def train(
    folder: Folder,
    recipe: Annotated[str, Option(help="A name, a TOML file, or several joined by + for an ensemble.")] = "compact",
    out: Annotated[Path | None, Option(help="Also save the model in this folder.")] = None,
) -> None:
    """Train a model and report on it. Ctrl+C cancels."""
    from spectro.workflows.preview import duration

    project = spectro.open(folder)
    print(f"Training {recipe} will take about {duration(project.training_time_s(recipe))}.", file=sys.stderr)
    with _progress("Training") as advance:
        model = project.train(recipe, progress=lambda share, loss: advance(share))
    if out:
        model.save(out)
    print(project.report().markdown)


@commands.command()
def report(
    folder: Folder,
    plots: Annotated[Path | None, Option(help="Save the plots in this folder.")] = None,
    as_json: AsJson = False,
) -> None:
    """Report on the last model."""
    found = spectro.open(folder).report()
    print(found.facts.model_dump_json(indent=2) if as_json else found.markdown)
    if plots:
        plots.mkdir(parents=True, exist_ok=True)
        for name, png in found.plots.items():
            (plots / f"{name}.png").write_bytes(png)


@commands.command()
def compare(
    folder: Folder, recipes: Annotated[list[str], Argument(help="Names or TOML files.")], folds: int = 5
) -> None:
    """Compare recipes by grouped cross-validation."""
    from model_card.markdown import share

    with _progress("Comparing") as advance:
        found = spectro.open(folder).compare(recipes, folds=folds, progress=advance)
    for name, estimate in sorted(found.items(), key=lambda item: -item[1].value):
        print(f"{name}: {share(estimate)}")


@commands.command()
def predict(
    model: Annotated[str, Argument(help="A saved model, a project, or a Hub repo.")],
    files: Annotated[list[str], Argument(help="Recordings or folders.")],
    out: Annotated[Path | None, Option(help="Write a table here instead of printing CSV.")] = None,
    timeline: Annotated[bool, Option("--timeline", help="One row for each window.")] = False,
    events: Annotated[bool, Option("--events", help="One row for each run of windows with one class.")] = False,
    ignore: Annotated[list[str] | None, Option(help="A class that is no event.")] = None,
    format: Format = None,
    fields: Annotated[
        list[str] | None, Option("--field", metavar="NAME=VALUE", help="For a model that takes age and sex.")
    ] = None,
    explain: Annotated[Path | None, Option(help="Save each recording's Grad-CAM and timeline in this folder.")] = None,
) -> None:
    """Label new recordings."""
    from spectro.corpus.export import as_csv, export_table
    from spectro.store.database import FILE_NAME

    loaded = spectro.open(model).model() if Path(model, FILE_NAME).is_file() else spectro.load_model(model)
    named = _pairs(fields, "--field")
    if events:
        table = loaded.events(files, ignore=ignore or (), fields=named)
    else:
        table = (loaded.timeline if timeline else loaded.predict)(files, fields=named)
    if out:
        export_table(table, out, format=format)
    else:
        print(as_csv(table), end="")
    if explain:
        from spectro.workflows.predicting import write_plots

        write_plots(loaded, list(dict.fromkeys(table.file[table.label.notna()])), named, explain)


@commands.command()
def export(
    folder: Folder,
    out: Path,
    format: Format = None,
) -> None:
    """Write the labels. The suffix picks the format; --format folders writes audio in a folder for each class."""
    project = spectro.open(folder)
    project.export(out, format=format)
    print(f"Wrote {out}. {project.certificate.claim if project.certificate else 'The labels are not certified.'}")


@commands.command()
def pictures(
    folder: Folder,
    out: Path,
    kind: Annotated[str, Option(help="psd-colour, psd-grey, mel, mel-pcen, mel-pcen-wavelet, or a recipe.")] = "mel",
) -> None:
    """Write each clip's spectrogram as a PNG file."""
    print(f"Wrote {spectro.open(folder).write_pictures(out, kind=kind):,} pictures in {out}.")


@commands.command()
def push(
    folder: Folder,
    model: Annotated[str, Option(metavar="USER/NAME", help="Push the last model here.")] = "",
    dataset: Annotated[str, Option(metavar="USER/NAME", help="Push the clips and labels here.")] = "",
    public: Annotated[bool, Option("--public", help="Repos are private without this.")] = False,
    fields: Annotated[
        list[str] | None, Option("--field", help="A field to publish with the dataset, or 'file'.")
    ] = None,
    license: Annotated[str | None, Option(help="A licence as the Hub names it, such as cc-by-4.0.")] = None,
    title: str | None = None,
    intended_use: str | None = None,
    limitations: str | None = None,
    positive_class: Annotated[str | None, Option(help="For sensitivity and specificity on the card.")] = None,
) -> None:
    """Publish on the Hugging Face Hub. What you write for the card is kept for the next push."""
    if not (model or dataset):
        raise ProjectError("Name a repo with --model, --dataset or both.")
    project = spectro.open(folder)
    if dataset:
        with _progress("Packing the clips") as advance:
            url = project.push_dataset(
                dataset,
                public=public,
                fields=fields or (),
                license=license or "",
                progress=lambda done, total: advance(done / total),
            )
        print(url)
    if model:
        project.describe_model(
            title=title,
            intended_use=intended_use,
            limitations=limitations,
            license=license,
            positive_class=positive_class,
        )
        print(project.push_model(model, public=public))


@commands.command()
def add(folder: Folder, source: SourceText, labels: Trust = "check") -> None:
    """Add recordings to a project."""
    print(f"{spectro.open(folder).add(source, labels=labels):,} new clips were added.")


@commands.command("import")
def import_labels(
    folder: Folder, source: SourceText, labels: Trust = "check", tier: Tier = None, multi_label: MultiLabel = False
) -> None:
    """Take labels from a table, an annotation file, or a folder of them."""
    count = spectro.open(folder).import_labels(source, labels=labels, tier=tier, multi_label=multi_label)
    print(f"{count:,} clips got a label.")


@commands.command()
def exclude(folder: Folder, field: str, value: str, undo: Annotated[bool, Option("--undo")] = False) -> None:
    """Leave out the clips that have a value in a field, such as one participant's."""
    print(f"{spectro.open(folder).exclude(field, value, undo=undo):,} clips are {'back' if undo else 'excluded'}.")


@commands.command()
def flags(folder: Folder) -> None:
    """List the clips that are silent, clipped, cut off or duplicates, as CSV."""
    from spectro.corpus.export import as_csv

    print(as_csv(_embedded(folder).flags()), end="")


@commands.command()
def relocate(folder: Folder, recordings: Path) -> None:
    """Say where a project's recordings have been moved to."""
    spectro.open(folder).relocate(recordings)


@commands.command()
def simulate(
    source: SourceText,
    strategies: Annotated[
        list[str] | None, Option("--strategy", help="May be repeated. [default: diverse, random]")
    ] = None,
    encoders: Annotated[list[str] | None, Option("--encoder", help="May be repeated. [default: default]")] = None,
    seeds: Annotated[int, Option(min=1)] = 5,
    max_error: float = 0.02,
    max_labels: Annotated[int, Option(min=1, help="Give a run up after this many labels.")] = 1000,
    slips: Annotated[float, Option(min=0, max=1, help="The share of answers that the reviewer gets wrong.")] = 0.0,
    broken_label: Annotated[str | None, Option(help="The label that the reviewer marks as broken.")] = None,
    pattern: Pattern = None,
    label_from: LabelFrom = None,
    group: Group = None,
    columns: Columns = None,
    limit: Limit = None,
    learner: Learner = "fast",
    retrain_every: RetrainEvery = 50,
    out: Annotated[Path, Option(help="The folder for simulation.json and simulation.png.")] = Path(),
) -> None:
    """Replay a labelled corpus, to see how many labels it would have taken."""
    from spectro.corpus.cutting import Arrangement
    from spectro.corpus.listing import SourceOptions
    from spectro.workflows import simulation, simulation_report
    from spectro.workflows.opening import Choices

    trial = simulation.Trial(
        strategies or ("diverse", "random"), encoders or ("default",), range(seeds), max_labels, slips, broken_label
    )
    choices = Choices(
        arrangement=Arrangement(pattern, label_from),
        group=group,
        max_error=max_error,
        learner=learner,
        retrain_every=retrain_every,
    )
    runs = []
    with _progress("Simulating") as advance:
        for run in simulation.simulate(source, SourceOptions(_pairs(columns, "--column"), limit=limit), choices, trial):
            runs.append(run)
            advance(len(runs) / (len(trial.strategies) * len(trial.encoders) * seeds))
    print(simulation_report.table(runs, max_error=max_error))
    print("Wrote", *simulation_report.save(runs, out, max_error=max_error))


def _pairs(texts: list[str] | None, option: str) -> dict[str, Any]:
    if wrong := [text for text in texts or () if "=" not in text]:
        raise ProjectError(f"{option} takes NAME=VALUE, not {wrong[0]!r}.")
    return dict(text.split("=", 1) for text in texts or ())


def _embedded(folder: Path) -> "spectro.Project":
    project = spectro.open(folder)
    with _progress("Listening to the corpus") as advance:
        project.embed(lambda done, total: advance(done / total))
    return project


@contextmanager
def _progress(title: str) -> Iterator[Callable[[float], None]]:
    with typer.progressbar(length=1000, label=title, file=sys.stderr) as bar:
        yield lambda share: bar.update(round(1000 * share) - bar.pos)
