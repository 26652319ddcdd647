"""Noisy samples as a matrix of low rank over GF(2), and inference on it.

Clean samples lie in the span of d strings, so bit j of sample i is z_i·a_j for two labels in
GF(2)^d. Read as ±1, the samples are the matrix χ(z_i·a_j) with some entries flipped. Samples and
bits play the same part in it, so one routine infers either side's labels from the other's. A line
may also have no label: it is background, or it needs a dimension that is still to come.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from shared import gf2

Matrix = NDArray[np.float32]

_LOWEST_LOG = -30.0  # Anything lower adds nothing, and denormal numbers are slow.
_STEP = 0.8
_G = 1.0


@dataclass(frozen=True, eq=False)
class Side:
    """Beliefs about the rows of a matrix, or about its columns."""

    chances: Matrix
    """`chances[z, i]` is the chance that line i has label z. The rest is the chance of none."""
    evenness: float
    """Pseudo-counts that pull the labels' shares towards equality."""

    def means(self) -> Matrix:
        """Return E χ(z_i·a), for each label a of the other side and each line i."""
        return _characters(len(self.chances)) @ self.chances

    def log_prior(self) -> tuple[Matrix, float]:
        """Return the log of each label's share, and of the share with none."""
        shares = self.chances.sum(axis=1, keepdims=True)
        total = float(shares.sum())
        labelled = min((total + 0.5) / (self.chances.shape[1] + 1), 1 - 1e-5)
        scale = labelled / (total + self.evenness * len(shares))
        return np.log((shares + self.evenness) * scale), float(np.log1p(-labelled))

    def posterior(self, evidence: Matrix) -> tuple[Matrix, Matrix]:
        """Return each line's chances, and its log-likelihood against uniform bits."""
        prior, no_label = self.log_prior()
        fits = evidence + prior
        top = fits.max(axis=0, initial=no_label)
        chances = np.exp(np.maximum(fits - top, _LOWEST_LOG))
        sums = chances.sum(axis=0) + np.exp(np.maximum(no_label - top, _LOWEST_LOG))
        return chances / sums, np.log(sums) + top

    def divergence(self) -> float:
        """Return the nats by which the beliefs go beyond the prior."""
        prior, no_label = self.log_prior()
        rest = (1 - self.chances.sum(axis=0)).clip(1e-9)
        labelled = np.vdot(self.chances, np.log(self.chances + 1e-20) - prior)
        return float(labelled + rest @ (np.log(rest) - no_label))


@dataclass(frozen=True, eq=False)
class Labelling:
    signs: Matrix
    rows: Side
    columns: Side
    contrast: float
    """1 − 2·(flip rate)."""

    def transposed(self) -> Self:
        return type(self)(self.signs.T, self.columns, self.rows, self.contrast)

    def evidence(self) -> Matrix:
        """Return the log-likelihood of each label for each column (approximate message passing)."""
        means = self.rows.means()
        slopes, offsets = log_linear(self.contrast * means)
        # Each column helped to label the rows, and must not take that echo for evidence (Onsager).
        covariance = means.sum(axis=1)[_xors(len(means))] - means @ means.T
        echo = (_G * self.contrast**2 * (1 - self.contrast**2) * covariance) @ self.columns.chances
        return slopes @ self.signs - echo + offsets

    def relaxed(self, sweeps: int) -> Self:
        """Update the columns and the rows in turn."""
        state = self
        for _ in range(2 * sweeps):
            old = state.columns
            chances = (1 - _STEP) * old.chances + _STEP * old.posterior(state.evidence())[0]
            state = type(self)(
                state.signs.T, Side(chances, old.evenness), state.rows, self.contrast
            )
        return state

    def assessed(self) -> tuple[float, Self]:
        """Return the log-likelihood against uniform bits, and a copy with the contrast refitted.

        Soft beliefs on both sides flatter each other. So the shorter side is made to commit to
        its labels and to pay for them, and the longer side is then summed over exactly.
        """
        state = self if len(self.signs) < self.signs.shape[1] else self.transposed()
        beliefs = state.rows.chances
        committed = beliefs.max(axis=0) > 1 - beliefs.sum(axis=0)
        agreements = (
            _characters(len(beliefs))[:, beliefs.argmax(axis=0)] * committed
        ) @ state.signs
        slope, offset = float(np.arctanh(self.contrast)), float(np.log1p(-(self.contrast**2))) / 2
        chances, fits = state.columns.posterior(slope * agreements + offset * int(committed.sum()))
        entries = float(chances.sum() * committed.sum())
        contrast = (float(np.vdot(chances, agreements)) + 20 * self.contrast) / (entries + 20)
        score = float(fits.sum()) - state.rows.divergence()
        return score, replace(self, contrast=min(0.92, max(0.1, contrast)))


def log_linear(means: Matrix) -> tuple[Matrix, Matrix]:
    """Write Σ_i log(1 + means[a, i]·y_i), for y = ±1, as slopes[a]·y + offsets[a]."""
    return np.arctanh(means), np.log1p(-means * means).sum(axis=1, keepdims=True) / 2


@cache
def _characters(size: int) -> Matrix:
    return gf2.walsh(np.eye(size, dtype=np.float32))


@cache
def _xors(size: int) -> NDArray[np.intp]:
    return np.arange(size)[:, None] ^ np.arange(size)
