"""The shots that began as each string, and how sure that is."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from shared import bits
from shared.bits import Floats, Ints, Rows

Mask = NDArray[np.bool_]

Z_95 = 1.96  # Chance stays within this many standard deviations 19 times in 20.
MAX_PEAKS = 256  # The search's time grows with the peaks, and more than this are not "a few".
FEW_SHOTS = 10  # Too few to measure a rate or a weight.
FAINT_SHOTS = 2.5  # A string with fewer shots than this could as well have gone unseen.
NEGLIGIBLE = 1e-3  # A part of one shot that changes no result.
TINY = 1e-12  # Stands for zero under a logarithm or a division.


@dataclass(frozen=True, eq=False)
class Estimate:
    rows: Rows
    """Distinct strings, heaviest first."""
    shots: Floats
    confusion: Floats
    """The variance of each entry of `shots` beyond that of a plain count."""
    doubts: Floats | None = None
    """By qubit, how far a flip rate that was fitted, not measured, may be from the true one."""

    @classmethod
    def of(cls, rows: Rows, shots: Floats, confusion: Floats | None = None) -> Self:
        order = np.argsort(-shots, kind="stable")[: (shots > NEGLIGIBLE).sum()]
        confusion = np.zeros(len(shots)) if confusion is None else confusion.clip(0)
        return cls(rows[order], shots[order].astype(float), confusion[order])

    def scaled(self, factor: float) -> Self:
        """Carry an estimate from a random part of the shots over to all, with its error."""
        sampling = self.shots * (1 - self.shots / self.shots.sum()) * factor * (factor - 1)
        return replace(
            self, shots=self.shots * factor, confusion=self.confusion * factor**2 + sampling
        )

    def intervals(self, rows: Rows, seen: Ints, total: int) -> Floats:
        """Bound the weights of the first strings, and of guesses after them; shape (2, strings).

        The bounds are drawn on the arcsine scale, where a count's error is the same at any weight.
        """
        shots, confusion = np.zeros((2, len(seen)))
        known = min(len(seen), len(self.rows))
        shots[:known], confusion[:known] = self.shots[:known], self.confusion[:known]
        # Up to 1/w strings have weight w, and the luckiest lead the list. Each of the first r gets
        # r·w of the error rate, so that they hold at 95% on average (Benjamini and Yekutieli).
        luck = -2 * np.log((np.arange(1, len(seen) + 1) * (shots + 1) / total).clip(max=1))
        reach = np.stack([-np.sqrt(Z_95**2 + luck), np.full(len(seen), Z_95)])
        angles = np.arcsin(np.sqrt((np.stack([shots, shots + 1]) / (total + 1)).clip(0, 1)))
        bounds = np.sin((angles + reach / (2 * np.sqrt(total))).clip(0, np.pi / 2)) ** 2
        # The shots that a correction moved count once more: they could be faint neighbours'.
        moved = Z_95 * np.sqrt(confusion + np.abs(shots - seen))
        margins = np.hypot(bounds * total - shots, moved)
        if self.doubts is not None:
            # A wrong rate misplaces a string's own shots, and those of its heavy neighbours.
            near, peak = np.nonzero(bits.distances(rows, self.rows[:MAX_PEAKS]) == 1)
            doubts = bits.unpack(rows[near] ^ self.rows[peak], len(self.doubts)) @ self.doubts
            theirs = np.bincount(near, self.shots[peak] * doubts, len(rows))
            own = np.abs(np.expm1(np.sign(reach) * np.minimum(self.doubts.sum(), np.log(total))))
            margins = np.hypot(margins, shots * own + theirs)
        # If the background is noise and not a floor, the strings share all the weight.
        low, high = (shots - margins[0]) / total, (shots + margins[1]) / max(self.shots.sum(), 1)
        return np.stack([low, high]).clip(0, 1)


def merge(rows: Rows, shots: Floats) -> tuple[Rows, Floats]:
    """Join equal rows, adding up their shots."""
    _, firsts, groups = np.unique(bits.sort_keys(rows), return_index=True, return_inverse=True)
    return rows[firsts], np.bincount(groups, shots).astype(float)
