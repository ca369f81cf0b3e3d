"""A convolutional network with its preprocessing, as a classifier."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from spectro.arrays import Floats, under
from spectro.audio.batches import decode_batches
from spectro.audio.decode import AUDIO_SUFFIXES
from spectro.audio.span import Span
from spectro.errors import ModelError
from spectro.models.classifier import Classifier, Config, Example, Lesson, Memo, Progress, Tensors
from spectro.models.pictures import Frames
from spectro.models.scorer import Scorer

_NOISE_S = 60
_NOISE_FILES = 12


class Cnn(Classifier[Frames]):
    def __init__(self, config: Config, saved: Tensors | None = None) -> None:
        super().__init__(config)
        try:
            self.scorer = Scorer(config.recipe, config.outcomes, under("pictures.", saved) if saved else None)
        except RuntimeError as error:
            raise ModelError(
                f"The {config.recipe.network.name} network needs larger pictures. Set a longer input.window_s."
            ) from error
        if saved:
            self.scorer.load_state_dict(saved)

    def fit(self, lesson: Lesson, progress: Progress, memo: Memo) -> None:
        from spectro.models.loop import train_network
        from spectro.models.pretrained import load_weights

        recipe = self.config.recipe
        if recipe.network.pretrained:
            load_weights(self.scorer.network, recipe.network.pretrained)
        if recipe.augment.noise_folder:
            self.scorer.pictures.noise = self._noise(Path(recipe.augment.noise_folder)) / 10 ** (
                recipe.augment.noise_below_db / 10
            )
        train_network(self.scorer, self.config, *self.readable(lesson, memo), progress)

    def tensors(self) -> Tensors:
        return self.scorer.state_dict()

    def describe(self) -> str:
        network = self.scorer.network
        layers = [layer for layer in network.modules() if isinstance(layer, torch.nn.Conv2d | torch.nn.Linear)]
        convolutions = [
            f"{layer.out_channels} ({layer.kernel_size[0]}x{layer.kernel_size[1]})"
            for layer in layers
            if isinstance(layer, torch.nn.Conv2d)
        ]
        parameters = sum(weights.numel() for weights in network.parameters())
        dense = [str(layer.out_features) for layer in layers if isinstance(layer, torch.nn.Linear)]
        return (
            f"The {self.config.recipe.network.name} CNN, with {parameters:,} parameters. It takes "
            f"{' x '.join(map(str, self.scorer.pictures.shape))} pictures (channels, frequency, time). "
            f"Channels of the convolutions: {', '.join(convolutions)}. "
            f"Outputs of the linear layers: {', '.join(dense)}."
        )

    def _prepare(self, examples: Sequence[Example]) -> Iterator[tuple[Frames | None, int]]:
        pending = iter(examples)
        for clips in decode_batches([example.span for example in examples], self.config.hearing):
            found = [
                self.scorer.pictures.frames(clip.samples, example.fields)
                for clip, example in zip(clips, pending, strict=False)
            ]
            # One block for the batch: thousands of small tensors between large temporaries would fragment the heap.
            parts = torch.cat([frames.values for frames in found], dim=1).split(
                [frames.values.shape[1] for frames in found], dim=1
            )
            for clip, frames, values in zip(clips, found, parts, strict=True):
                yield None if clip.error else Frames(values, frames.start), values.nbytes

    def _score(self, items: list[Frames]) -> Floats:
        return self.scorer.probabilities(items)

    def _noise(self, folder: Path) -> torch.Tensor:
        """The power spectrogram of up to a minute of noise, with a mean of 1 for each file."""
        files = sorted(file for file in folder.rglob("[!.]*") if file.suffix.lower() in AUDIO_SUFFIXES)
        files = files[:: max(len(files) // _NOISE_FILES, 1)]
        spans = [Span(file, 0.0, _NOISE_S / len(files)) for file in files]
        clips = [clip for batch in decode_batches(spans, self.config.hearing) for clip in batch if clip.peak]
        if not clips:
            raise ModelError(f"augment.noise_folder is {folder}, which holds no readable recording.")
        pictures = self.scorer.pictures
        powers = [
            pictures.spectrogram.power(torch.from_numpy(np.ascontiguousarray(clip.samples)).to(pictures.mean.device))
            for clip in clips
        ]
        return torch.cat([power / power.mean() for power in powers], dim=1)
