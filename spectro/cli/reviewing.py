"""Labelling without a browser, and seeing where it stands."""

import json
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

import spectro
from spectro.cli.parts import (
    AsJson,
    Columns,
    Folder,
    Group,
    LabelFrom,
    Learner,
    Limit,
    Pattern,
    RetrainEvery,
    SourceText,
    embedded,
    pairs,
    progress_bar,
)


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


def label(
    folder: Folder,
    reviewer: str = "",
    order: Annotated[str | None, Option(help="A strategy, test, or disputes to decide those.")] = None,
    like: Annotated[str | None, Option(help="First the clips most like this recording or clip id.")] = None,
    seek: Annotated[str | None, Option(help="First the clips likeliest to be of this class.")] = None,
    flag: Annotated[str | None, Option(help="Only silent, clipped, cut-off or duplicate clips.")] = None,
) -> None:
    """Review without a browser, for a script or another player.

    Each clip is printed as a line of JSON. Answer with a line: a class (or several, with tabs between them),
    :skip, :broken, :unsure or :undo.
    """
    project = embedded(folder)
    special: dict[str, Callable[..., None]] = {
        ":skip": project.skip,
        ":broken": project.mark_broken,
        ":unsure": project.mark_unsure,
    }
    while clip := project.next_clip(reviewer=reviewer, order=order, like=like, seek=seek, flag=flag):
        print(json.dumps(asdict(clip), default=str), flush=True)
        if not (line := sys.stdin.readline()):
            return
        if (answer := line.strip()) == ":undo":
            project.undo(reviewer=reviewer)
        elif answer in special:
            special[answer](clip, reviewer=reviewer)
        else:
            project.label(clip, answer.split("\t"), reviewer=reviewer)


def flags(folder: Folder) -> None:
    """List the silent, clipped, cut-off and duplicate clips as CSV."""
    from spectro.corpus.export import as_csv

    print(as_csv(embedded(folder).flags()), end="")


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
    """Replay a labelled corpus, and count the labels it would take."""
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
    with progress_bar("Simulating") as advance:
        for run in simulation.simulate(source, SourceOptions(pairs(columns, "--column"), limit=limit), choices, trial):
            runs.append(run)
            advance(len(runs) / (len(trial.strategies) * len(trial.encoders) * seeds))
    print(simulation_report.table(runs, max_error=max_error))
    print("Wrote", *simulation_report.save(runs, out, max_error=max_error))


def team(
    folder: Folder,
    overlap: Annotated[float | None, Option(help="Give this share of the clips heard to several reviewers.")] = None,
    reviewers: Annotated[int, Option(help="To how many.")] = 2,
    as_json: AsJson = False,
) -> None:
    """Say how far the reviewers agree."""
    project = spectro.open(folder)
    if overlap is not None:
        project.set_overlap(overlap, reviewers=reviewers)
    found = project.agreement()
    if as_json:
        print(json.dumps(asdict(found), indent=2))
        return
    print(f"{found.share:.0%} of the clips heard go to {found.reviewers_per_clip} reviewers.", found.summary)
    for pair in found.pairs:
        print(f"{pair.first} and {pair.second} agree on {pair.agreed:,} of {pair.clips:,}.")
