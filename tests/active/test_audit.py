import numpy as np
import pytest

from spectro.active.audit import FIRST_STAKE, clean_draws, error_budget, run_test


def test_a_clean_audit_costs_about_three_over_the_bound():
    assert clean_draws(pool_size=100, budget=2) == pytest.approx(65, abs=4)
    assert clean_draws(pool_size=100_000, budget=2000) == pytest.approx(3.3 / 0.02, rel=0.05)


def test_the_stake_shrinks_by_the_lowest_wealth():
    rate = 11 / 1000
    standing = run_test([False, True, False], pool_size=1000, budget=10, stake=FIRST_STAKE)
    assert standing.outcome is None
    assert standing.stake == pytest.approx(FIRST_STAKE * 0.3 * (1 - 0.3 * rate) / (1 - rate) / 2)


def test_two_early_mismatches_end_it_and_later_answers_do_not_count():
    standing = run_test([True, True, *[False] * 900], pool_size=1000, budget=50, stake=FIRST_STAKE)
    assert (standing.outcome, standing.draws) == ("failed", 2)


def test_it_passes_when_no_more_than_the_budget_is_left():
    assert run_test([], pool_size=3, budget=3, stake=1e-9).outcome == "passed"
    assert run_test([True], pool_size=4, budget=3, stake=1e-9).outcome == "passed"


@pytest.mark.parametrize(("pool", "budget"), [(100, 2), (1000, 20), (300, 60)])
def test_a_pool_just_over_the_limit_rarely_passes_however_often_it_is_tried(pool, budget):
    random, wrong, runs = np.random.default_rng(0), 0, 3000
    for _ in range(runs):
        stake = FIRST_STAKE
        for _ in range(4):
            errors = (random.permutation(pool) <= budget + 1).tolist()
            standing = run_test(errors, pool_size=pool, budget=budget, stake=stake)
            stake = standing.stake
            if standing.outcome == "passed":
                wrong += sum(errors[standing.draws :]) > budget
                break
    assert 0 < wrong / runs <= 0.05


@pytest.mark.parametrize(("counts", "budget"), [((), 29), ((500, 500), 29), ((990, 10), 10), ((1000, 0), 8)])
def test_the_budget_tightens_to_the_smallest_class_but_not_below_a_quarter(counts, budget):
    assert error_budget(0.29, 100, class_counts=counts) == budget
