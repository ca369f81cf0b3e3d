"""The end of the generated predict.py."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import safetensors.torch

from spectro.arrays import under
from spectro.audio.batches import decode_batches
from spectro.audio.span import Hearing, Span
from spectro.models.scorer import Scorer
from spectro.outcomes import Outcomes


def predict(file: str) -> dict[str, float]:
    """The probability of each class for one clip."""
    folder = Path(__file__).parent
    config = json.loads((folder / "config.json").read_bytes(), object_hook=lambda values: SimpleNamespace(**values))
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    outcomes = Outcomes(len(config.classes), config.combinations)
    scorer = Scorer(config.recipe, outcomes, under("pictures.", weights))
    scorer.load_state_dict(weights)
    [[clip]] = decode_batches([Span(Path(file))], Hearing(config.recipe.input.rate, config.speed, config.channel))
    if clip.error:
        raise clip.error
    [row] = scorer.probabilities([scorer.pictures.frames(clip.samples, {})])
    return dict(zip(config.classes, (row @ outcomes.membership).tolist(), strict=True))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(name, json.dumps(predict(name)))
