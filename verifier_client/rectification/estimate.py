"""The shots that began as each string, and how sure that is."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from shared import bits
from shared.bits import Floats, Ints, Rows

Mask = NDArray[np.bool_]

Z_95 = 1.96  # Standard deviations.
FAINT_SHOTS = 2.5  # A string with fewer was about as likely to be missed.
_NEGLIGIBLE_SHOTS = 1e-3  # EM leaves such crumbs on strings that tend to zero.


@dataclass(frozen=True, eq=False)
class Estimate:
    rows: Rows
    """Distinct strings, heaviest first."""
    shots: Floats
    confusion: Floats
    """The variance of each entry of `shots` beyond that of a plain count."""

    @classmethod
    def of(cls, rows: Rows, shots: Floats, confusion: Floats | None = None) -> Self:
        order = np.argsort(-shots, kind="stable")[: (shots > _NEGLIGIBLE_SHOTS).sum()]
        confusion = np.zeros(len(shots)) if confusion is None else confusion.clip(0)
        return cls(rows[order], shots[order].astype(float), confusion[order])

    def scaled(self, factor: float) -> Self:
        """Carry an estimate from a random part of the shots over to all, with its error."""
        sampling = self.shots * (1 - self.shots / self.shots.sum()) * factor * (factor - 1)
        return type(self)(self.rows, self.shots * factor, self.confusion * factor**2 + sampling)


def merge(rows: Rows, shots: Floats) -> tuple[Rows, Floats]:
    """Join equal rows, adding up their shots."""
    _, firsts, groups = np.unique(bits.sort_keys(rows), return_index=True, return_inverse=True)
    return rows[firsts], np.bincount(groups, shots).astype(float)


def weight_intervals(shots: Floats, confusion: Floats, seen: Ints, total: int) -> Floats:
    """Return 95% bounds on the weights, shape (2, strings): Wilson's, widened for the flips.

    The shots that a correction moved count once more, since they could belong to faint neighbours.
    """
    shares, pad = (shots / total).clip(0, 1), Z_95**2 / total
    middle = (shares + pad / 2) / (1 + pad)
    half = np.sqrt(pad * shares * (1 - shares) + pad**2 / 4) / (1 + pad)
    flips = Z_95 * np.sqrt(confusion + np.abs(shots - seen)) / total
    low = shares - np.hypot(shares - middle + half, flips)
    high = shares + np.hypot(middle + half - shares, flips)
    return np.stack([low, high]).clip(0, 1)
