"""Exact one-sided binomial bounds (Clopper-Pearson). Each fails with probability at most `risk`."""

from scipy.special import betainccinv, betaincinv


def lower_rate(successes: int, trials: int, *, risk: float) -> float:
    return float(betaincinv(successes, trials - successes + 1, risk)) if successes else 0.0


def upper_rate(successes: int, trials: int, *, risk: float) -> float:
    if successes >= trials:
        return 1.0
    return float(betainccinv(successes + 1, trials - successes, risk))
