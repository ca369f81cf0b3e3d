import numpy as np
import pytest

from spectro.active import linear
from spectro.active.learner import FastLearner
from spectro.active.linear import LinearLearner
from spectro.outcomes import Outcomes

CLIPS, THREE = 3000, Outcomes(3)
RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.integers(3, size=CLIPS)
POINTS = RANDOM.normal(size=(3, 2, 160))[TRUTH] + 4 * RANDOM.normal(size=(CLIPS, 2, 160))
VIEWS = (POINTS / np.linalg.norm(POINTS, axis=2, keepdims=True)).astype(np.float32)


def fit(rows, learner=None, **options):
    return (learner or LinearLearner(VIEWS, np.arange(CLIPS))).fit(rows, TRUTH[rows], THREE, **options)


def test_it_is_as_right_as_the_exact_learner():
    rows = np.arange(60)
    own, exact = fit(rows), fit(rows, FastLearner(VIEWS))
    assert (own.scores.argmax(1) == TRUTH).mean() >= (exact.scores.argmax(1) == TRUTH).mean() - 0.01
    unheard = own.fresh[own.fresh >= 60]
    assert np.corrcoef(own.variance[unheard], exact.variance[unheard])[0, 1] > 0.9


def test_adding_and_removing_labels_ends_where_a_fresh_start_does():
    learner, rows = LinearLearner(VIEWS, np.arange(CLIPS)), np.r_[:500, 520:800]
    for step in (np.arange(440), np.arange(700), np.arange(701)):
        fit(step, learner)
    np.testing.assert_allclose(fit(rows, learner, fully=True).scores, fit(rows).scores, atol=1e-3)


def test_a_labelled_clips_score_is_what_it_would_be_without_its_label():
    assert fit(np.arange(430)).scores[429] == pytest.approx(fit(np.arange(429)).scores[429], abs=1e-3)


def test_the_shortlist_is_fresh_and_passes_over_clips_that_cannot_be_asked_about(monkeypatch):
    monkeypatch.setattr(linear, "_LEAST_SWEEP", 300)
    learner, among = LinearLearner(VIEWS, np.arange(CLIPS)), np.arange(CLIPS) % 2 == 0
    fit(np.arange(430), learner)
    found, exact = fit(np.arange(431), learner, among=among), fit(np.arange(431))
    np.testing.assert_allclose(found.scores[found.fresh], exact.scores[found.fresh], atol=1e-4)
    assert np.abs(found.scores - exact.scores).max() > 1e-3
    margins = np.where(among & (np.arange(CLIPS) > 430), np.diff(np.sort(exact.scores)[:, -2:])[:, 0], np.inf)
    assert set(np.argsort(margins)[:100]) <= set(found.fresh)
