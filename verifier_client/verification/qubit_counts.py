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

# Real devices have had one or two qubits wrong in most shots, and one of them in 86%.
_INVERTED, _MOST_INVERTED, _MOST_WRONG = 2 / 3, 2, 0.9
# Even after decay and flips of y, a qubit reads 1 over a third as often as it should, on top of the
# noise. It may be less noisy than the others, so three quarters as often is always enough.
_FEWEST_ONES, _AMPLE_ONES = 1 / 3, 3 / 4
_NEGLIGIBLE_INFLUENCE = 0.01


class QubitCounts:
    """Masks over the qubits, each set only where chance is no explanation.

    Attributes:
        wrong: Mostly the opposite of what is due, beyond what a faulty device shows.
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
        self.wrong = self._wrong(abs(seen - due))
        self.silent = self._below(seen, least)
        self.lively = self._above(seen, usual + FAIR_FLIPS / 2)
        self.silent_share = round(due[self.silent].sum() / (due.sum() or 1), 9)

    def _wrong(self, errors: Floats) -> NDArray[np.bool]:
        """Return the inverted qubits, if they are more, or more often wrong, than a device's."""
        inverted = self._above(errors, np.full(len(errors), _INVERTED))
        count = int(inverted.sum())
        if not count or count > _MOST_INVERTED:
            return inverted
        rate, most = errors[inverted].mean(keepdims=True), np.array([_MOST_WRONG])
        is_too_often = rate > most and count * self._count * divergence(rate, most) > DECISIVE
        return inverted if is_too_often else np.zeros_like(inverted)

    def _below(self, rates: Floats, least: Floats) -> NDArray[np.bool]:
        return (rates < least) & (self._count * divergence(rates, least.clip(0)) > DECISIVE)

    def _above(self, rates: Floats, most: Floats) -> NDArray[np.bool]:
        return self._below(1 - rates, 1 - most)
