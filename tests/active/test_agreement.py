import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from spectro.active.agreement import alpha, alpha_interval


@given(st.lists(st.lists(st.integers(0, 3), min_size=2, max_size=5), min_size=1, max_size=30))
def test_alpha_agrees_with_an_independent_implementation(clips):
    counts = np.array([np.bincount(answers, minlength=4) for answers in clips])
    assume(np.count_nonzero(counts.sum(0)) > 1)
    assert alpha(counts) == pytest.approx(krippendorff.alpha(value_counts=counts, level_of_measurement="nominal"))


def test_there_is_no_figure_where_it_would_mean_nothing():
    assert alpha(np.array([[2, 0], [3, 0]])) is None
    assert alpha_interval(np.array([[2, 0], [0, 2]])) is None


def test_the_interval_holds_the_true_value_in_most_samples():
    random, covered = np.random.default_rng(0), 0
    for _ in range(60):
        answers = random.integers(2, size=(80, 1)) ^ (random.random((80, 2)) < 0.1)
        low, high = alpha_interval(np.stack([2 - answers.sum(1), answers.sum(1)], axis=1))
        covered += low <= (1 - 2 * 0.1) ** 2 <= high
    assert covered >= 52
