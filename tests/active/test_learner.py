import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from spectro.active.calibration import calibrate, calibration_error, fit_sharpness
from spectro.active.kernel import fit_kernel, kernel
from spectro.active.learner import BROKEN, FastLearner
from spectro.outcomes import Outcomes


def clouds(labels, spread, seed=0):
    random = np.random.default_rng(seed)
    points = random.normal(size=(labels.max() + 1, 12))[labels] + spread * random.normal(size=(len(labels), 12))
    return (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)[:, None]


LABELS = np.arange(600) % 3
VIEWS = clouds(LABELS, 1.5)


def reference(rows, asked):
    flat = VIEWS[:, 0].astype(float)
    ridge = fit_kernel(VIEWS[:250], np.eye(3)[LABELS[:250]] - 1 / 3)[1]  # It was last fitted at 250 labels.
    model = KernelRidge(ridge, kernel="precomputed").fit(
        kernel(flat[rows] @ flat[rows].T), np.eye(3)[LABELS[rows]] - 1 / 3
    )
    return model.predict(kernel(flat[asked] @ flat[rows].T)) + 1 / 3


def test_scores_are_kernel_ridge_and_labelled_clips_are_left_out():
    rows = np.arange(300)
    scores = FastLearner(VIEWS).fit(rows, LABELS[rows], Outcomes(3)).scores
    np.testing.assert_allclose(scores[300:], reference(rows, np.arange(300, 600)), atol=5e-3)
    np.testing.assert_allclose(scores[[7]], reference(np.delete(rows, 7), [7]), atol=5e-3)


def test_adding_and_undoing_labels_ends_where_starting_afresh_does():
    views = np.concatenate([VIEWS, clouds(LABELS, 4, seed=1)], axis=1)
    learner, final = FastLearner(views), np.r_[0:35, 90:95]
    for rows in [*(np.arange(count) for count in range(45)), final]:
        stepwise = learner.fit(rows, LABELS[rows], Outcomes(3))
    afresh = FastLearner(views).fit(final, LABELS[final], Outcomes(3))
    np.testing.assert_allclose(stepwise.scores, afresh.scores, atol=2e-3)
    np.testing.assert_allclose(stepwise.variance, afresh.variance, atol=2e-3)


def test_the_view_that_tells_the_classes_apart_gets_the_weight():
    views = np.concatenate([clouds(np.arange(60) // 20, 0.5), clouds(LABELS[:60], 0.5, seed=1)], axis=1)
    assert fit_kernel(views, np.eye(3)[LABELS[:60]] - 1 / 3)[0][1] > 0.8


def test_clips_like_a_broken_one_look_broken():
    brokenness = FastLearner(clouds(LABELS, 0.2)).fit(np.arange(3), np.array([0, 1, BROKEN]), Outcomes(2)).brokenness
    assert brokenness[3:][LABELS[3:] == 2].min() > brokenness[3:][LABELS[3:] != 2].max()


def test_confidence_is_calibrated():
    rows = np.arange(200)
    scores = FastLearner(VIEWS).fit(rows, LABELS[rows], Outcomes(3)).scores
    probabilities = calibrate(scores, rows, LABELS[rows], np.zeros(200, bool))[0][200:]
    assert calibration_error(probabilities.max(1), probabilities.argmax(1) == LABELS[200:]) < 0.07


def test_a_few_easy_labels_do_not_give_certainty():
    sharpness = fit_sharpness(np.eye(2)[np.arange(10) % 2], np.arange(10) % 2)
    assert 1 / (1 + np.exp(-sharpness)) == pytest.approx(11 / 12, abs=0.01)


def test_the_share_of_wrong_imported_labels_is_estimated():
    given, rows = np.where(np.arange(600) % 10 == 0, (LABELS + 1) % 3, LABELS), np.arange(600)
    scores = FastLearner(clouds(LABELS, 0.4)).fit(rows, given, Outcomes(3)).scores
    assert calibrate(scores, rows, given, np.ones(600, bool))[1] == pytest.approx(0.1, abs=0.02)
