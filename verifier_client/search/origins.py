"""Which samples are noisy copies of the strings found so far, and which are strays."""

import math

import numpy as np
from numpy.typing import NDArray

from shared import bits
from shared.bits import Floats, Rows
from verifier_client.polynomial import Polynomial
from verifier_client.search.signs import to_signs

# The flip rate is fitted on this grid, which is finest where the likelihood changes fastest.
_FLIP_RATES = np.array([0.01, 0.04, 0.1, 0.17, 0.25, 0.33, 0.4, 0.45, 0.48])
# At higher flip rates, any samples whose bits lean towards 0 pass for copies of the zero string.
_CLEAR_COPIES = 0.25
# Tracing costs samples × strings, and lighter strings than these are seldom drawn.
MOST_STRINGS = 256
_DECISIVE = 4.0  # Nats: odds of about 50 to 1.


def strays(rows: Rows, p: Polynomial) -> NDArray[np.bool]:
    """Return which samples are likelier to be uniform bits than copies of p's strings."""
    ratios = _likelihood_ratios(rows, p)
    is_stray: NDArray[np.bool] = ratios[:, _log_likelihoods(ratios, 0.5).argmax()] < 1
    return is_stray


def has_fewer_strays(rows: Rows, p: Polynomial, *, share: float) -> bool:
    """Whether the samples are clearly better explained by half this share of strays, or less."""
    ratios = _likelihood_ratios(rows, p)
    close = ratios[:, _FLIP_RATES <= _CLEAR_COPIES]
    fewer = max(_log_likelihoods(close, share / divisor).max() for divisor in (2, 20))
    return bool(fewer > _log_likelihoods(ratios, share).max() + _DECISIVE)


def look_uniform(rows: Rows, n: int) -> bool:
    """Whether no bit is biased and no two are correlated, by a χ² test at two deviations."""
    signs = np.pad(to_signs(rows, n), ((0, 0), (1, 0)), constant_values=1)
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


def _log_likelihoods(ratios: Floats, stray_share: float) -> Floats:
    totals: Floats = np.log(stray_share + (1 - stray_share) * ratios).sum(axis=0)
    return totals
