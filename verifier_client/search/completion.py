"""From the examples in each cell to a whole ±1 table: empty and uncertain cells are inferred."""

import math

import numpy as np

from shared import bits, gf2
from shared.bits import Floats
from verifier_client.polynomial import Polynomial
from verifier_client.search.elimination import interpolate
from verifier_client.search.spans import Span

# A cell's *field* is half the log-odds that it is +1. A field of 7 has the wrong sign once in a
# million, so that cell needs no help from the others.
_CERTAIN = 7.0
# Message passing settles within about ten rounds, and fitting the mixture within three steps.
_ROUNDS, _EM_STEPS = 20, 3


def complete(span: Span, n: int) -> Polynomial:
    """Return the likeliest Boolean function of the span's forms."""
    if span.agreement == 1 and not span.counts.all():
        table = interpolate(span.sums < 0, span.counts > 0)
        if table is not None:
            return boolean_polynomial(list(span.forms), 1.0 - 2 * table, n)
    parity, span = span.without_parity()
    # If labels are flipped at rate λ, `agreement` is (1 − 2λ)², and each label adds atanh(1 − 2λ)
    # to its cell's field. The clipping keeps that positive and finite.
    fields = math.atanh(math.sqrt(min(max(span.agreement, 0.05), 1 - 1e-6))) * span.sums
    if abs(fields).min() < _CERTAIN:
        fields = fields + _fields_from_spectrum(fields)
    p = boolean_polynomial(list(span.forms), fields, n)
    return Polynomial(n, p.strings ^ bits.from_ints([parity], n), p.coefficients)


def boolean_polynomial(forms: list[int], scores: Floats, n: int) -> Polynomial:
    """Return the exact Fourier expansion of the table that has the sign of each cell's score."""
    spectrum = gf2.walsh(np.where(scores < 0, -1.0, 1.0)) / len(scores)
    strings = gf2.span(bits.from_ints(forms, n))
    return Polynomial(n, strings[spectrum != 0], spectrum[spectrum != 0])


def _fields_from_spectrum(fields: Floats) -> Floats:
    """Return the field that the other cells give each cell, if the table's spectrum is sparse.

    Two estimators take turns (vector approximate message passing): one knows that the cells are
    ±1, and the other learns how sparse the coefficients are. Each passes on only the information
    that it added, which `_extrinsic` computes.
    """
    root = math.sqrt(len(fields))
    # The prior on a coefficient mixes zero with Gaussians, up to one that holds all the weight.
    scales = np.append(0, 4.0 ** np.arange(-2, math.log(len(fields), 4) + 1))[:, None]
    shares = np.full_like(scales, 1 / len(scales))
    mean, variance = np.zeros(len(fields)), 1.0
    for _ in range(_ROUNDS):
        cells = np.tanh(fields + mean / variance)
        if (cell_variance := float(np.mean(1 - cells**2))) < 1e-4:
            break
        seen, noise = _extrinsic(cells, cell_variance, mean, variance)
        spectrum, spread, shares = _denoise(gf2.walsh(seen) / root, noise, scales, shares)
        mean, variance = _extrinsic(gf2.walsh(spectrum) / root, spread, seen, noise)
    return (mean / variance).clip(-_CERTAIN, _CERTAIN)


def _extrinsic(
    mean: Floats, variance: float, prior_mean: Floats, prior_variance: float
) -> tuple[Floats, float]:
    """Divide a Gaussian posterior by its prior. The clipping keeps the quotient proper."""
    ratio = min(max(variance / prior_variance, 1e-3), 0.95)
    return (mean - ratio * prior_mean) / (1 - ratio), prior_variance * ratio / (1 - ratio)


def _denoise(
    spectrum: Floats, noise: float, scales: Floats, shares: Floats
) -> tuple[Floats, float, Floats]:
    """Return the posterior mean and variance under a mixture of Gaussians, and its new shares."""
    logs = -(spectrum**2 / (scales + noise) + np.log(scales + noise)) / 2
    likelihoods = np.exp((logs - logs.max(axis=0)).clip(-60))
    for _ in range(_EM_STEPS):
        responsibilities = shares * likelihoods / (shares.T @ likelihoods)
        shares = responsibilities.mean(axis=1, keepdims=True) + 1e-9
    shrinkages = (scales / (scales + noise))[:, 0]
    shrinkage = shrinkages @ responsibilities
    variances = noise * shrinkage + spectrum**2 * (shrinkages**2 @ responsibilities - shrinkage**2)
    return shrinkage * spectrum, float(variances.mean()), shares
