"""The pretrained encoders with the fast learner's head, as a model that can be saved."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import torch
from scipy.special import softmax

from spectro.active.calibration import fit_sharpness
from spectro.active.kernel import kernel
from spectro.active.learner import FastLearner
from spectro.active.space import LANDMARKS, features_in, fit_space
from spectro.arrays import Floats, under
from spectro.audio.span import Hearing
from spectro.encoders.catalogue import pretrained_sources
from spectro.encoders.embedder import Embedder
from spectro.models.classifier import Classifier, Config, Example, Lesson, Memo, Progress, Tensors

Embedding = dict[str, Floats]
_CHUNK = 128


class Transfer(Classifier[Embedding]):
    """The encoders' weights are saved with it, so it loads without the Hub and never meets another revision."""

    def __init__(self, config: Config, saved: Tensors | None = None) -> None:
        super().__init__(config)
        self._saved_encoders = under("encoders.", saved) if saved else None
        self._space = {name: tensor.numpy() for name, tensor in under("space.", saved or {}).items()}
        self._head = {name: tensor.numpy() for name, tensor in under("head.", saved or {}).items()}

    @cached_property
    def _embedder(self) -> Embedder:
        return Embedder(self.config.recipe.encoder, saved=self._saved_encoders)

    def fit(self, lesson: Lesson, progress: Progress, memo: Memo) -> None:
        for start in range(0, len(lesson.examples), _CHUNK):
            self.prepared(lesson.examples[start : start + _CHUNK], memo)
            progress(0.9 * start / len(lesson.examples), None)
        items, lesson = self.readable(lesson, memo)
        order = np.random.default_rng(lesson.seed).permutation(len(items))
        space = fit_space(_stacked([items[row] for row in order[:LANDMARKS]]))
        self._space = {name: array for name, array in space.items() if not name.endswith((":places", ":smoothed"))}
        labels, outcomes = lesson.targets.argmax(1)[order], self.config.outcomes
        learner = FastLearner(features_in(self._space, _stacked([items[row] for row in order]), smoothed=False).views)
        sharpness = fit_sharpness(learner.fit(np.arange(len(labels)), labels, outcomes).scores, labels)
        support, coefficients = learner.head(outcomes.membership[labels] - 1 / outcomes.classes)
        self._head = {"support": support, "coefficients": coefficients, "sharpness": np.array([sharpness], np.float32)}

    def tensors(self) -> Tensors:
        arrays = {f"space.{name}": array for name, array in self._space.items()} | {
            f"head.{name}": array for name, array in self._head.items()
        }
        encoders = self._saved_encoders or self._embedder.tensors()
        return {name: torch.from_numpy(array) for name, array in arrays.items()} | {
            f"encoders.{name}": t for name, t in encoders.items()
        }

    def describe(self) -> str:
        encoders = (
            ", ".join(pretrained_sources(self.config.recipe.without_local_paths().encoder))
            or "built-in spectral features"
        )
        return f"Frozen encoders ({encoders}) with kernel ridge regression on {len(self._head['support']):,} clips."

    def _prepare(self, examples: Sequence[Example]) -> Iterator[tuple[Embedding | None, int]]:
        hearing = Hearing(speed=self.config.speed, channel=self.config.channel)
        for start in range(0, len(examples), _CHUNK):
            embedded = self._embedder.embed([example.span for example in examples[start : start + _CHUNK]], hearing)
            for row, failed in enumerate(embedded.failed):
                item = {name: values[row] for name, values in embedded.parts.items()}
                yield None if failed else item, sum(values.nbytes for values in item.values())

    def _score(self, items: list[Embedding]) -> Floats:
        views = features_in(self._space, _stacked(items), smoothed=False).views.reshape(len(items), -1)
        scores = kernel(views @ self._head["support"].T) @ self._head["coefficients"] + 1 / len(self.config.classes)
        return softmax(self.config.outcomes.summed(scores, neutral=0.5) * self._head["sharpness"], axis=1)


def _stacked(items: list[Embedding]) -> Embedding:
    return {name: np.stack([item[name] for item in items]) for name in items[0]}
