from dataclasses import replace

import pytest

from tests.worst_cases import BOUNDS, cases, failures
from verifier_client.intervals import lower_rate

DELTA, RUNS = 0.25, 120
CASES = cases()


def is_above_delta(found):
    return lower_rate(found.any_claim, RUNS, risk=0.001) > DELTA


@pytest.mark.parametrize("bound", BOUNDS)
@pytest.mark.parametrize("name", CASES)
def test_the_worst_hypotheses_get_false_certificates_at_most_at_the_rate_delta(name, bound, rng):
    assert not is_above_delta(failures(CASES[name], BOUNDS[bound], delta=DELTA, runs=RUNS, rng=rng))


def test_the_gap_bound_has_no_slack_so_that_twice_the_risk_shows(rng):
    case = CASES["a tie that g breaks the other way"]
    assert failures(case, BOUNDS["gap"], delta=DELTA, runs=RUNS, rng=rng).regret > RUNS * DELTA / 2
    assert is_above_delta(failures(case, BOUNDS["gap"], delta=2 * DELTA, runs=RUNS, rng=rng))


@pytest.mark.parametrize("bound", BOUNDS)
@pytest.mark.parametrize(
    "name", ["g itself, with its best string unlisted", "the same, with ĥ estimated"]
)
def test_a_weakened_mu_is_caught(name, bound, rng):
    def trusting(h, evidence, terms):
        low, high = h.unlisted
        return BOUNDS[bound](replace(h, unlisted=(0.8 * low, 0.8 * high)), evidence, terms)

    found = failures(CASES[name], trusting, delta=DELTA, runs=20, rng=rng)
    assert found.regret == 20


def test_an_overstated_promise_lets_a_wrong_answer_through(rng):
    case = replace(CASES["the same, with 30% flipped, as promised"], promise=0.45, examples=20_000)
    assert failures(case, BOUNDS["gap"], delta=DELTA, runs=10, rng=rng).regret == 10
