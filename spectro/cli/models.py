"""Training, reporting and predicting."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import spectro
from spectro.cli.parts import AsJson, Folder, Format, RayAddress, pairs, progress_bar


def train(
    folder: Folder,
    recipe: Annotated[str, Option(help="A name, a TOML file, or several joined by + for an ensemble.")] = "compact",
    out: Annotated[Path | None, Option(help="Also save the model in this folder.")] = None,
) -> None:
    """Train a model and report on it. Ctrl+C cancels."""
    from spectro.workflows.preview import duration

    project = spectro.open(folder)
    print(f"Training {recipe} will take about {duration(project.training_time_s(recipe))}.", file=sys.stderr)
    with progress_bar("Training") as advance:
        model = project.train(recipe, progress=lambda share, loss: advance(share))
    if out:
        model.save(out)
    print(project.report().markdown)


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


def compare(
    folder: Folder, recipes: Annotated[list[str], Argument(help="Names or TOML files.")], folds: int = 5
) -> None:
    """Compare recipes by grouped cross-validation."""
    from model_card.markdown import share

    with progress_bar("Comparing") as advance:
        found = spectro.open(folder).compare(recipes, folds=folds, progress=advance)
    for name, estimate in sorted(found.items(), key=lambda item: -item[1].value):
        print(f"{name}: {share(estimate)}")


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
    ray: RayAddress = None,
) -> None:
    """Label new recordings."""
    from spectro.corpus.export import as_csv, export_table
    from spectro.store.database import FILE_NAME

    is_project = Path(model, FILE_NAME).is_file()
    loaded = spectro.open(model).model(rescored=False) if is_project else spectro.load_model(model)
    named = pairs(fields, "--field")
    if events:
        table = loaded.events(files, ignore=ignore or (), fields=named, ray=ray)
    else:
        table = (loaded.timeline if timeline else loaded.predict)(files, fields=named, ray=ray)
    table = table.round(6)
    if out:
        export_table(table, out, format=format)
        print(f"Wrote {len(table):,} rows to {out}.")
    else:
        print(as_csv(table), end="")
    if explain:
        from spectro.workflows.predicting import write_plots

        write_plots(loaded, list(dict.fromkeys(table.file[table.label.notna()])), named, explain)


def pictures(
    folder: Folder,
    out: Path,
    kind: Annotated[str, Option(help="psd-colour, psd-grey, mel, mel-pcen, mel-pcen-wavelet, or a recipe.")] = "mel",
) -> None:
    """Write each clip's spectrogram as a PNG file."""
    print(f"Wrote {spectro.open(folder).write_pictures(out, kind=kind):,} pictures in {out}.")
