"""One recording's prediction, with its timeline and explanation."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from spectro import limits
from spectro.audio.decode import probe
from spectro.errors import AudioError, ModelError
from spectro.models.explain import explained_network
from spectro.models.model import Model, Prediction
from spectro.report import plots

_SHOWN_CLASSES = 6


def require_recording(file: str | None) -> None:
    if not file:
        raise ModelError("Upload or record a sound first.")
    most_s = limits.current.predicted_s
    with suppress(AudioError):  # The prediction says why.
        if most_s < math.inf and probe(Path(file)).duration_s > most_s:
            raise ModelError(f"{Path(file).name} is longer than the {most_s / 60:g} minutes that this server predicts.")


def as_json(model: Model, file: str, fields: Mapping[str, str]) -> dict[str, Any]:
    found = _predict(model, file, fields)

    outcomes = model.config.outcomes

    def answer(row: Any) -> dict[str, Any]:
        shares = dict(zip(model.classes, (row @ outcomes.membership).tolist(), strict=True))
        return {
            "label": outcomes.names(model.classes)[row.argmax()],
            "confidence": float(row.max()),
            "probabilities": shares,
        }

    windows = [
        {"start_s": span.start_s, "duration_s": span.duration_s} | answer(row)
        for span, row in zip(found.spans, found.probabilities, strict=True)
    ]
    return answer(found.probabilities.mean(0)) | {"windows": windows}


def illustrated(
    model: Model, file: str, fields: Mapping[str, str]
) -> tuple[str, list[tuple[str, float]], list[str], dict[str, bytes]]:
    """The label, the likeliest classes, remarks, and plots."""
    found = _predict(model, file, fields)
    outcomes = model.config.outcomes
    label, shares = (
        outcomes.names(model.classes)[found.probabilities.mean(0).argmax()],
        found.probabilities @ outcomes.membership,
    )
    mean, lines, drawn = shares.mean(0), [], {}
    if len(found.spans) > 1:
        lines.append(
            f"The mean of {len(found.spans):,} windows. The picture shows the one that speaks most for the answer."
        )
        drawn["timeline"] = plots.timeline(
            [span.start_s + (span.duration_s or 0) / 2 for span in found.spans], shares, model.classes
        )
    if explained_network(model.classifier):
        span = found.spans[int(shares[:, mean.argmax()].argmax())]
        why = model.explain(span, label=model.classes[mean.argmax()], fields=fields)
        if "spectrogram" in why.shares:
            drawn["explanation"] = plots.explanation(replace(why, times_s=why.times_s + span.start_s))
        if len(why.shares) > 1:
            lines.append(
                "Share by region: " + ", ".join(f"{name} {share:.0%}" for name, share in why.shares.items()) + "."
            )
    return (
        label,
        [(model.classes[number], float(mean[number])) for number in (-mean).argsort()[:_SHOWN_CLASSES]],
        lines,
        drawn,
    )


def write_plots(model: Model, files: Sequence[str], fields: Mapping[str, str], folder: Path) -> None:
    """Numbered in the order of `files`, since two of them may have one name."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, file in enumerate(files, 1):
        for name, png in illustrated(model, file, fields)[3].items():
            (folder / f"{number}-{Path(file).stem}-{name}.png").write_bytes(png)


def speaker_fields(model: Model, age: str, sex: str) -> dict[str, str]:
    return dict(zip(model.config.recipe.fields, (age, sex), strict=False))


def _predict(model: Model, file: str, fields: Mapping[str, str]) -> Prediction:
    try:
        return next(model.predictions(file, fields=fields))
    except AudioError as error:
        raise AudioError(Path(file).name, error.cause) from error
