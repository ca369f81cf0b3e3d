"""Label audio with few labels, and know how many errors remain."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spectro.errors import SpectroError

if TYPE_CHECKING:
    from spectro.models.model import Model, load_model
    from spectro.project import Project, create, open, restore
    from spectro.workflows.certificate import Certificate
    from spectro.workflows.review import Clip

__version__ = "0.1.0"
__all__ = ["Certificate", "Clip", "Model", "Project", "SpectroError", "create", "load_model", "open", "restore"]

# Imported on first use, so that `spectro --help` and prediction pay only for what they need.
_HOMES = {
    "Certificate": "workflows.certificate",
    "Clip": "workflows.review",
    "Model": "models.model",
    "load_model": "models.model",
    "Project": "project",
    "create": "project",
    "open": "project",
    "restore": "project",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'spectro' has no attribute {name!r}")
    return getattr(import_module(f"spectro.{_HOMES[name]}"), name)
