"""A simulation's runs as a table, JSON and a plot."""

import json
import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from spectro.report import plots
from spectro.workflows.simulation import Run


def median_labels(counts: Iterable[int | None]) -> str:
    """The median and range, where a run that never got there counts as the longest."""
    values = sorted(math.inf if count is None else count for count in counts)
    low, middle, high = (
        "not reached" if math.isinf(value) else f"{value:g}"
        for value in (values[0], statistics.median(values), values[-1])
    )
    return middle if low == high else f"{middle} ({low} to {high})"


def table(runs: Sequence[Run], *, max_error: float) -> str:
    lines = [
        f"| Encoder | Strategy | Labels until {1 - max_error:.1%} is right | All labels until certified |",
        "|---|---|---|---|",
    ]
    for (encoder, strategy), own in _by_method(runs).items():
        counts = (
            median_labels(run.labels_to_target for run in own),
            median_labels(run.labels_to_certificate for run in own),
        )
        lines.append(f"| {encoder} | {strategy} | {counts[0]} | {counts[1]} |")
    return "\n".join(lines)


def save(runs: Sequence[Run], folder: Path, *, max_error: float) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / "simulation.json", folder / "simulation.png"]
    paths[0].write_text(json.dumps({"max_error": max_error, "runs": [asdict(run) for run in runs]}))
    curves = {
        f"{strategy}, {encoder}": [run.accuracy for run in own] for (encoder, strategy), own in _by_method(runs).items()
    }
    paths[1].write_bytes(plots.learning_curves(curves, target=1 - max_error))
    return paths


def _by_method(runs: Sequence[Run]) -> dict[tuple[str, str], list[Run]]:
    grouped = defaultdict(list)
    for run in runs:
        grouped[run.encoder, run.strategy].append(run)
    return grouped
