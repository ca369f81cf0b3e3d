"""What the tabs share: static files, templates that escape the user's text, and error messages."""

import base64
import functools
import html
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import gradio as gr
import jinja2

from spectro.errors import SpectroError

STATIC = Path(__file__).with_name("static")
QUIET: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
BUSY: dict[str, Any] = {"api_visibility": "private", "show_progress": "full"}

LICENCES = ["", "cc-by-4.0", "cc-by-sa-4.0", "cc-by-nc-4.0", "cc0-1.0", "mit", "apache-2.0", "other"]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(STATIC), autoescape=True)
TEMPLATES.filters["png"] = lambda data: f"data:image/png;base64,{base64.b64encode(data).decode()}"


def static(*names: str) -> str:
    return "\n".join((STATIC / name).read_text("utf-8") for name in names)


def fragment(name: str, *arguments: Any) -> str:
    """A macro of fragments.html. Braces are escaped too, since Gradio has a template language of its own."""
    return str(getattr(TEMPLATES.get_template("fragments.html").module, name)(*arguments)).replace("{", "&#123;")


def panel(value: str = "", *, min_height: int = 0, **options: Any) -> gr.HTML:
    """A place for fragments. Gradio's own `min_height` lapses during an event, which moves a button in mid-click."""
    template = f'<div style="min-height: {min_height}px">${{value}}</div>'
    return gr.HTML(value, html_template=template, js_on_load=None, apply_default_css=False, **options)


def shown(callback: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Show a user's error as a message. Gradio takes the message for HTML."""

    @functools.wraps(callback)
    def wrapper(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        try:
            return callback(*arguments, **options)
        except (SpectroError, OSError) as error:
            raise gr.Error(
                html.escape(str(error)), duration=30, title="That did not work", print_exception=False
            ) from error

    return wrapper
