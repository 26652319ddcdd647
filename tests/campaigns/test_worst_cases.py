from dataclasses import replace

import pytest

from benchmarks.worst_cases import BOUNDS, cases, failures, polynomial
from verifier_client.intervals import lower_rate

DELTA, RUNS = 0.25, 200
CASES = cases()


def is_above_delta(found):
    return lower_rate(found.any_claim, RUNS, risk=0.001) > DELTA


@pytest.mark.parametrize("bound", BOUNDS)
@pytest.mark.parametrize("name", CASES)
def test_the_worst_polynomials_get_false_certificates_at_most_at_the_rate_delta(name, bound, rng):
    assert not is_above_delta(failures(CASES[name], BOUNDS[bound], delta=DELTA, runs=RUNS, rng=rng))


def test_the_cases_cover_both_kinds_of_polynomial():
    assert {polynomial(case).is_boolean for case in CASES.values()} == {True, False}


def test_the_boolean_bound_has_no_slack_so_that_twice_the_risk_shows(rng):
    case = CASES["a tie that g breaks the other way"]
    assert failures(case, BOUNDS["gap"], delta=DELTA, runs=RUNS, rng=rng).regret > RUNS * DELTA / 2
    assert is_above_delta(failures(case, BOUNDS["gap"], delta=2 * DELTA, runs=RUNS, rng=rng))


@pytest.mark.parametrize("bound", BOUNDS)
def test_a_bound_that_overrates_its_evidence_is_caught_off_the_boolean_path(bound, rng):
    def overconfident(p, evidence, delta):
        return BOUNDS[bound](p, replace(evidence, num_examples=10**9), delta)

    case = CASES["a tie, scaled just off ±1"]
    assert is_above_delta(failures(case, overconfident, delta=DELTA, runs=RUNS, rng=rng))
