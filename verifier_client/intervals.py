"""Confidence bounds. Each fails with probability at most `risk`.

Those on rates are exact and one-sided (Clopper-Pearson). SciPy has them, but importing it takes
longer than a whole small verification.
"""

import math

import numpy as np


def lower_rate(successes: int, trials: int, *, risk: float) -> float:
    return _rate(-_upper_log_odds(trials - successes, trials, risk)) if successes else 0.0


def upper_rate(successes: int, trials: int, *, risk: float) -> float:
    return _rate(_upper_log_odds(successes, trials, risk)) if successes < trials else 1.0


def chance_level(num_means: int, trials: int, *, variance: float, risk: float) -> float:
    """Return how high the largest of some sample means can be by chance, if all are truly zero.

    This is the sub-Gaussian tail bound, with a union bound over the means.
    """
    return math.sqrt(2 * variance * math.log(num_means / risk) / trials)


def _rate(log_odds: float) -> float:
    return math.exp(-np.logaddexp(0, -log_odds))


def _upper_log_odds(k: int, trials: int, risk: float) -> float:
    """Solve Pr[Binomial ≤ k] = risk by Newton's method.

    The tail's logarithm is concave in the log-odds, so every step lands on the safe side.
    """
    rest = trials - k
    log_choices = math.lgamma(trials + 1) - math.lgamma(k + 1) - math.lgamma(rest + 1)
    steps = np.arange(min(k, 50 + 20 * math.isqrt(min(k, rest))))  # Further terms vanish.
    log_ratios = np.log((k - steps) / (rest + 1 + steps))
    log_odds = math.log((k + 1) / rest)
    for _ in range(100):
        log_top_term = (
            log_choices - k * np.logaddexp(0, -log_odds) - rest * np.logaddexp(0, log_odds)
        )
        relative_tail = 1 + np.exp(np.cumsum(log_ratios - log_odds)).sum()
        excess = log_top_term + math.log(relative_tail) - math.log(risk)
        step = float(excess * relative_tail / (rest * _rate(log_odds)))
        log_odds += step
        if abs(step) < 1e-10:
            break
    return log_odds
