"""Tests on the samples alone: for outliers from the strings found so far, and for pure noise."""

import math

import numpy as np
from numpy.typing import NDArray

from shared import bits
from shared.bits import Floats, Rows
from verifier_client.polynomial import Polynomial

# The flip rate is fitted on this grid, which is finest where the likelihood changes fastest.
_FLIP_RATES = np.array([0.01, 0.04, 0.1, 0.17, 0.25, 0.33, 0.4, 0.45, 0.48])
# At higher flip rates, any samples whose bits lean towards 0 pass for copies of the zero string.
LIGHT_NOISE = 0.25
# A test costs samples × strings, and lighter strings than these are seldom drawn.
MOST_STRINGS = 256
_DECISIVE = 4.0  # In nats: odds of about 50 to 1.


def outliers(rows: Rows, p: Polynomial) -> NDArray[np.bool]:
    """Return which samples are likelier to be uniform bits than copies of p's strings."""
    ratios = _likelihood_ratios(rows, p)
    is_outlier: NDArray[np.bool] = ratios[:, _log_likelihoods(ratios, 0.5).argmax()] < 1
    return is_outlier


def has_fewer_outliers(rows: Rows, p: Polynomial, *, share: float) -> bool:
    """Whether the samples are clearly better explained by half this share of outliers, or less."""
    ratios = _likelihood_ratios(rows, p)
    close = ratios[:, _FLIP_RATES <= LIGHT_NOISE]
    fewer = max(_log_likelihoods(close, share / divisor).max() for divisor in (2, 20))
    return bool(fewer > _log_likelihoods(ratios, share).max() + _DECISIVE)


def look_independent(rows: Rows, n: int, *, rate: float = 0.5) -> bool:
    """Whether all bits are 1 at this rate and no two are correlated, by a χ² test at 2σ."""
    standardised = (bits.unpack(rows, n) - np.float32(rate)) / math.sqrt(rate * (1 - rate))
    signs = np.pad(standardised, ((0, 0), (1, 0)), constant_values=1)
    freedom = n * (n + 1) / 2
    chi_square = float(np.square(np.triu(signs.T @ signs, 1)).sum()) / len(rows)
    return chi_square < freedom + 2 * math.sqrt(2 * freedom)


def _likelihood_ratios(rows: Rows, p: Polynomial) -> Floats:
    """Return how much likelier each sample is as a copy than as uniform bits, at each flip rate."""
    p = p.heaviest(MOST_STRINGS)
    weights = p.coefficients**2
    flips = np.arange(p.n + 1)[:, None]
    logs = flips * np.log(2 * _FLIP_RATES) + (p.n - flips) * np.log(2 - 2 * _FLIP_RATES)
    slots = bits.distances(rows, p.strings) + (p.n + 1) * np.arange(len(rows))[:, None]
    shares = np.tile(weights / weights.sum(), len(rows))
    histograms = np.bincount(slots.ravel(), shares, len(rows) * (p.n + 1))
    ratios: Floats = histograms.reshape(len(rows), -1) @ np.exp(logs.clip(-100, 600))
    return ratios


def _log_likelihoods(ratios: Floats, outlier_share: float) -> Floats:
    totals: Floats = np.log(outlier_share + (1 - outlier_share) * ratios).sum(axis=0)
    return totals
