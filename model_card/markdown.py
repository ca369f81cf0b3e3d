"""Filling a template so that the user's text stays text."""

import re
from typing import Any

import jinja2

from model_card.facts import Estimate


def text(value: object) -> str:
    """One line on which nothing is Markdown or HTML."""
    line = re.sub(r"([\\`*_\[\]|~$#!])", r"\\\1", " ".join(str(value).split()))
    return line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def paragraphs(value: str) -> str:
    return "\n\n".join(re.sub(r"^([-+=])", r"\\\1", text(line)) for line in value.splitlines() if line.strip())


def share(value: Estimate | float | None) -> str:
    if isinstance(value, Estimate):
        return f"{value.value:.1%} ({value.low:.1%} to {value.high:.1%}; n = {value.count:,})"
    return "n/a" if value is None else f"{value:.3f}"


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("model_card"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"text": text, "paragraphs": paragraphs, "share": share, "number": "{:,.0f}".format}
    return environment.get_template(template).render(values)
