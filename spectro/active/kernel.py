"""The kernel between clips, and how much each view counts in it."""

import numpy as np
import scipy.linalg
import scipy.optimize
from scipy.special import softmax

from spectro.arrays import Floats

RIDGE = 0.02
_SHARPNESS = 0.5
_PRIOR_STRENGTH = 1.0


def kernel(cosines: Floats) -> Floats:
    return np.exp(_SHARPNESS * (cosines - 1))


def fit_view_weights(views: Floats, targets: Floats) -> Floats:
    """The weights under which the labels are likeliest, as a Gaussian process: (labels, views, size) -> (views,).

    A normal prior on their logarithms keeps them near equal while labels are few.
    """
    count = len(views)
    by_view = views.transpose(1, 0, 2)
    cosines = (by_view @ by_view.transpose(0, 2, 1)).reshape(len(by_view), -1).astype(np.float64)
    freedom = max(int((targets > 0).any(0).sum()) - 1, 1)

    def cost(logits: Floats) -> tuple[float, Floats]:
        weights = softmax(logits)
        gram = kernel((weights @ cosines).reshape(count, count))
        factor = scipy.linalg.cho_factor(gram + RIDGE * np.eye(count), check_finite=False)
        inverse = scipy.linalg.cho_solve(factor, np.eye(count), check_finite=False)
        solved = inverse @ targets
        misfit = (solved * targets).sum()
        value = freedom * (np.log(np.diag(factor[0])).sum() + count / 2 * np.log(misfit))
        slope = cosines @ ((inverse - count / misfit * solved @ solved.T) * gram).ravel() * (freedom * _SHARPNESS / 2)
        return value + _PRIOR_STRENGTH / 2 * logits @ logits, weights * (
            slope - weights @ slope
        ) + _PRIOR_STRENGTH * logits

    best = scipy.optimize.minimize(cost, np.zeros(len(cosines)), jac=True, method="L-BFGS-B", options={"maxiter": 20})
    return softmax(best.x).astype(np.float32)
