"""A script that predicts without spectro, put together from the source of spectro's own modules."""

import ast
from pathlib import Path

from spectro.models.classifier import Config

_PACKAGE = Path(__file__).parents[1]
_MODULES = (
    "arrays",
    "errors",
    "outcomes",
    "hardware",
    "audio/channels",
    "audio/span",
    "audio/decode",
    "audio/batches",
    "audio/windows",
    "audio/spectrogram",
    "audio/activity",
    "models/networks",
    "models/pictures",
    "models/scorer",
    "models/standalone_main",
)
_HEAD = '''"""Predict with this model, without spectro: python predict.py FILE...

It needs torch, numpy, safetensors, soundfile, soxr and av. spectro generated it from its own source (MIT licence).
"""

from __future__ import annotations
'''


def standalone_script(config: Config) -> str | None:
    """None for a model whose preprocessing needs more libraries."""
    recipe = config.recipe
    if recipe.kind != "network" or recipe.input.scale == "pcen" or recipe.input.denoise or recipe.fields:
        return None
    imports, bodies = [], []
    for module in _MODULES:
        source = (_PACKAGE / f"{module}.py").read_text("utf-8")
        top = [node for node in ast.parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)]
        imports += [ast.unparse(node) for node in top if not getattr(node, "module", "").startswith("spectro")]
        bodies.append("\n".join(source.splitlines()[top[-1].end_lineno if top else 1 :]).strip())
    return "\n\n\n".join([_HEAD + "\n" + "\n".join(sorted(set(imports))), *bodies]) + "\n"
