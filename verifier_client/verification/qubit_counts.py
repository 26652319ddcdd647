"""How often each bit of the samples is 1, against how often it should be.

A noiseless sample has bit i set with a probability equal to x_i's influence on the function. This
tells a function from another that shares some of its strings, and so beats an idle device too.
"""

import numpy as np
from numpy.typing import NDArray

from shared import bits
from shared.bits import Floats, Rows
from verifier_client.verification.biases import divergence
from verifier_client.verification.contest import DECISIVE, FAIR_FLIPS

MOST_WRONG = 0.9
"""A qubit of a real device has been wrong in 86% of the shots."""

# Of the ones that are due, decay and flips of y together leave over a third, on top of the noise.
# A qubit may be quieter than the others, so three quarters are enough in any case.
_FEWEST_ONES, _AMPLE_ONES = 1 / 3, 3 / 4
_NEGLIGIBLE_INFLUENCE = 0.01


class QubitCounts:
    """Masks over the qubits, each set only where chance is no explanation.

    Attributes:
        wrong: Nearly always the opposite of what is due.
        silent: Seldom 1, though the function depends on its variable.
        lively: 1 far more often than most qubits are, which noise alone rarely causes.
        silent_share: The share of the total influence that the silent qubits have.
    """

    def __init__(self, rows: Rows, due: Floats) -> None:
        self._count, seen = len(rows), bits.unpack(rows, len(due)).mean(axis=0)
        unused = np.sort(seen[due < _NEGLIGIBLE_INFLUENCE])
        noise = unused[len(unused) // 4] if len(unused) else 0  # Another function may use some.
        least = np.minimum(noise + (1 - 2 * noise) * _FEWEST_ONES * due, _AMPLE_ONES * due)
        usual = np.full(len(due), np.median(seen))
        self.wrong = self._below(seen, due - MOST_WRONG) | self._above(seen, due + MOST_WRONG)
        self.silent = self._below(seen, least)
        self.lively = self._above(seen, usual + FAIR_FLIPS / 2)
        self.silent_share = round(due[self.silent].sum() / (due.sum() or 1), 9)

    def _below(self, rates: Floats, least: Floats) -> NDArray[np.bool]:
        return (rates < least) & (self._count * divergence(rates, least.clip(0)) > DECISIVE)

    def _above(self, rates: Floats, most: Floats) -> NDArray[np.bool]:
        return self._below(1 - rates, 1 - most)
