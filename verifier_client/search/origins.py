"""Which samples are noisy copies of the strings found so far, and which are not."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from shared import bits
from shared.bits import Floats, Rows
from verifier_client.polynomial import Polynomial

_FLIP_RATES = np.array([0.01, 0.04, 0.1, 0.17, 0.25, 0.33, 0.4, 0.45, 0.48])
MOST_TRACED_STRINGS = 256
_DECISIVE = 4.0
_NARROW = 16


@dataclass(frozen=True, eq=False)
class Origins:
    ratios: Floats
    """How much likelier each sample is as a copy than as uniform bits, at each flip rate."""

    @classmethod
    def trace(cls, rows: Rows, p: Polynomial) -> Self:
        p = p.heaviest(MOST_TRACED_STRINGS)
        weights = p.coefficients**2
        flips = np.arange(p.n + 1)[:, None]
        logs = flips * np.log(2 * _FLIP_RATES) + (p.n - flips) * np.log(2 - 2 * _FLIP_RATES)
        slots = bits.distances(rows, p.strings) + (p.n + 1) * np.arange(len(rows))[:, None]
        shares = np.tile(weights / weights.sum(), len(rows))
        histograms = np.bincount(slots.ravel(), shares, len(rows) * (p.n + 1))
        return cls(histograms.reshape(len(rows), -1) @ np.exp(logs.clip(-100, 600)))

    def _fits(self, strays: float) -> Floats:
        fits: Floats = np.log(strays + (1 - strays) * self.ratios).sum(axis=0)
        return fits

    @property
    def show_copies(self) -> bool:
        """Whether some share of the samples, at some flip rate, is clearly made of copies."""
        return any(self._fits(strays).max() > 2 * _DECISIVE for strays in (0.05, 0.9, 0.99))

    @property
    def allow_copies(self) -> bool:
        """Whether the samples may well be copies with a quarter of their bits flipped."""
        return bool(self._fits(0.05)[_FLIP_RATES == 0.25].item() > -_DECISIVE)

    def rule_out(self, strays: float) -> bool:
        """Whether clearly fewer than this share of the samples come from other strings."""
        fewer = max(self._fits(strays / 2).max(), self._fits(strays / 20).max())
        return bool(fewer > self._fits(strays).max() + _DECISIVE)

    def strays(self) -> NDArray[np.bool]:
        """Return which samples are likelier to come from other strings."""
        strays: NDArray[np.bool] = self.ratios[:, self._fits(0.5).argmax()] < 1
        return strays


def bear_out(rows: Rows, p: Polynomial) -> bool:
    """Whether the samples can have led to p, as opposed to luck and the examples.

    At small widths, repairs reach a good part of all strings from any samples. Where even honest
    samples would look uniform, as when the spectrum fills the space, p keeps the benefit of doubt.
    """
    if Origins.trace(rows[:64], p).show_copies:  # A few samples usually settle it.
        return True
    origins = Origins.trace(rows, p)
    if origins.allow_copies or origins.show_copies:
        return True
    # In a narrow string, one bit that is wrong in most shots is enough to hide the copies.
    flips = bits.from_ints([1 << bit for bit in range(p.n) if p.n <= _NARROW], p.n)
    return any(Origins.trace(rows ^ flip, p).show_copies for flip in flips)
