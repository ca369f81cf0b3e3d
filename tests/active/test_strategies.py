from dataclasses import replace

import numpy as np
import pytest

from spectro.active.strategies import STRATEGIES, Evidence

every_strategy = pytest.mark.parametrize("strategy", STRATEGIES.values(), ids=STRATEGIES)


def evidence(probabilities):
    probabilities = np.array(probabilities, np.float32)
    return Evidence(probabilities, np.ones(len(probabilities)), np.linspace(0, 1, len(probabilities)))


@every_strategy
@pytest.mark.parametrize("classes", [2, 50])
def test_every_clip_gets_a_finite_number_that_is_its_own(strategy, classes):
    whole = evidence([*np.random.default_rng(0).dirichlet(np.ones(classes), 20), np.eye(classes)[0]])
    before = whole.probabilities.copy()
    priority = strategy(whole)
    assert priority.shape == (21,)
    assert np.isfinite(priority).all()
    np.testing.assert_array_equal(whole.probabilities, before)
    backwards = Evidence(whole.probabilities[::-1, ::-1], whole.variance[::-1], whole.chance[::-1])
    np.testing.assert_allclose(strategy(backwards)[::-1], priority, rtol=1e-5)


@pytest.mark.parametrize("name", sorted(STRATEGIES.keys() - {"random"}))
def test_a_doubtful_clip_goes_before_a_sure_one(name):
    assert STRATEGIES[name](evidence([[0.98, 0.01, 0.01], [0.4, 0.35, 0.25]])).argmin() == 1


def test_the_strategies_differ_as_their_names_say():
    clips = evidence([[0.99, 0.01, 0, 0], [0.5, 0.49, 0.01, 0], [0.45, 0.19, 0.18, 0.18], [0.42, 0.38, 0.2, 0]])
    firsts = {name: STRATEGIES[name](clips).argmin() for name in ("random", "margin", "entropy", "least-confident")}
    assert firsts == {"random": 0, "margin": 1, "entropy": 2, "least-confident": 3}
    assert STRATEGIES["band"](replace(clips, band=(0.44, 0.46))).argmin() == 2
    assert STRATEGIES["diverse"](replace(clips, variance=np.array([1, 0.001, 1, 1]))).argmin() == 3
    assert STRATEGIES["disagreement"](replace(clips, second_opinion=np.eye(4)[[1, 0, 0, 0]])).argmin() == 0
