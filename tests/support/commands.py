"""The command line, run in the test's own process."""

import io
from contextlib import redirect_stdout

import pytest

from spectro.cli import main


def attempt(*arguments):
    """The error's message, or else what was printed."""
    with redirect_stdout(io.StringIO()) as printed, pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    return ended.value.code or printed.getvalue()


def run(*arguments):
    printed = attempt(*arguments)
    assert isinstance(printed, str)
    assert not printed.startswith("spectro: ")
    return printed
