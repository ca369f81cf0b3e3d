"""Pictures and a network together: all that turns samples into probabilities."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from spectro.arrays import Floats
from spectro.hardware import best_device
from spectro.models.networks import NETWORKS
from spectro.models.pictures import Frames, Pictures
from spectro.models.recipe import Recipe
from spectro.outcomes import Outcomes

_BATCH_PIXELS = 2**19


class Scorer(torch.nn.Module):
    def __init__(
        self, recipe: Recipe, outcomes: Outcomes, saved_pictures: Mapping[str, torch.Tensor] | None = None
    ) -> None:
        super().__init__()
        self.pictures = Pictures(recipe.input, saved_pictures)
        options = {} if recipe.network.dropout is None else {"dropout": recipe.network.dropout}
        self.network = NETWORKS[recipe.network.name](self.pictures.shape, outcomes.classes, **options)
        self.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.outcomes = outcomes
        self.device = best_device()
        self.to(self.device).eval()
        self._independent_outputs = recipe.schedule.loss == "binary-cross-entropy"

    def test_pictures(self, windows: Sequence[torch.Tensor]) -> torch.Tensor:
        """Stored noise starts at a point that depends on the window alone, so a prediction repeats."""
        batch = torch.stack(list(windows))
        offsets = batch.view(torch.int16).sum((1, 2), dtype=torch.long).abs()
        return self.pictures.finish(self.pictures.add_noise(batch.to(self.device).float(), offsets))

    @torch.inference_mode()
    def probabilities(self, clips: Sequence[Frames]) -> Floats:
        """(clips, outcomes): the mean over each clip's windows."""
        starts = [self.pictures.starts(clip) for clip in clips]
        windows = [self.pictures.window(clip, start) for clip, own in zip(clips, starts, strict=True) for start in own]
        size = max(_BATCH_PIXELS // (self.pictures.shape[1] * self.pictures.shape[2]), 1)
        logits = torch.cat(
            [self.network(self.test_pictures(windows[at : at + size])) for at in range(0, len(windows), size)]
        )
        if self._independent_outputs and not self.outcomes.combinations:
            logits = torch.nn.functional.logsigmoid(logits)
        probabilities = torch.from_numpy(self.outcomes.summed(logits.cpu().numpy())).softmax(1).numpy()
        counts = np.array([len(own) for own in starts])
        return np.add.reduceat(probabilities, counts.cumsum() - counts) / counts[:, None]
