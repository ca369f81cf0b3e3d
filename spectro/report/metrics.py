"""`evaluate` modules that work offline. Each takes probabilities, true outcomes and a weight for each clip."""

from typing import Any

import datasets
import evaluate
import numpy as np

from spectro.active.calibration import calibration_bins, calibration_error
from spectro.arrays import Floats, Ints
from spectro.report.intervals import weighted_share


class _Weighted(evaluate.Metric):
    def __init__(self, membership: Floats) -> None:
        """`membership` is (outcomes, classes). With one label on each clip it is the identity."""
        super().__init__(keep_in_memory=True)
        self._membership = membership

    def _info(self) -> Any:
        number = datasets.Value("float64")
        features = datasets.Features(
            predictions=datasets.Sequence(number), references=datasets.Value("int64"), weights=number
        )
        return evaluate.MetricInfo(description=self.__doc__ or "", citation="", features=features)

    def _compute(self, predictions: Any, references: Any, weights: Any) -> dict[str, Any]:
        return self._measure(*(np.array(list(column)) for column in (predictions, references, weights)))

    def _measure(self, probabilities: Floats, truth: Ints, weights: Floats) -> dict[str, Any]:
        raise NotImplementedError


class Accuracy(_Weighted):
    """Accuracy with its interval."""

    def _measure(self, probabilities: Floats, truth: Ints, weights: Floats) -> dict[str, Any]:
        return {"accuracy": weighted_share(probabilities.argmax(1) == truth, weights)}


class Confusion(_Weighted):
    """The confusion matrix and all that follows from it, per class and averaged."""

    def _measure(self, probabilities: Floats, truth: Ints, weights: Floats) -> dict[str, Any]:
        predicted, matrix = probabilities.argmax(1), np.zeros((probabilities.shape[1],) * 2)
        np.add.at(matrix, (truth, predicted), weights)
        is_true, is_said = self._membership[truth].T > 0, self._membership[predicted].T > 0
        hits, true, said, classes = (
            (is_true & is_said) @ weights,
            is_true @ weights,
            is_said @ weights,
            range(len(is_true)),
        )
        ratios = {
            "precision": hits / said.clip(1e-12),
            "recall": hits / true.clip(1e-12),
            "f1": 2 * hits / (true + said).clip(1e-12),
        }
        present = true + said > 0
        return {
            "confusion": matrix.tolist(),
            "precision": [weighted_share(is_true[c], weights * is_said[c]) for c in classes],
            "recall": [weighted_share(is_said[c], weights * is_true[c]) for c in classes],
            "specificity": [weighted_share(~is_said[c], weights * ~is_true[c]) for c in classes],
            "f1": [float(ratios["f1"][c]) if present[c] else None for c in classes],
            "macro": {name: float(values[present].mean()) for name, values in ratios.items()},
            "weighted": {name: float(np.average(values, weights=true)) for name, values in ratios.items()},
        }


class Roc(_Weighted):
    """Each class against the rest: the curve as (false positive rates, true positive rates), and the area under it."""

    def _measure(self, probabilities: Floats, truth: Ints, weights: Floats) -> dict[str, Any]:
        curves: list[tuple[Floats, Floats] | None] = []
        for holds, scores in zip(self._membership[truth].T > 0, (probabilities @ self._membership).T, strict=True):
            rank = np.unique(-scores, return_inverse=True)[1]
            false, true = (np.append(0, np.bincount(rank, weights * side).cumsum()) for side in (~holds, holds))
            curves.append((false / false[-1], true / true[-1]) if false[-1] and true[-1] else None)
        return {"roc": curves, "auc": [curve and float(np.trapezoid(curve[1], curve[0])) for curve in curves]}


class Calibration(_Weighted):
    """The expected calibration error, and each bin's mean confidence and accuracy."""

    def _measure(self, probabilities: Floats, truth: Ints, weights: Floats) -> dict[str, Any]:
        confidence, right = probabilities.max(1), probabilities.argmax(1) == truth
        return {
            "calibration_error": calibration_error(confidence, right, weights=weights),
            "reliability": calibration_bins(confidence, right, weights=weights),
        }


def measure(probabilities: Floats, truth: Ints, weights: Floats, membership: Floats) -> dict[str, Any]:
    modules = evaluate.combine([module(membership) for module in (Accuracy, Confusion, Roc, Calibration)])
    return dict(
        modules.compute(predictions=probabilities.tolist(), references=truth.tolist(), weights=weights.tolist())
    )
