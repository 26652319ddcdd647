"""Which samples are noisy copies of the strings found so far, and which are not."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shared import bits
from shared.bits import Floats, Rows
from verifier_client.polynomial import Polynomial

_MAX_STRINGS = 256
_FLIP_RATES = np.array([0.01, 0.04, 0.1, 0.17, 0.25, 0.33, 0.4, 0.45])
_DECISIVE = 4.0


@dataclass(frozen=True, eq=False)
class Origins:
    ratios: Floats
    """How much likelier each sample is as a copy than as uniform bits, at each flip rate."""
    rates: Floats

    @classmethod
    def trace(cls, rows: Rows, p: Polynomial) -> Self:
        heaviest = np.argsort(-abs(p.coefficients), kind="stable")[:_MAX_STRINGS]
        weights = p.coefficients[heaviest] ** 2
        # At higher rates than this, copies of even one string are too like uniform bits to tell.
        rates = _FLIP_RATES[(1 - 2 * _FLIP_RATES) ** 2 * p.n >= min(2.5, 0.9 * p.n)]
        flips = np.arange(p.n + 1)[:, None]
        logs = flips * np.log(2 * rates) + (p.n - flips) * np.log(2 - 2 * rates)
        slots = (
            bits.distances(rows, p.strings[heaviest]) + (p.n + 1) * np.arange(len(rows))[:, None]
        )
        shares = np.tile(weights / weights.sum(), len(rows))
        histograms = np.bincount(slots.ravel(), shares, len(rows) * (p.n + 1))
        return cls(histograms.reshape(len(rows), -1) @ np.exp(logs.clip(-100, 600)), rates)

    def _fits(self, strays: float) -> Floats:
        fits: Floats = np.log(strays + (1 - strays) * self.ratios).sum(axis=0)
        return fits

    @property
    def look_uniform(self) -> bool:
        """Whether the samples rule out that even a tenth of them are copies."""
        return bool(self._fits(0.9).max() < -_DECISIVE)

    def rule_out(self, strays: float) -> bool:
        """Whether clearly fewer than this share of the samples come from other strings."""
        fewer = max(self._fits(strays / 2).max(), self._fits(strays / 20).max())
        return bool(fewer > self._fits(strays).max() + _DECISIVE)

    def strays(self) -> np.ndarray:
        """Return which samples are likelier to come from other strings."""
        strays: np.ndarray = self.ratios[:, self._fits(0.5).argmax()] < 1
        return strays
