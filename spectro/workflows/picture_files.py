"""Spectrograms as PNG files."""

from pathlib import Path

import numpy as np
from PIL import Image

from spectro.models import fitting
from spectro.models.classifier import Example, Memo
from spectro.models.cnn import Cnn
from spectro.models.recipe import Recipe, load_recipe
from spectro.workflows.embedding import hearing_of
from spectro.workflows.review import Review

KINDS: dict[str, dict[str, object]] = {
    "psd-colour": {"mel_bands": 0, "scale": "relative", "denoise": False},
    "psd-grey": {"mel_bands": 0, "scale": "relative", "denoise": False, "colours": ""},
    "mel": {"scale": "relative", "denoise": False},
    "mel-pcen": {"denoise": False},
    "mel-pcen-wavelet": {},
}
"""The five inputs of the orca study, as changes to that recipe."""


def write_pictures(review: Review, folder: Path, kind: str) -> int:
    """`<clip id>.png` for each clip, with `-2`, `-3` and so on for further windows. Returns how many."""
    store, written = review.store, 0
    store.require_audio()
    recipe = load_recipe("orca" if kind in KINDS else kind)
    settings = recipe.input.model_copy(update=KINDS.get(kind, {}))
    examples = [Example(span, clip.fields) for clip, span in store.with_spans(store.playable)]
    cnn = Cnn(
        fitting.configure(
            Recipe(name=kind, input=settings),
            examples,
            classes=review.labels().class_names,
            outcomes=review.labels().outcomes,
            hearing=hearing_of(store),
            encoder="",
        )
    )
    pictures = cnn.scorer.pictures
    folder.mkdir(parents=True, exist_ok=True)
    for clip, example in zip(store.playable, examples, strict=True):
        for frames in filter(None, cnn.prepared([example], Memo(0))):
            for number, start in enumerate(pictures.starts(frames), 1):
                values = (
                    cnn.scorer.test_pictures([pictures.window(frames, start)])[0]
                    .permute(1, 2, 0)
                    .flip(0)
                    .squeeze(2)
                    .cpu()
                    .numpy()
                )
                if settings.scale == "decibels":
                    values = 1 + (values - values.max()) / settings.range_db
                Image.fromarray((values.clip(0, 1) * 255).round().astype(np.uint8)).save(
                    folder / f"{clip.id}{f'-{number}' * (number > 1)}.png"
                )
                written += 1
    return written
