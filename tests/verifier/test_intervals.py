"""Confidence bounds, against SciPy."""

import pytest
from scipy.stats import beta

from verifier_client.intervals import lower_rate, upper_rate


@pytest.mark.parametrize("trials", [1, 7, 333, 10**5, 10**9])
@pytest.mark.parametrize("risk", [0.9, 0.3, 0.01, 1e-12])
def test_binomial_bounds_are_beta_quantiles(trials, risk):
    for k in {0, 1, trials // 10, trials // 2, trials - 1, trials}:
        upper = beta.isf(risk, k + 1, trials - k) if k < trials else 1
        lower = beta.ppf(risk, k, trials - k + 1) if k else 0
        assert upper_rate(k, trials, risk=risk) == pytest.approx(upper, rel=1e-6)
        assert lower_rate(k, trials, risk=risk) == pytest.approx(lower, rel=1e-6)
