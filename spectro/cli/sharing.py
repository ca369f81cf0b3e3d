"""Serving the app, and publishing."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import spectro
from spectro.cli.parts import Folder, embedded, progress_bar
from spectro.errors import ProjectError


def push(
    folder: Folder,
    model: Annotated[str, Option(metavar="USER/NAME", help="Push the last model here.")] = "",
    dataset: Annotated[str, Option(metavar="USER/NAME", help="Push the clips and labels here.")] = "",
    public: Annotated[bool, Option("--public", help="Repos are private without this.")] = False,
    fields: Annotated[
        list[str] | None, Option("--field", help="A field to publish with the dataset, or 'file'.")
    ] = None,
    license: Annotated[str | None, Option(help="A licence as the Hub names it, such as cc-by-4.0.")] = None,
    audio: Annotated[bool, Option("--audio/--labels-only", help="Whether the dataset holds the sound.")] = True,
    names: Annotated[bool, Option("--names", help="Give the reviewers' names in the dataset.")] = False,
    credit: Annotated[str, Option(help="For the dataset's card: who made the recordings.")] = "",
    overwrite: Annotated[bool, Option("--replace", help="Write over what another project pushed.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what the dataset would hold.")] = False,
    yes: Annotated[bool, Option("--yes", help="Do not ask before the dataset is sent.")] = False,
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
        release = project.release(
            public=public, audio=audio, fields=fields or (), names=names, license=license or "", credit=credit
        )
        print(
            f"This would go to {dataset}:", *(f"  {name}: {text}" for name, text in release.summary.items()), sep="\n"
        )
        if not (dry_run or yes) and sys.stdin.isatty():
            typer.confirm("Push it?", abort=True)
    if dry_run:
        return
    if dataset:
        with progress_bar("Packing and sending the clips") as advance:
            url = release.push(dataset, replace=overwrite, progress=lambda done, total: advance(done / total))
        print(url)
    if model:
        project.describe_model(
            title=title,
            intended_use=intended_use,
            limitations=limitations,
            license=license,
            positive_class=positive_class,
        )
        print(project.push_model(model, public=public, replace=overwrite))


def app(
    target: Annotated[str, Argument(metavar="[SOURCE or PROJECT]")] = "",
    classes: Annotated[str, Option(help="With a source: make its project at once, with these classes.")] = "",
    model: Annotated[str, Option(help="The model for the Predict tab and endpoint: a folder or a Hub repo.")] = "",
    reviewer: Annotated[str, Option(help="Your name, in a project that others label too.")] = "",
    host: Annotated[str, Option(help="Beyond loopback, everyone without a password is a visitor.")] = "127.0.0.1",
    port: int | None = None,
    passwords: Annotated[Path | None, Option(help="Serve the project to the reviewers in this file.")] = None,
    tls: Annotated[tuple[Path, Path] | None, Option(metavar="CERTIFICATE KEY", help="Serve HTTPS.")] = None,
    browser: Annotated[bool, Option(help="Open a browser.")] = True,
) -> None:
    """Start the app."""
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    from spectro.ui.access.hosting import hosting_for
    from spectro.workflows.opening import project_for

    project = project_for(target, classes) if target else None
    hosting = hosting_for(host=host, passwords=passwords, model=model, reviewer=reviewer, has_project=bool(project))
    from spectro.ui.server import serve

    serve(hosting, project=project, source="" if project else target, port=port, browser=browser, tls=tls)


def password(
    file: Annotated[Path, Argument(help="The file for `spectro app --passwords`. It is made if it is not there.")],
    name: str,
    lead: Annotated[bool | None, Option(help="Once there are leads, the others can only review.")] = None,
    remove: Annotated[bool, Option("--remove")] = False,
) -> None:
    """Give a reviewer a password."""
    from spectro.ui.access.passwords import set_password

    secret = None if remove else typer.prompt(f"Password for {name}", hide_input=True, confirmation_prompt=True)
    set_password(file, name, secret, leads=lead)
    print(f"Took {name} out of {file}." if remove else f"Saved the password of {name} in {file}.")


def deploy(
    space: Annotated[str, Argument(metavar="USER/NAME")],
    project: Annotated[Path | None, Option(help="Serve this project to a team.")] = None,
    repo: Annotated[str, Option(help="The private dataset that keeps it. [default: USER/NAME-project]")] = "",
    users: Annotated[list[str] | None, Option("--user", help="A reviewer's name on the Hub. May be repeated.")] = None,
    organisations: Annotated[list[str] | None, Option("--org", help="Let in an organisation's members.")] = None,
    leads: Annotated[
        list[str] | None, Option("--lead", help="Once there are leads, the others can only review.")
    ] = None,
    model: Annotated[str, Option(metavar="USER/NAME", help="Serve only the Predict tab, with this model.")] = "",
    space_token: Annotated[
        str,
        Option(envvar="SPECTRO_SPACE_TOKEN", help="What the Space keeps, to reach the team's repo or a private model."),
    ] = "",
    public: Annotated[bool, Option("--public", help="The Space is private without this.")] = False,
) -> None:
    """Put spectro on a Hugging Face Space. It is open to visitors, for a team, or as a model's demo."""
    from spectro.hub.space import SpaceSettings
    from spectro.store.store import Store
    from spectro.workflows import deploying

    kept_in = repo or f"{space}-project" * bool(project)
    settings = SpaceSettings(
        kept_in, model, tuple(users or ()), tuple(organisations or ()), tuple(leads or ()), space_token
    )
    if settings.project and not space_token and sys.stdin.isatty():
        question = f"A token for the Space to keep, which can write to the dataset {settings.project}"
        settings = replace(settings, token=typer.prompt(question, hide_input=True))
    if project:
        embedded(project).close()
        print(f"The whole recordings, all fields and all answers go to the private dataset {settings.project}.")
    store = Store(project) if project else None
    with progress_bar("Sending") as advance:
        url = deploying.deploy(space, settings, store=store, public=public, progress=advance)
    print(url)
    if settings.project and not public:
        print("Only you and your organisation can open a private Space. For others use --public; they still sign in.")
