"""The kernel between clips, and how much each view counts in it."""

import numpy as np
import scipy.linalg
import scipy.optimize
import threadpoolctl
from scipy.special import softmax

from spectro.arrays import Floats

LEAST_RIDGE = 0.02
_MOST_RIDGE = 2.0
_SHARPNESS = 0.5
_PRIOR_STRENGTH = 1.0


def kernel(cosines: Floats) -> Floats:
    return np.exp(_SHARPNESS * (cosines - 1))


def fit_kernel(views: Floats, targets: Floats) -> tuple[Floats, float]:
    """The view weights and the ridge under which the labels are likeliest, as a Gaussian process.

    `views` is (labels, views, size). A normal prior on the logarithms keeps the weights near equal while labels
    are few, and the ridge small unless some labels are wrong.
    """
    count = len(views)
    by_view = views.transpose(1, 0, 2)
    cosines = (by_view @ by_view.transpose(0, 2, 1)).reshape(len(by_view), -1).astype(np.float64)
    freedom = targets.shape[1] - 1

    def cost(logs: Floats) -> tuple[float, Floats]:
        weights, ridge = softmax(logs[1:]), LEAST_RIDGE * np.exp(logs[0])
        gram = kernel((weights @ cosines).reshape(count, count))
        factor = scipy.linalg.cho_factor(gram + ridge * np.eye(count), check_finite=False)
        inverse = scipy.linalg.cho_solve(factor, np.eye(count), check_finite=False)
        solved = inverse @ targets
        misfit = (solved * targets).sum()
        value = freedom * (np.log(np.diag(factor[0])).sum() + count / 2 * np.log(misfit))
        by_entry = freedom / 2 * (inverse - count / misfit * solved @ solved.T)
        by_weight = _SHARPNESS * cosines @ (by_entry * gram).ravel()
        slope = np.append(ridge * np.trace(by_entry), weights * (by_weight - weights @ by_weight))
        return value + _PRIOR_STRENGTH / 2 * logs @ logs, slope + _PRIOR_STRENGTH * logs

    bounds = [(0, np.log(_MOST_RIDGE / LEAST_RIDGE)), *[(None, None)] * len(cosines)]
    with threadpoolctl.threadpool_limits(1, "blas"):  # NumPy and SciPy each have one, and their idle threads spin.
        logs = scipy.optimize.minimize(cost, np.zeros(len(bounds)), jac=True, bounds=bounds, options={"maxiter": 25}).x
    return softmax(logs[1:]).astype(np.float32), float(LEAST_RIDGE * np.exp(logs[0]))
