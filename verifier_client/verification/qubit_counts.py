"""How often each qubit reads 1 in the samples, against how often it should.

With no noise, qubit i reads 1 with a probability equal to x_i's influence: the chance that flipping
x_i changes f. These rates expose the samples of another function that shares some of f's strings,
which the comparison with an idle device would let through.
"""

import numpy as np
from numpy.typing import NDArray

from shared import bits
from shared.bits import Floats, Rows
from verifier_client.verification.biases import divergence
from verifier_client.verification.null_models import DECISIVE, HEAVY_FLIP_RATE

Mask = NDArray[np.bool]

# A qubit is inverted if it is wrong in over two thirds of the samples. Public runs on real devices
# have one or two such qubits, the worst wrong in 86% of the shots, so that much is excused.
_INVERTED, _MOST_INVERTED, _MOST_WRONG = 2 / 3, 2, 0.9
# Decay and flips of y lose ones, but leave over a third of them, on top of the ones from noise. A
# qubit may also be less noisy than the others, so three quarters of its influence always suffices.
_FEWEST_ONES, _AMPLE_ONES = 1 / 3, 3 / 4
# Influences may be estimates. Below the first, a variable counts as unused; above the second, no
# error of estimation explains it.
_NEGLIGIBLE_INFLUENCE, _CLEAR_INFLUENCE = 0.01, 0.1


class QubitCounts:
    """Masks over the qubits, each set only where chance is no explanation.

    Attributes:
        inverted: It mostly reads the opposite of what it should.
        wrong: The inverted qubits, if they are more, or more often wrong, than on a real device.
        silent: It seldom reads 1, though the function depends on its variable.
        busy: It reads 1 far more often than most qubits do, which noise alone rarely causes.
        substitutes: Unused qubits that read 1 as often as some silent qubit should have.
        silent_share: The share of the total influence that the silent qubits have.
    """

    def __init__(self, rows: Rows, influences: Floats) -> None:
        self._count = len(rows)
        seen = bits.unpack(rows, len(influences)).mean(axis=0)
        is_unused = influences < _NEGLIGIBLE_INFLUENCE
        # The lower quartile, since the samples may be of a function that uses some of these qubits.
        unused = np.sort(seen[is_unused])
        noise = unused[len(unused) // 4] if len(unused) else 0
        least = np.minimum(
            noise + (1 - 2 * noise) * _FEWEST_ONES * influences, _AMPLE_ONES * influences
        )
        errors = abs(seen - influences)
        self.inverted = self._above(errors, _INVERTED)
        self.wrong = self.inverted & self._is_past_any_device(errors[self.inverted])
        self.silent = self._shortfall(seen, least) > DECISIVE
        self.busy = self._above(seen, float(np.median(seen)) + HEAVY_FLIP_RATE / 2)
        self.silent_share = round(influences[self.silent].sum() / (influences.sum() or 1), 9)
        is_clear = (influences > _CLEAR_INFLUENCE) & ~self.inverted
        vacated = self._vacated_rate(seen[is_clear], least[is_clear])
        self.substitutes = is_unused & self._above(seen, vacated)

    def _is_past_any_device(self, error_rates: Floats) -> bool:
        if not 0 < len(error_rates) <= _MOST_INVERTED:
            return True
        evidence = self._shortfall(1 - error_rates.mean(keepdims=True), np.array([1 - _MOST_WRONG]))
        return bool(len(error_rates) * evidence > DECISIVE)

    def _vacated_rate(self, seen: Floats, least: Floats) -> float:
        """Return the least rate of ones that the qubit most clearly short of ones should have.

        It is 1, which no qubit can exceed, unless the qubits together are decisively short.
        """
        shortfalls = self._shortfall(seen, least)
        # Chance alone gives a qubit up to about one nat, so only the excess is added up.
        is_decisive = (shortfalls - 1).clip(0).sum() > DECISIVE
        return float(least[shortfalls.argmax()]) if is_decisive else 1.0

    def _shortfall(self, rates: Floats, least: Floats) -> Floats:
        """Return the evidence, in nats, that each true rate is below `least` (Chernoff's bound)."""
        return np.where(rates < least, self._count * divergence(rates, least.clip(0)), 0.0)

    def _above(self, rates: Floats, most: float) -> Mask:
        return self._shortfall(1 - rates, np.full(len(rates), 1 - most)) > DECISIVE
