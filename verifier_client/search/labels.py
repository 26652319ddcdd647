"""Noisy samples as a matrix of low rank over GF(2), and inference on it.

Clean samples lie in the span of d strings, so bit j of sample i is z_i·a_j for two vectors in
GF(2)^d. These are the *labels* of the row and the column, and have nothing to do with the examples'
labels. Read as ±1, the samples are the matrix χ(z_i·a_j) with some entries flipped. The model is
symmetric in rows and columns, so one routine infers either side's labels from the other's. A row or
column may also have no label: it is pure noise, or it needs a dimension that is still to come.
"""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from shared import gf2
from shared.bits import Ints
from verifier_client.search.signs import Matrix

_LOWEST_LOG = -30.0  # Anything lower adds nothing, and denormal numbers are slow.
# Message passing oscillates unless each update keeps a part of the old belief. Smaller is slower.
_STEP_SIZE = 0.8
# Dirichlet prior on the labels' shares. A spectrum fills its span, so an unseen label is likely.
_PSEUDO_COUNT = 4
# A new estimate of the contrast is averaged with this many bits' worth of the old one, which
# steadies very small fits. It is then shrunk, since labels fitted to the samples overstate it.
_PRIOR_BITS, _SHRINKAGE = 20, 0.96
# Flip rates of 45% and 4%. At a lower rate, beliefs grow too certain to correct a wrong label.
_CONTRASTS = 0.1, 0.92
# The prior share of all-zero columns, which dense forms seldom have and short ones nearly always.
_ZERO_COLUMNS = 0.1


@dataclass(frozen=True, eq=False)
class Labelling:
    """`rows[z, i]` is the chance that row i has label z, and `columns[a, j]` likewise."""

    signs: Matrix
    rows: Matrix
    columns: Matrix
    contrast: float
    """1 − 2·(flip rate)."""

    @classmethod
    def trivial(cls, signs: Matrix, contrast: float) -> Self:
        """Start from no dimensions, which explains only the columns that should be all zero."""
        rows = np.ones((1, len(signs)), np.float32)
        state = cls(signs, rows, np.full((1, signs.shape[1]), _ZERO_COLUMNS, np.float32), contrast)
        return replace(state, columns=posterior(state.evidence(), state.columns)[0])

    def transposed(self) -> Self:
        return type(self)(self.signs.T, self.columns, self.rows, self.contrast)

    def evidence(self) -> Matrix:
        """Return the log-likelihood of each label for each column (approximate message passing)."""
        expected = means(self.rows)
        slopes, offsets = log_linear(self.contrast * expected)
        # Each column helped to label the rows, so Onsager's term takes its own influence out
        # again. The term is linear, which overshoots at high contrast, and is damped there.
        covariance = expected.sum(axis=1)[_xors(len(expected))] - expected @ expected.T
        onsager = (self.contrast**2 * (1 - self.contrast**3) * covariance) @ self.columns
        evidence: Matrix = slopes @ self.signs - onsager + offsets
        return evidence

    def iterated(self, sweeps: int) -> Self:
        """Update the columns and the rows in turn."""
        state = self
        for _ in range(2 * sweeps):
            chances, _ = posterior(state.evidence(), state.columns)
            columns = state.columns + _STEP_SIZE * (chances - state.columns)
            state = type(self)(state.signs.T, columns, state.rows, self.contrast)
        return state

    def scored(self) -> tuple[float, Self]:
        """Return the log-likelihood against uniform bits, and a copy with the contrast refitted.

        Uncertain beliefs on both sides would reinforce each other and overstate the fit. So the
        shorter side is fixed at its likeliest labels, less the information that those hold, and
        the longer side is summed over exactly.
        """
        state = self if len(self.signs) < self.signs.shape[1] else self.transposed()
        labelled = state.rows.max(axis=0) > 1 - state.rows.sum(axis=0)
        characters = _characters(len(state.rows))[:, state.rows.argmax(axis=0)]
        slopes, offsets = log_linear(self.contrast * characters * labelled)
        evidence = slopes @ state.signs
        chances, fits = posterior(evidence + offsets, state.columns)
        agreement = float(np.vdot(chances, evidence)) / math.atanh(self.contrast)
        num_bits = float(chances.sum() * labelled.sum())
        contrast = (agreement + _PRIOR_BITS * self.contrast) / (num_bits + _PRIOR_BITS)
        score = float(fits.sum()) - _divergence(state.rows)
        return score, replace(self, contrast=float(np.clip(_SHRINKAGE * contrast, *_CONTRASTS)))


def means(chances: Matrix) -> Matrix:
    """Return E χ(z_i·a), for each label a of the other side and each row i."""
    return _characters(len(chances)) @ chances


def posterior(evidence: Matrix, earlier: Matrix) -> tuple[Matrix, Matrix]:
    """Return each column's chances and log-likelihood. The `earlier` chances give the prior."""
    prior, no_label = _log_prior(earlier)
    fits = evidence + prior
    top = fits.max(axis=0, initial=no_label)
    chances = np.exp(np.maximum(fits - top, _LOWEST_LOG))
    sums = chances.sum(axis=0) + np.exp(np.maximum(no_label - top, _LOWEST_LOG))
    return chances / sums, np.log(sums) + top


def log_linear(biases: Matrix) -> tuple[Matrix, Matrix]:
    """Write Σ_i log(1 + biases[a, i]·y_i), for y = ±1, as slopes[a]·y + offsets[a]."""
    # NumPy vectorises `log` on every processor, but not `arctanh` or `log1p`.
    if_plus, if_minus = np.log(1 + biases), np.log(1 - biases)
    return (if_plus - if_minus) / 2, (if_plus + if_minus).sum(axis=1, keepdims=True) / 2


def _log_prior(chances: Matrix) -> tuple[Matrix, float]:
    """Return the log of each label's share of the rows, and of the share with none."""
    counts = chances.sum(axis=1, keepdims=True)
    total = float(counts.sum())
    labelled = min((total + 0.5) / (chances.shape[1] + 1), 1 - 1e-5)
    scale = labelled / (total + _PSEUDO_COUNT * len(counts))
    return np.log((counts + _PSEUDO_COUNT) * scale), math.log1p(-labelled)


def _divergence(chances: Matrix) -> float:
    """Return the Kullback-Leibler divergence of the chances from their prior, summed over rows."""
    prior, no_label = _log_prior(chances)
    rest = (1 - chances.sum(axis=0)).clip(1e-9)
    return float(
        np.vdot(chances, np.log(chances + 1e-20) - prior) + rest @ (np.log(rest) - no_label)
    )


@cache
def _characters(size: int) -> Matrix:
    return gf2.walsh(np.eye(size, dtype=np.float32))


@cache
def _xors(size: int) -> Ints:
    return np.arange(size)[:, None] ^ np.arange(size)
