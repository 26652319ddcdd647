"""From tallied examples to a ±1 table over the forms, and so to a Boolean polynomial."""

import math

import numpy as np

from shared import bits, gf2
from shared.bits import Floats
from verifier_client.polynomial import Polynomial
from verifier_client.search.forms import Forms

_DECISIVE = 7.0
_ROUNDS = 20


def boolean_polynomial(forms: Forms, n: int) -> Polynomial:
    """Return the likeliest Boolean function of the forms, with exact dyadic coefficients."""
    parity, forms = forms.without_parity()
    # Labels flipped at rate λ agree to (1 − 2λ)², and each is worth atanh(1 − 2λ) as a vote.
    votes = math.atanh(math.sqrt(min(max(forms.agreement, 0.05), 1 - 1e-6))) * forms.sums
    if abs(votes).min() < _DECISIVE:
        votes = votes + _spectral_votes(votes)
    spectrum = gf2.walsh(np.where(votes < 0, -1.0, 1.0)) / len(votes)
    strings = gf2.span(bits.from_ints(forms.strings, n)) ^ bits.from_ints([parity], n)
    return Polynomial(n, strings[spectrum != 0], spectrum[spectrum != 0])


def _spectral_votes(votes: Floats) -> Floats:
    """Return what the other cells say of each cell, if the table's spectrum is sparse.

    Two estimators take turns (vector approximate message passing): one knows that the cells are
    ±1, and the other learns how sparse the coefficients are. Each hands on only what it adds.
    """
    root = math.sqrt(len(votes))
    scales = np.append(0, 4.0 ** np.arange(-2, math.log(len(votes), 4) + 1))[:, None]
    shares = np.full_like(scales, 1 / len(scales))
    mean, variance = np.zeros(len(votes)), 1.0
    for _ in range(_ROUNDS):
        cells = np.tanh(votes + mean / variance)
        if (doubt := float(np.mean(1 - cells**2))) < 1e-4:
            break
        seen, noise = _news(cells, doubt, mean, variance)
        spectrum, doubt, shares = _denoise(gf2.walsh(seen) / root, noise, scales, shares)
        mean, variance = _news(gf2.walsh(spectrum) / root, doubt, seen, noise)
    return (mean / variance).clip(-_DECISIVE, _DECISIVE)


def _news(estimate: Floats, doubt: float, given: Floats, variance: float) -> tuple[Floats, float]:
    """Divide a Gaussian estimate by the Gaussian that it was given."""
    kept = min(max(doubt / variance, 1e-3), 0.95)
    return (estimate - kept * given) / (1 - kept), variance * kept / (1 - kept)


def _denoise(
    spectrum: Floats, noise: float, scales: Floats, shares: Floats
) -> tuple[Floats, float, Floats]:
    """Return the posterior mean and variance under a mixture of Gaussians, and its new shares."""
    fits = -(spectrum**2 / (scales + noise) + np.log(scales + noise)) / 2
    fits = np.exp((fits - fits.max(axis=0)).clip(-60))
    for _ in range(3):
        owed = shares * fits / (shares.T @ fits)
        shares = owed.mean(axis=1, keepdims=True) + 1e-9
    shrinks = (scales / (scales + noise))[:, 0]
    shrink = shrinks @ owed
    doubt = noise * shrink + spectrum**2 * (shrinks**2 @ owed - shrink**2)
    return shrink * spectrum, float(doubt.mean()), shares
