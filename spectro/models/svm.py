"""A support vector machine on MFCC statistics, one class against the rest."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy.fft
import torch
from scipy.spatial.distance import cdist
from scipy.special import softmax

from spectro.active.calibration import fit_sharpness
from spectro.arrays import Floats, under
from spectro.audio.batches import decode_batches
from spectro.models.classifier import Classifier, Config, Example, Lesson, Memo, Progress, Tensors
from spectro.models.pictures import Pictures

_COEFFICIENTS = 20
_PENALTY = 10.0
_FOLDS = 3


class Svm(Classifier[Floats]):
    def __init__(self, config: Config, saved: Tensors | None = None) -> None:
        super().__init__(config)
        unpadded = config.recipe.input.model_copy(update={"window_s": 0.05})
        self._pictures = Pictures(unpadded, under("pictures.", saved) if saved else None)
        self._arrays = {name: tensor.numpy() for name, tensor in under("svm.", saved or {}).items()}

    def fit(self, lesson: Lesson, progress: Progress, memo: Memo) -> None:
        items, lesson = self.readable(lesson, memo)
        values, labels = np.stack(items), lesson.targets.argmax(1)
        mean, spread = values.mean(0), values.std(0) + 1e-6
        values = (values - mean) / spread
        gram, folds = _kernel(values, values), np.random.default_rng(lesson.seed).permutation(len(values)) % _FOLDS
        unseen, outcomes = np.zeros((len(values), len(self.config.classes))), self.config.outcomes
        for fold in range(_FOLDS):
            rest = folds != fold
            coefficients, offsets = self._solve(gram[np.ix_(rest, rest)], labels[rest])
            unseen[~rest] = gram[np.ix_(~rest, rest)] @ coefficients + offsets
            progress((fold + 1) / (_FOLDS + 1), None)
        coefficients, offsets = self._solve(gram, labels)
        sharpness, support = fit_sharpness(outcomes.summed(unseen), labels), coefficients.any(1)
        self._arrays = {"mean": mean, "spread": spread, "support": values[support]}
        self._arrays |= {"coefficients": coefficients[support] * sharpness, "offsets": offsets * sharpness}

    def tensors(self) -> Tensors:
        own = {f"svm.{name}": torch.from_numpy(array) for name, array in self._arrays.items()}
        return own | self._pictures.state_dict(prefix="pictures.")

    def describe(self) -> str:
        return (
            f"An RBF support vector machine with {len(self._arrays['support']):,} support vectors, on the mean, spread "
            f"and range of {_COEFFICIENTS} MFCCs and the spread of their change."
        )

    def _solve(self, gram: Floats, labels: np.ndarray) -> tuple[Floats, Floats]:
        from sklearn.svm import SVC

        classes = len(self.config.classes)
        coefficients, offsets = np.zeros((len(labels), classes)), np.full(classes, -1.0)
        holds = self.config.outcomes.membership[labels] > 0
        offsets[holds.all(0)] = 1.0
        for label in np.flatnonzero(holds.any(0) & ~holds.all(0)):
            machine = SVC(C=_PENALTY, kernel="precomputed").fit(gram, holds[:, label])
            coefficients[machine.support_, label], offsets[label] = machine.dual_coef_[0], machine.intercept_[0]
        return coefficients, offsets

    def _prepare(self, examples: Sequence[Example]) -> Iterator[tuple[Floats | None, int]]:
        for batch in decode_batches([example.span for example in examples], self.config.hearing):
            for clip in batch:
                mfcc = scipy.fft.dct(
                    self._pictures.frames(clip.samples, {}).values.float().numpy(), axis=0, norm="ortho"
                )[:_COEFFICIENTS]
                statistics = np.concatenate([mfcc.mean(1), mfcc.std(1), mfcc.min(1), mfcc.max(1), np.diff(mfcc).std(1)])
                yield None if clip.error else statistics, statistics.nbytes

    def _score(self, items: list[Floats]) -> Floats:
        saved = self._arrays
        similarity = _kernel((np.stack(items) - saved["mean"]) / saved["spread"], saved["support"])
        return softmax(self.config.outcomes.summed(similarity @ saved["coefficients"] + saved["offsets"]), axis=1)


def _kernel(first: Floats, second: Floats) -> Floats:
    return np.exp(-cdist(first, second, "sqeuclidean") / first.shape[1])
