"""Plots, as PNG bytes."""

import io
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from model_card.facts import Estimate
from spectro.arrays import Floats
from spectro.models.explain import Explanation

_ACCENT = "#0f766e"
_MAX_NAMED = 24


def confusion(matrix: Sequence[Sequence[float]], classes: Sequence[str]) -> bytes:
    figure, axes = _plot("Confusion on held-out clips", "Predicted", "True")
    counts = np.array(matrix)
    shares = counts / counts.sum(1, keepdims=True).clip(1e-9)
    axes.imshow(shares, cmap="BuGn", vmin=0, vmax=1)
    if len(classes) <= _MAX_NAMED:
        names = [_label(name) for name in classes]
        axes.set_xticks(
            range(len(names)),
            names,
            rotation=40 * (max(map(len, names)) > 3),
            ha="right" if max(map(len, names)) > 3 else "center",
        )
        axes.set_yticks(range(len(names)), names)
        for row, column in np.argwhere(counts >= 0.5):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, f"{counts[row, column]:.0f}", ha="center", va="center", color=colour, fontsize=8)
    return _png(figure)


def roc(curves: Sequence[tuple[Floats, Floats] | None], areas: Sequence[float | None], classes: Sequence[str]) -> bytes:
    figure, axes = _plot("ROC, each class against the rest", "False positive rate", "True positive rate")
    axes.plot([0, 1], [0, 1], ":", color="grey")
    drawn = [
        (axes.plot(*curve)[0], f"{_label(name)}: {area:.3f}")
        for curve, area, name in zip(curves, areas, classes, strict=True)
        if curve
    ]
    if 0 < len(drawn) <= 12:
        axes.legend(*zip(*drawn, strict=True), title="AUC", fontsize=8, loc="lower right")
    return _png(figure)


def calibration(bins: tuple[Floats, Floats, Floats]) -> bytes:
    figure, axes = _plot("Calibration (area: share of clips)", "Confidence", "Accuracy")
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.scatter(bins[0], bins[1], s=12 + 400 * bins[2], color=_ACCENT, alpha=0.8)
    return _png(figure)


def loss(losses: Sequence[float]) -> bytes:
    figure, axes = _plot("Training loss", "Share of the training", "Loss")
    axes.plot(np.linspace(0, 1, len(losses)), losses, color=_ACCENT)
    axes.set_ylim(bottom=0)
    return _png(figure)


def accuracies(results: Mapping[str, Estimate], *, title: str, across: str) -> bytes:
    figure, axes = _plot(title, across, "Accuracy, with its 95% interval")
    values, lows, highs = np.array([(result.value, result.low, result.high) for result in results.values()]).T
    axes.errorbar(
        range(len(values)), values, np.abs([values - lows, highs - values]), fmt="o", color=_ACCENT, capsize=4
    )
    step = math.ceil(len(results) / 10)
    axes.set_xticks(range(0, len(results), step), [_label(name) for name in results][::step], fontsize=8)
    axes.set_xlim(-0.5, len(results) - 0.5)
    return _png(figure)


def learning_curves(curves: Mapping[str, Sequence[Sequence[float]]], *, target: float) -> bytes:
    """The median of each method's runs, with their range. A run that has ended stays at its last value."""
    figure, axes = _plot("Accuracy against labels", "Labels given", "Share of the corpus that is right", width=7)
    lines = []
    for runs in curves.values():
        length = max(map(len, runs))
        padded = np.array([np.pad(run, (0, length - len(run)), mode="edge") for run in runs])
        lines += axes.plot(np.arange(1, length + 1), np.median(padded, axis=0))
        axes.fill_between(np.arange(1, length + 1), padded.min(0), padded.max(0), alpha=0.15)
    axes.axhline(target, linestyle=":", color="grey")
    axes.legend(lines, [name.replace("$", r"\$") for name in curves], loc="lower right")
    return _png(figure)


def timeline(centres_s: Sequence[float], probabilities: Floats, classes: Sequence[str]) -> bytes:
    figure, axes = _plot("Timeline", "Time (s)", "Probability", width=9, height=2.8)
    shown = np.argsort(-probabilities.max(0))[:10]
    lines = [axes.plot(centres_s, probabilities[:, number])[0] for number in shown]
    axes.legend(
        lines, [_label(classes[number]) for number in shown], fontsize=8, loc="upper left", bbox_to_anchor=(1, 1)
    )
    return _png(figure)


def explanation(found: Explanation) -> bytes:
    figure, axes = _plot(f"What speaks for {_label(found.label)}", "Time (s)", "Frequency (kHz)", width=9, height=3.4)
    _heat_map(axes, found)
    return _png(figure)


def class_maps(maps: Sequence[Explanation]) -> bytes:
    maps, columns = maps[:_MAX_NAMED], min(len(maps), 4)
    rows = math.ceil(len(maps) / columns)
    figure = Figure((max(2.6 * columns, 6), 2.1 * rows + 0.8), layout="constrained")
    for number, found in enumerate(maps, 1):
        axes = figure.add_subplot(rows, columns, number)
        axes.set_title(_label(found.label), fontsize=10)
        _heat_map(axes, found)
    figure.suptitle("Mean Grad-CAM of each class")
    figure.supxlabel("Time in the window (s)", fontsize=10)
    figure.supylabel("Frequency (kHz)", fontsize=10)
    return _png(figure)


def _heat_map(axes: Axes, found: Explanation) -> None:
    """Rows keep their equal height, as the network sees them, and the ticks give their true frequencies."""
    rows = len(found.frequencies_hz)
    place: dict[str, Any] = {
        "origin": "lower",
        "aspect": "auto",
        "extent": (found.times_s[0], found.times_s[-1], -0.5, rows - 0.5),
    }
    axes.imshow(found.picture, cmap="gray_r", **place)
    axes.imshow(found.heat, cmap="autumn_r", vmin=0, vmax=1, alpha=0.75 * found.heat.clip(0, 1), **place)
    ticks = np.linspace(0, rows - 1, 5).astype(int)
    axes.set_yticks(ticks, [f"{hertz / 1000:.{2 + (hertz >= 10_000)}g}" for hertz in found.frequencies_hz[ticks]])


def _plot(title: str, across: str, up: str, *, width: float = 4.6, height: float = 4.0) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    axes = figure.add_subplot(title=title, xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _label(name: str) -> str:
    """A dollar sign would start mathematics."""
    return (name if len(name) <= 24 else f"{name[:23]}…").replace("$", r"\$")


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The tables beside a plot show such names in full.
        figure.savefig(buffer, format="png", dpi=110)
    return buffer.getvalue()
