"""The command line. Each command imports what it needs, so that --help is instant."""

import io
import os
import sys
from typing import Annotated

import typer

from spectro import __version__
from spectro.cli import models, projects, reviewing, sharing
from spectro.errors import SpectroError
from spectro.startup import start_quickly

commands = typer.Typer(
    help="Label thousands of recordings by listening to a few, and know how many errors remain.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

for _command in (
    *(sharing.app, projects.create, projects.embed, reviewing.status, reviewing.label, reviewing.team, projects.export),
    *(models.train, models.report, models.compare, models.predict, models.pictures),
    *(sharing.push, sharing.deploy, sharing.password, projects.pack, projects.restore),
    *(projects.add, projects.import_labels, projects.suggest, projects.exclude, projects.relocate),
    *(reviewing.flags, reviewing.simulate),
):
    commands.command(_command.__name__.removesuffix("_labels"))(_command)


@commands.callback(invoke_without_command=True)
def _options(version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False) -> None:
    if version:
        print(f"spectro {__version__}")
        raise typer.Exit


def main(arguments: list[str] | None = None) -> None:
    start_quickly()
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding.lower() != "utf-8":
        sys.stdout.reconfigure(encoding="utf-8")  # A pipe on Windows would otherwise fail on a name like pʰ.
    try:
        commands(arguments, prog_name="spectro")
    except (SpectroError, OSError) as error:
        sys.exit(f"spectro: {error}")
